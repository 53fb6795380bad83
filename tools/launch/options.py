"""The options that the commands around a pipeline share. Each is None or False unless given."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from ..search_options import MinScore as MinScore

_SECONDS_PER_UNIT = 60


def _option(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **limits)


def seconds_in(text: str) -> float:
    """Read seconds, or a time such as 1:30 or 1:02:03.5."""
    try:
        units = [float(unit) for unit in reversed(text.split(":"))]
        if all(0 <= unit < math.inf for unit in units):
            return sum(unit * _SECONDS_PER_UNIT**place for place, unit in enumerate(units))
    except ValueError:
        pass
    raise typer.BadParameter("write seconds, or a time such as 1:30")


Workers = Annotated[int | None, _option("N", "Local workers; 0 waits for remote ones.  [default: the cores, up to 4]")]
Listen = Annotated[str | None, _option("ENDPOINT", "Where further workers connect.")]
Frames = Annotated[Path | None, _option("FILE", "Write frame records as JSON Lines; - is stdout.")]
Events = Annotated[Path | None, _option("FILE", "Write events as JSON Lines; - is stdout.")]
Publish = Annotated[str | None, _option("ENDPOINT", "Where subscribers connect.  [default: tcp://127.0.0.1:5570]")]
WaitForSubscriber = Annotated[bool, typer.Option("--wait-for-subscriber", help="Start once a subscriber is there.")]
Viewer = Annotated[str | None, _option("HOST:PORT", "Where the web page is served.  [default: 127.0.0.1:8570]")]
NoViewer = Annotated[bool, typer.Option("--no-viewer", help="Open no HTTP port.")]
Seconds = Annotated[float | None, _option("N", "Stop this long after the first frame.")]
Data = Annotated[Path | None, _option("DIR", "Store events and snapshots in this folder.")]
Clips = Annotated[bool, typer.Option("--clips", help="Also store a video clip of each visit.")]
Video = Annotated[Path | None, _option("FILE.mp4", "Write the video with boxes on it.")]
Insecure = Annotated[bool, typer.Option("--insecure", help="Allow addresses beyond loopback without keys.")]
Keys = Annotated[Path | None, _option("DIR", "Encrypt, and admit only the peers of this `keepsight keys` folder.")]

Key = Annotated[Path | None, _option("FILE", "This peer's file from `keepsight keys`.")]
SourceFilter = Annotated[str | None, _option("NAME", "Only this source.", "--source")]
LabelFilter = Annotated[str | None, _option("NAME", "Only this object.", "--label")]
