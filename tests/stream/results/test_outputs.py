"""The output files, when their disk fails or their reader stops."""

import json
import os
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


def test_a_full_spool_drops_live_lines_and_keeps_a_replays(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "_MOST_WAITING_LINES", 3)
    os.mkfifo(pipe := tmp_path / "pipe")
    lines = outputs.Lines(pipe, faults := WriteFaults())
    for number in range(6):
        lines.write({"number": number}, live=number < 5)
    assert (faults.count, faults.unwritable) == (2, {str(pipe): "nothing reads it"})
    with pipe.open() as reader:
        assert [json.loads(reader.readline())["number"] for _ in range(4)] == [0, 1, 2, 5]
        lines.close()
    assert not faults.unwritable


def test_appending_ends_a_line_that_was_cut_off(tmp_path):
    (path := tmp_path / "events").write_text('{"seq": 1}\n{"se')
    lines = outputs.Lines(path, WriteFaults())
    lines.begin(afresh=False)
    lines.write({"seq": 3}, live=True)
    assert path.read_text().splitlines() == ['{"seq": 1}', '{"se', '{"seq": 3}']
