"""`run` and `demo`, which start a pipeline, and `notify`, which tries its messages."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from keepsight.engine import KeepsightError

from . import options
from .options import argument, option, seconds_in

_TRAY = (0.42, 0.55), (0.95, 0.55), (0.95, 0.97), (0.42, 0.97)  # the zone of the demo


def run(
    model: Annotated[Path | None, argument("MODEL", "A model made by `keepsight teach`.")] = None,
    sources: Annotated[
        list[str] | None,
        argument(
            "SOURCE...", "Video files, folders of images, camera numbers or devices, and URLs. NAME=SOURCE names one."
        ),
    ] = None,
    config: Annotated[Path | None, option("FILE.toml", "Settings; options overrule them.")] = None,
    new: Annotated[bool, typer.Option("--new", help="If MODEL does not exist yet, start with an empty one.")] = False,
    min_score: options.MinScore = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
    max_fps: Annotated[float | None, option("N", "Search at most N frames a second.")] = None,
    full_search: Annotated[
        bool, typer.Option("--full-search", help="Search all of each live frame, not only what has changed.")
    ] = False,
    decode_all: Annotated[
        bool, typer.Option("--decode-all", help="Decode every frame, even of a camera whose picture is still.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Read the stills of folders as they come.")] = False,
    realtime: Annotated[bool, typer.Option("--realtime", help="Pace files, and treat them as live.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat files.")] = False,
    start: Annotated[float | None, option("TIME", "Start files here: 90 or 1:30.", parser=seconds_in)] = None,
    stop: Annotated[float | None, option("TIME", "End them here.", parser=seconds_in)] = None,
    seconds: options.Seconds = None,
    frames: options.Frames = None,
    events: options.Events = None,
    video: options.Video = None,
    data: options.Data = None,
    clips: options.Clips = False,
    publish: options.Publish = None,
    wait_for_subscriber: options.WaitForSubscriber = False,
    viewer: options.Viewer = None,
    no_viewer: options.NoViewer = False,
    identify: Annotated[bool, typer.Option("--identify", help="Recognise objects that return.")] = False,
    gallery: Annotated[Path | None, option("PATH", "Name them by these examples.")] = None,
    identifier: Annotated[Path | None, option("FILE", "From `keepsight identify train`.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Go on learning from the sources. Changes MODEL.")] = False,
    no_tutor: Annotated[bool, typer.Option("--no-tutor", help="With --learn: use no neural network.")] = False,
    workers: options.Workers = None,
    listen: options.Listen = None,
    ray: Annotated[str | None, option("ADDRESS", "Run the workers on this Ray cluster.")] = None,
    jpeg: Annotated[int | None, option("QUALITY", "Send remote workers JPEGs (try 90), not raw frames.")] = None,
    keys: options.Keys = None,
    insecure: options.Insecure = False,
) -> None:
    """Watch cameras or replay video: track objects, publish events and serve the viewer.

    It ends by itself when every source is a finished file, and cleanly on Ctrl-C.

    Example: keepsight run things.keepsight door=rtsp://camera.local/stream --data ./data
    """
    given: dict[str, Any] = dict(locals(), sources=sources or [])  # each is named as its setting
    from ..launch.launch import launch

    launch(**given)


def demo(
    seconds: options.Seconds = None,
    min_score: options.MinScore = None,
    frames: options.Frames = None,
    events: options.Events = None,
    video: options.Video = None,
    data: options.Data = None,
    clips: options.Clips = False,
    publish: options.Publish = None,
    wait_for_subscriber: options.WaitForSubscriber = False,
    viewer: options.Viewer = None,
    no_viewer: options.NoViewer = False,
    workers: options.Workers = None,
    listen: options.Listen = None,
    keys: options.Keys = None,
    insecure: options.Insecure = False,
) -> None:
    """Teach four objects and watch them in a synthetic scene. Needs no camera and no files.

    Keepsight draws the scene itself; the teaching, the pipeline and the viewer are the real ones.

    Example: keepsight demo --seconds 60
    """
    given = dict(locals())  # each is named as its setting
    from keepsight.engine import teach
    from keepsight.stream.settings import Painter, SourceSettings

    from ..demo import scene
    from ..launch.launch import launch
    from ..progress import progress_bar
    from ..viewer.access import ViewerSettings, check_viewer

    if not no_viewer:  # a busy port should not be found only after the teaching
        check_viewer(ViewerSettings(address=viewer) if viewer else ViewerSettings(), insecure)
    print(
        f"This scene is synthetic: Keepsight draws it. Teaching {', '.join(scene.LABELS)} from other views.\n"
        "The first run also compiles the detector for this processor. Ctrl-C stops the demo.",
        file=sys.stderr,
    )
    with tempfile.TemporaryDirectory(prefix="keepsight-demo-") as folder:
        model = Path(folder, "demo.keepsight")
        with progress_bar() as report:
            teach(scene.teaching_views(), progress=report).save(model)
        source = SourceSettings(painter=Painter(scene.image_at, scene.FRAME_RATE, scene.PERIOD), zones={"tray": _TRAY})
        launch(model, {"demo": source}, realtime=True, loop=True, **given)


def notify(
    config: Annotated[Path, option("FILE.toml", "The settings file, with a [notify] table.")],
) -> None:
    """Send a test message, with a picture, to each phone and chat service in the settings.

    Example: keepsight notify --config driveway.toml
    """
    from keepsight.engine.pictures.pixels import encode_jpeg

    from ..bridges.notify import recipients
    from ..demo.scene import image_at
    from ..launch.settings import read_settings

    settings = read_settings(config, {"model": config}).notify  # the model plays no part, and need not be named
    if settings is None:
        raise KeepsightError(f"{config} has no [notify] table; add one with `urls`, as in docs/alerts.md")
    jpeg, failed = encode_jpeg(image_at(0)), []
    for recipient in recipients(settings):
        if not (failure := recipient.tell("Keepsight", "This is a test. Alerts come like this, with a picture.", jpeg)):
            print(f"Sent to {recipient.name}")
        elif recipient.may_mind_picture(failure) and not recipient.tell("Keepsight", "This is a test.", b""):
            print(f"Sent to {recipient.name}, but only the text. With the picture, {failure.reason}")
        else:
            failed.append(recipient.name)
    if failed:
        raise KeepsightError(f"could not send to {', '.join(failed)}; check the URL and the network")
