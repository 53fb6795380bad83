"""`keepsight run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..launch import options as shared
from ..search_options import MaxSize, MinScore, MinSize, Resolution


def run(
    model: Annotated[Path | None, typer.Argument(metavar="MODEL", help="A model made by `keepsight teach`.")] = None,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="Video files, folders of images, camera numbers or devices, and URLs. NAME=SOURCE names one.",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings; options overrule them.")] = None,
    new: Annotated[bool, typer.Option("--new", help="If MODEL does not exist yet, start with an empty one.")] = False,
    min_score: MinScore = None,
    min_size: MinSize = None,
    max_size: MaxSize = None,
    resolution: Resolution = None,
    max_fps: Annotated[float | None, typer.Option(metavar="N", help="Search at most N frames a second.")] = None,
    full_search: Annotated[
        bool, typer.Option("--full-search", help="Search all of each live frame, not only what has changed.")
    ] = False,
    decode_all: Annotated[
        bool,
        typer.Option("--decode-all", help="Decode every frame, even of a camera whose picture is still."),
    ] = False,
    realtime: Annotated[bool, typer.Option("--realtime", help="Pace files, and treat them as live.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat files.")] = False,
    start: Annotated[
        float | None, typer.Option(metavar="TIME", parser=shared.seconds_in, help="Start files here: 90 or 1:30.")
    ] = None,
    stop: Annotated[float | None, typer.Option(metavar="TIME", parser=shared.seconds_in, help="End them here.")] = None,
    seconds: shared.Seconds = None,
    frames: shared.Frames = None,
    events: shared.Events = None,
    video: shared.Video = None,
    data: shared.Data = None,
    clips: shared.Clips = False,
    publish: shared.Publish = None,
    wait_for_subscriber: shared.WaitForSubscriber = False,
    viewer: shared.Viewer = None,
    no_viewer: shared.NoViewer = False,
    identify: Annotated[bool, typer.Option("--identify", help="Recognise objects that return.")] = False,
    gallery: Annotated[Path | None, typer.Option(metavar="PATH", help="Name them by these examples.")] = None,
    identifier: Annotated[Path | None, typer.Option(metavar="FILE", help="From `keepsight identify train`.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Go on learning from the sources. Changes MODEL.")] = False,
    no_tutor: Annotated[bool, typer.Option("--no-tutor", help="With --learn: use no neural network.")] = False,
    workers: shared.Workers = None,
    listen: shared.Listen = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the workers on this Ray cluster.")] = None,
    jpeg: Annotated[
        int | None, typer.Option(metavar="QUALITY", help="Send remote workers JPEGs (try 90), not raw frames.")
    ] = None,
    keys: shared.Keys = None,
    insecure: shared.Insecure = False,
) -> None:
    """Watch cameras or replay video: track objects, publish events and serve the viewer.

    It ends by itself when every source is a finished file, and cleanly on Ctrl-C.

    Example: keepsight run things.keepsight door=rtsp://camera.local/stream --data ./data
    """
    options: dict[str, Any] = dict(locals(), sources=sources or [])  # each is named as its setting
    from ..launch.launch import launch

    raise typer.Exit(launch(**options))
