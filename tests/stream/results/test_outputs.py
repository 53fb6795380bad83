"""The annotated video, when its disk fails half-way."""

import resource
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from keepsight.stream.media.video import VideoFile
from keepsight.stream.results import outputs
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.write_faults import WriteFaults


@contextmanager
def largest_file(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_video_that_fails_half_way_goes_on_in_a_numbered_file(tmp_path, monkeypatch):
    random, faults, path = np.random.default_rng(0), WriteFaults(), tmp_path / "seen.mp4"
    pixels = SimpleNamespace(picture=lambda *_: SimpleNamespace(image=random.integers(0, 255, (240, 320, 3), np.uint8)))
    settings = PipelineSettings(model=Path("model"), sources={"door": {"path": "door.mp4"}}, video=path)
    video = outputs.AnnotatedVideo(settings, pixels, faults)
    monkeypatch.setattr(outputs, "_RETRY_SECONDS", 0)

    def write(frame):
        video.write({"source": "door", "frame": frame, "detections": []}, frame / 25, {})

    with largest_file(100_000):
        assert any(write(frame) or faults.unwritable for frame in range(200))
    assert faults.unwritable == {str(path): "File too large"}
    for frame in range(200, 205):
        write(frame)
    video.close()
    with VideoFile(tmp_path / "seen.2.mp4") as rest:
        assert len(list(rest.frames())) == 5 and not faults.unwritable
