"""The options that commands share. Those of a pipeline are None or False unless given."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.detection import DEFAULT_MIN_SCORE

_SECONDS_PER_UNIT = 60


def option(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **limits)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def parse_box(text: str) -> Box:
    """Read `X,Y,WIDTH,HEIGHT`, also as a record spells it, in brackets."""
    try:
        x, y, width, height = map(float, text.strip("[]() ").replace(",", " ").split())
        if math.isfinite(x + y + width + height) and width > 0 and height > 0:
            return x, y, width, height
    except ValueError:
        pass
    raise KeepsightError(f"--box {text} is no box; give it in pixels as X,Y,WIDTH,HEIGHT, such as 40,30,200,120")


def seconds_in(text: str) -> float:
    """Read seconds, or a time such as 1:30 or 1:02:03.5."""
    try:
        units = [float(unit) for unit in reversed(text.split(":"))]
        if all(0 <= unit < math.inf for unit in units):
            return sum(unit * _SECONDS_PER_UNIT**place for place, unit in enumerate(units))
    except ValueError:
        pass
    raise typer.BadParameter("write seconds, or a time such as 1:30")


Workers = Annotated[int | None, option("N", "Local workers; 0 waits for remote ones.  [default: the cores, up to 4]")]
Listen = Annotated[str | None, option("ENDPOINT", "Where further workers connect.")]
Frames = Annotated[Path | None, option("FILE", "Write frame records as JSON Lines; - is stdout.")]
Events = Annotated[Path | None, option("FILE", "Write events as JSON Lines; - is stdout.")]
Publish = Annotated[str | None, option("ENDPOINT", "Where subscribers connect.  [default: tcp://127.0.0.1:5570]")]
WaitForSubscriber = Annotated[bool, typer.Option("--wait-for-subscriber", help="Start once a subscriber is there.")]
Viewer = Annotated[str | None, option("HOST:PORT", "Where the web page is served.  [default: 127.0.0.1:8570]")]
NoViewer = Annotated[bool, typer.Option("--no-viewer", help="Open no HTTP port.")]
Seconds = Annotated[float | None, option("N", "Stop this long after the first frame.")]
Data = Annotated[Path | None, option("DIR", "Store events and snapshots here. A live run has a default folder.")]
Clips = Annotated[bool, typer.Option("--clips", help="Also store a video clip of each visit.")]
Video = Annotated[Path | None, option("FILE.mp4", "Write the video with boxes on it.")]
Insecure = Annotated[bool, typer.Option("--insecure", help="Allow addresses beyond loopback without keys.")]
Keys = Annotated[Path | None, option("DIR", "Encrypt, and admit only the peers of this `keepsight keys` folder.")]
Publisher = Annotated[str, argument("ENDPOINT", "Where the pipeline publishes.")]
Key = Annotated[Path | None, option("FILE", "This peer's file from `keepsight keys`.")]
SourceFilter = Annotated[str | None, option("NAME", "Only this source.", "--source")]
LabelFilter = Annotated[str | None, option("NAME", "Only this object.", "--label")]

Search = Literal["tree", "exact"]
ModelFile = Annotated[Path, argument("MODEL", "A model made by `keepsight teach`.")]
MinScore = Annotated[
    list[str] | None,
    option(
        "S", f"The lowest score to report; NAME=S sets it for one object. Repeatable.  [default: {DEFAULT_MIN_SCORE}]"
    ),
]
Every = Annotated[int, option("N", "Search every Nth frame of a video.", min=1)]
SearchMethod = Annotated[Search, typer.Option(help="`exact` tries every part everywhere: the slow reference.")]
Careful = Annotated[
    bool, typer.Option("--careful", help="Search with the tutor too: finds more, at about a second a frame.")
]
MinSize = Annotated[
    float | None, option("PIXELS", "Skip smaller objects, which is faster. Size is sqrt(width x height).", min=1)
]
MaxSize = Annotated[float | None, option("PIXELS", "Skip larger objects.", min=1)]
Resolution = Annotated[
    int | None,
    option(
        "PIXELS",
        "Shrink frames to this longer side first; 0 never does. Boxes stay in the source's pixels.  [default: 1280]",
        min=0,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
