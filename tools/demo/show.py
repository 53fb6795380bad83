"""Teaches the scene's objects, then runs the pipeline on the scene."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from keepsight.engine import teach
from keepsight.stream.settings import Painter, SourceSettings

from ..launch.launch import launch
from ..progress import progress_bar
from ..viewer.settings import ViewerSettings, check_viewer
from . import scene

_ZONES = {"tray": ((0.42, 0.55), (0.95, 0.55), (0.95, 0.97), (0.42, 0.97))}


def run_demo(options: dict[str, Any]) -> int:
    """Run until stopped, and return the exit status. `options` are those of `keepsight run`."""
    if not options["no_viewer"]:  # a busy port should not be found only after the teaching
        address = {"address": options["viewer"]} if options["viewer"] else {}
        check_viewer(ViewerSettings(**address), options["insecure"])
    print(
        f"This scene is synthetic: Keepsight draws it. Teaching {', '.join(scene.LABELS)} from other views.\n"
        "The first run also compiles the detector for this processor. Ctrl-C stops the demo.",
        file=sys.stderr,
    )
    with tempfile.TemporaryDirectory(prefix="keepsight-demo-") as folder:
        model = Path(folder, "demo.keepsight")
        with progress_bar() as report:
            teach(scene.teaching_views(), progress=report).save(model)
        source = SourceSettings(painter=Painter(scene.image_at, scene.FRAME_RATE, scene.PERIOD), zones=dict(_ZONES))
        return launch(model, {"demo": source}, realtime=True, loop=True, **options)
