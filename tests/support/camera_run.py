"""A pipeline with its viewer and a data folder, on a web camera whose picture and health a test decides."""

import os
import shutil
import signal
import time
from contextlib import ExitStack

from keepsight.engine import Model
from keepsight.engine.pictures.pixels import encode_jpeg
from keepsight.tools.demo import scene
from keepsight.tools.viewer.areas import areas_of
from support.viewer import ViewedRun
from support.web_camera import web_camera

SIZE = WIDTH, HEIGHT = 320, 240
ROBOT, CLOCK = scene.Pose("robot", 80, 110), scene.Pose("clock", 230, 130)

_FRAME_SECONDS = 0.125
_SETTINGS = """
[sources.desk]
url = "{url}"
timeout = {timeout}

[rules.unchanging]  # as the camera's picture is
when = "blind"
off = true

[storage]
clips = true
seconds_before = 0.5
seconds_after = 0.5
"""


def picture_of(*poses):
    return scene.compose(poses, size=SIZE)[0]


def box_of(pose):
    """Return an object's box in shares of the picture."""
    x, y, width, height = scene.compose([pose], size=SIZE)[1][0].box
    return x / WIDTH, y / HEIGHT, width / WIDTH, height / HEIGHT


class CameraRun(ExitStack):
    """`camera` is "on", "off", or "silent": connected, and sending nothing.

    It counts as offline after `timeout` seconds without a picture. The pipeline's clock is on Tokyo time.
    """

    def __init__(self, folder, model, timeout=600):
        super().__init__()
        self.folder, self.data, self.model = folder, folder / "data", folder / "things.keepsight"
        self.camera, self.run = "on", None
        self._taught = model
        self.show(ROBOT, CLOCK)
        shutil.copy(model, self.model)
        url = self.enter_context(web_camera(self._answer))
        (folder / "settings.toml").write_text(_SETTINGS.format(url=url, timeout=timeout))
        self.callback(setattr, self, "camera", "off")

    def start(self):
        """Start the pipeline, on the port of the one before."""
        arguments = self.model, "--config", self.folder / "settings.toml", "--data", self.data
        environment = os.environ | {"TZ": "Asia/Tokyo"}
        self.run = self.enter_context(
            ViewedRun(self.folder, *arguments, port=self.run and self.run.port, env=environment)
        )

    def kill(self):
        assert self.run.stop(signal.SIGKILL) == -signal.SIGKILL

    def show(self, *poses):
        self.show_picture(picture_of(*poses))

    def show_picture(self, picture):
        self._jpeg = encode_jpeg(picture)

    def reset(self):
        """Take back what a test has changed."""
        self.camera = "on"
        self.show(ROBOT, CLOCK)
        control = self.run.control
        if self.model.read_bytes() != self._taught.read_bytes():
            self.use(Model.load(self._taught))
        for rule in self.rules():
            control.set_rule(None, rule)
        for area in areas_of(control.status()["sources"][0]):
            control.set_area("desk", None, area.for_pipeline())

    def rules(self):
        return [rule for rule in self.run.control.rules() if not rule["fixed"]]

    def draw(self, kind, **points):
        """Save zones or lines, in the place of any of their names."""
        for name, wanted in points.items():
            before = (old := self.drawn(f"{kind}s").get(name)) and {"kind": kind, "name": name, "points": old}
            self.run.control.set_area("desk", {"kind": kind, "name": name, "points": wanted}, before)

    def wait_for_frames(self, count):
        def searched():
            return self.run.control.status()["sources"][0]["frames"]

        wanted = searched() + count
        self.run.wait_for(lambda: searched() >= wanted)

    def use(self, model):
        model.save(self.model)
        self.run.control.set_model(model)

    def drawn(self, kind):
        """Return the pipeline's "zones" or "lines"."""
        return self.run.control.status()["sources"][0].get(kind, {})

    def view_ids(self, label):
        return [view.id for view in Model.load(self.model)._material.views if view.label == label]

    def _answer(self, _count):
        if self.camera == "off":
            return 503, {}, []
        return 200, {"Content-Type": "multipart/x-mixed-replace; boundary=cut"}, self._parts()

    def _parts(self):
        while self.camera != "off":
            if self.camera == "on":
                jpeg = self._jpeg
                yield b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            time.sleep(_FRAME_SECONDS)
