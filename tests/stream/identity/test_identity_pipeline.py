"""Identity in a real pipeline: two look-alikes leave and return."""

import os
import signal

import pytest

from keepsight.engine import View, teach
from keepsight.tools.demo import scene
from support import filming
from support.cli import keepsight
from support.lookalikes import SIZE, picture, write_names
from support.pipeline import Run

LEFT, RIGHT = 80, 240
FIRST, SECOND = 1, 4  # robots


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Both robots come, go, and come back in each other's place, a little nearer and askew."""

    def visit(left, right, **pose):
        for frame in range(30):
            image = picture({left: (LEFT + frame / 3, 120), right: (RIGHT - frame / 3, 110 + frame / 2)}, **pose)[0]
            yield from [image] * 4  # long enough for a busy computer to name them before they go

    empty = [scene.compose([], size=SIZE)[0]] * 25
    path = tmp_path_factory.mktemp("video") / "robots.mp4"
    filming.write_video(path, [*visit(FIRST, SECOND), *empty, *visit(SECOND, FIRST, scale=1.08, degrees=3), *empty[:5]])
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory, demo_model):  # which compiles the kernels
    """A detector that knows both robots under one label, from photos on other desks."""
    photos = [picture({FIRST: (LEFT, 120), SECOND: (RIGHT, 120)}, desk) for desk in (1, 2)]
    path = tmp_path_factory.mktemp("model") / "robots.keepsight"
    teach([View(image, "robot", box) for image, boxes in photos for box in boxes]).save(path)
    return path


@pytest.fixture
def start(tmp_path, model, video):
    def start(*arguments, identity=""):
        (tmp_path / "settings.toml").write_text(f"[tracking]\nleave_seconds = 0.5\n[identity]\n{identity}\n")
        return Run(tmp_path, model, video, "--config", tmp_path / "settings.toml", *arguments)

    return start


def identities(run):
    """Return the identities that the four visits ended with: left and right, then left and right again."""
    assert run.wait() == 0, run.log
    ends = run.events("end")
    return [end.get("identity") for pair in (ends[:2], ends[2:]) for end in sorted(pair, key=lambda end: end["box"][0])]


def test_look_alikes_get_their_own_identities_back_after_training_on_stored_tracks(start, tmp_path):
    with start("--data", tmp_path / "data") as recording:
        assert recording.wait() == 0, recording.log
    trained = keepsight("identify", "train", tmp_path / "data", "-o", tmp_path / "robots", "--label", "robot")
    assert trained.status == 0, trained.err
    with start("--realtime", "--identifier", tmp_path / "robots") as run:
        first, second, second_again, first_again = identities(run)
    assert first == first_again != second == second_again
    assert first.startswith("robot-") and second.startswith("robot-")


def test_one_enrolled_name_needs_no_training_and_events_can_be_filtered_by_it(start, tmp_path):
    names = write_names(tmp_path / "names", [FIRST], range(3))
    assert keepsight("identify", "enroll", names, "-o", tmp_path / "gallery").status == 0
    with start("--realtime", "--data", tmp_path / "data", identity='gallery = "gallery"') as run:
        first, second, second_again, first_again = identities(run)
    assert first == first_again == f"robot {FIRST}" != second == second_again
    assert any(event.get("identity") == first for event in run.events("update"))
    stored = keepsight("events", "--data", tmp_path / "data", "--identity", first).records
    assert [event["type"] for event in stored if event["type"] != "update"] == ["new", "end", "new", "end"]
    assert len(list((tmp_path / "data").rglob("*.crop3.jpg"))) == 4


def test_detection_does_not_wait_for_a_frozen_identity_process(start):
    with start("--loop") as run:
        run.wait_for(run.frames)
        [pid] = run.pids("identity")
        os.kill(pid, signal.SIGSTOP)
        try:
            frames, tracks = len(run.frames()), len(run.events("end"))
            run.wait_for(lambda: len(run.frames()) > frames + 100 and len(run.events("end")) > tracks)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert run.stop() == 0
    assert [record["frame"] for record in run.frames()] == list(range(len(run.frames())))


def test_a_missing_gallery_stops_the_run_with_one_line(start):
    with start(identity='gallery = "none.gallery"') as run:
        assert run.wait() != 0
    assert "none.gallery" in run.log.splitlines()[-1]
    assert "Traceback" not in run.log
