"""`keepsight demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ..launch import options as shared


def demo(
    seconds: shared.Seconds = None,
    min_score: shared.MinScore = None,
    frames: shared.Frames = None,
    events: shared.Events = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Write the video with boxes on it.")] = None,
    data: shared.Data = None,
    clips: Annotated[bool, typer.Option("--clips", help="Also store a video clip of each visit.")] = False,
    publish: shared.Publish = None,
    wait_for_subscriber: shared.WaitForSubscriber = False,
    viewer: shared.Viewer = None,
    no_viewer: shared.NoViewer = False,
    workers: shared.Workers = None,
    listen: shared.Listen = None,
    keys: shared.Keys = None,
    insecure: shared.Insecure = False,
) -> None:
    """Teach four objects and watch them in a synthetic scene. Needs no camera and no files.

    Keepsight draws the scene itself; the teaching, the pipeline and the viewer are the real ones.

    Example: keepsight demo --seconds 60
    """
    options = dict(locals())  # each is named as its setting
    from ..demo.show import run_demo

    raise typer.Exit(run_demo(options))
