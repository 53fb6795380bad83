"""The tracker in a user's own loop, beside `keepsight run`."""

import json
from pathlib import Path

import numpy as np
import pytest

from keepsight.engine import Detector, KeepsightError, View, teach, to_arrays
from keepsight.stream import Tracker, draw
from keepsight.stream.media.video import VideoFile
from keepsight.tools.demo import scene
from support import footage
from support.pipeline import Run

CLIPS = Path(__file__).parents[4] / "shared" / "suites" / "clips"
CLOCK = footage.picture(scene.Pose("clock", 250, 150))


@pytest.fixture(scope="module")
def detector(demo_model):
    return Detector.load(demo_model)


def follow(detector, path, stop=None, **options):
    tracker = Tracker(detector, source=path.name, **options)
    with VideoFile(path) as video:
        steps = [tracker.update(frame.image, frame.time) for frame in video.frames(stop=stop)]
    return steps, [*(event for step in steps for event in step.events), *tracker.finish()]


def assert_same_visits(events, expected):
    ours, theirs = ([event for event in told if event["type"] != "update"] for told in (events, expected))
    for key in "type", "label", "track", "reason":
        assert [event.get(key) for event in ours] == [event.get(key) for event in theirs]
    assert [event["time"] for event in ours] == pytest.approx([event["time"] for event in theirs], abs=0.5)


def test_with_a_full_search_it_equals_a_replay(detector, walk, undisturbed):
    steps, events = follow(detector, walk, full_search=True)
    assert [dict(event, run="") for event in events] == [dict(event, run="") for event in undisturbed.events()]
    assert [[(one.track, list(one.box)) for one in step.tracks] for step in steps] == [
        [(one["track"], one["box"]) for one in record["detections"]] for record in undisturbed.frames()
    ]


def test_it_tells_of_the_same_visits_with_few_full_searches(detector, walk, undisturbed, monkeypatch):
    searches, search = [], Detector._hypotheses
    monkeypatch.setattr(Detector, "_hypotheses", lambda *given: searches.append(1) or search(*given))
    assert_same_visits(follow(detector, walk)[1], undisturbed.events())
    assert 1 <= len(searches) <= 20


@pytest.mark.skipif(not CLIPS.exists(), reason="needs ../shared")
def test_it_gives_the_events_of_run_on_real_video(tmp_path, demo_model):
    model, video = tmp_path / "bottle.keepsight", CLIPS / "test" / "bottle.mp4"
    labelled = json.loads((CLIPS / "teach" / "annotations.json").read_text())
    photos = {one["id"]: one["file_name"] for one in labelled["images"] if one["file_name"].startswith("bottle")}
    boxes = [one for one in labelled["annotations"] if one["image_id"] in photos and not one.get("iscrowd")]
    teach([View(CLIPS / "teach" / photos[one["image_id"]], "bottle", one["bbox"]) for one in boxes]).save(model)
    with Run(tmp_path, model, video, "--stop", 4) as run:
        full, planned = (follow(Detector.load(model), video, 4, full_search=choice)[1] for choice in (True, False))
        assert run.wait() == 0
    assert [dict(event, run="") for event in full] == [dict(event, run="") for event in run.events()]
    # A false track near the threshold rests on a few lucky frames, which the planner may not search whole.
    assert_same_visits(*([event for event in told if event.get("track") == 1] for told in (planned, run.events())))
    assert 1 <= sum(event.type == "new" for event in planned) <= len(run.events("new"))


def test_zones_lines_and_rules(detector, walk):
    steps, events = follow(
        detector,
        walk,
        zones={"left": np.array([[0, 0], [0.6, 0], [0.6, 1], [0, 1]])},
        lines={"gate": [(0.35, 0), (0.35, 1)]},
        ignore=[[(0.6, 0), (1, 0), (1, 1), (0.6, 1)]],
        rules={
            "in": {"when": "crossed", "object": "robot"},
            "gone": {"when": "absent", "object": "robot", "seconds": 1},
        },
        tracking={"leave_seconds": 1},
    )
    assert [event.rule for event in events if event.type == "alert"] == ["in", "gone"]
    (robot,) = steps[20].tracks
    assert (robot.label, robot.zones) == ("robot", ("left",)) and "label='robot'" in repr(steps[20])
    assert to_arrays([robot])["tracker_id"].tolist() == [robot.track]
    assert (draw(CLOCK, [robot]) != CLOCK).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zones": {"door": [(0, 0), (640, 0), (640, 480)]}}, r"zones\.door.*not pixels"),
        ({"zones": [(0, 0), (1, 0), (1, 1)]}, "zones: .*dictionary"),
        ({"rules": {"gone": {"when": "absent", "objekt": "clock"}}}, "rules.gone.objekt: unknown key"),
        ({"rules": {"gone": {"when": "absent", "object": "cat"}}}, "no object 'cat'; choose from .*'clock'"),
        ({"rules": {"gone": {"when": "absent", "object": "clock", "zone": "door"}}}, "no zone 'door'"),
        ({"tracking": {"leave_seconds": 0}}, "tracking.leave_seconds: .*greater than 0"),
        ({"source": ""}, "source: .*at least 1 character"),
    ],
)
def test_a_wrong_option_is_named(detector, options, message):
    with pytest.raises(KeepsightError, match=message):
        Tracker(detector, **options)


def test_a_wrong_frame_or_time_is_refused_and_loses_nothing(detector, demo_model):
    with pytest.raises(KeepsightError, match="needs a Detector"):
        Tracker(demo_model)
    tracker = Tracker(detector)
    tracker.update(CLOCK, 5)
    for image, seconds, message in [
        (None, 6, "picture"),
        (CLOCK / 255, 6, "uint8"),
        (CLOCK.transpose(2, 0, 1), 6, "shape"),
        (CLOCK, 4.9, "backwards"),
        (CLOCK, float("nan"), "as a number"),
        (CLOCK, "6", "as a number"),
    ]:
        with pytest.raises(KeepsightError, match=message):
            tracker.update(image, seconds)
    events = [event for number in range(5) for event in tracker.update(CLOCK, np.float32(5 + number / 10)).events]
    assert [(event.type, event.label, event.seq) for event in events] == [("new", "clock", 2)]
    assert [event.type for event in tracker.finish()] == ["end", "finished"]
    with pytest.raises(KeepsightError, match="has finished"):
        tracker.update(CLOCK, 7)
