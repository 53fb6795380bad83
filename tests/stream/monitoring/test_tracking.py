"""Tracks and their events, from made-up detections. No process, no socket and no clock."""

import numpy as np
import pytest

from keepsight.engine.boxes import iou
from keepsight.stream.wire.link import Notice, Searched
from support.tracking import Scenario, changed, mug

RIGHT_HALF = ((0.5, 0), (1, 0), (1, 1), (0.5, 1))


@pytest.mark.parametrize("fps", [1, 5, 25, 60])
def test_one_visit_gives_one_new_and_one_end_within_three_seconds(fps):
    scenario = Scenario(fps).show(1).show(4, mug()).show(1.5).show(30, mug()).show(5)
    assert scenario.told() == ["new", "end"]
    (end,) = scenario.events("end")
    assert (end["reason"], end["first_seen"]) == ("left", 1) and 2 < end["time"] - end["last_seen"] <= 3
    assert end["duration"] == pytest.approx(end["last_seen"] - 1, abs=1e-3)


@pytest.mark.parametrize(("frames", "score", "told"), [(1, 0.99, []), (2, 0.55, []), (50, 0.4, []), (2, 0.95, ["new"])])
def test_a_flicker_or_a_low_score_starts_no_track(frames, score, told):
    assert Scenario().show(frames / 25, mug(score=score)).show(1).told() == told


def test_a_jump_of_the_time_of_day_does_not_lengthen_a_visit():
    scenario = Scenario(zones={"right": RIGHT_HALF}).show(2, mug(400))
    for frame in range(50, 200):
        fields = {"width": 640, "height": 480, "hypotheses": [mug(400)] * (frame < 100)}
        scenario.source.add_frame(
            Searched(source="door", frame=frame, time=1e9 + frame / 25, clock=frame / 25, **fields), None
        )
    (end,) = scenario.events("end")
    assert end["duration"] == pytest.approx(4, abs=0.1) and end["zone_seconds"]["right"] < 4


def test_low_scores_sustain_a_track_but_not_for_ever():
    scenario = Scenario().show(3, mug()).show(5, mug(score=0.35))
    assert scenario.told() == ["new"] and all(record["detections"] for record in scenario.records[10:])
    assert scenario.show(30, mug(score=0.35)).told() == ["new", "end"]


def test_a_miss_is_carried_only_briefly():
    records = Scenario().show(1, mug()).show(2).records
    assert records[26]["detections"] and not records[45]["detections"]


def test_hypotheses_at_several_scales_are_one_object_and_copies_are_two():
    scenario = Scenario().show(1, mug(), mug(95, 95, 0.6, 72), mug(400))
    assert sorted(found["box"][0] for found in scenario.records[-1]["detections"]) == [100, 400]


def test_boxes_and_scores_are_steadier_than_the_detections():
    random, scenario = np.random.default_rng(0), Scenario()
    for _ in range(200):
        scenario.show(0, mug(100 + random.normal(0, 1.5), score=0.75 + random.uniform(-0.1, 0.1)))
    found = [record["detections"][0] for record in scenario.records[20:]]
    assert np.std([one["box"][0] for one in found]) < 1.2 and np.std([one["score"] for one in found]) < 0.04
    assert scenario.told() == ["new"]


def test_fast_objects_that_pass_each_other_keep_their_numbers_and_do_not_lag():
    scenario = Scenario()
    for step in range(30):
        truths = mug(20 + 18 * step, 100), mug(560 - 18 * step, 150)
        scenario.show(0, *truths)
        if step > 5:
            found = sorted(scenario.records[-1]["detections"], key=lambda one: one["track"])
            assert all(iou(one["box"], truth[2]) > 0.85 for one, truth in zip(found, truths, strict=True))
    assert len(scenario.events("new")) == 2 and len(scenario.events("update")) == 2, "one update a second, each"


def test_zones_go_by_the_bottom_centre_and_count_the_time_spent():
    scenario = Scenario(zones={"right": RIGHT_HALF}).show(1, mug(270)).show(2, mug(300)).show(1, mug(270)).show(4)
    changes = [(event["entered"], event["exited"]) for event in scenario.events("update") if "entered" in event]
    assert changes == [(["right"], []), ([], ["right"])]
    assert scenario.events("end")[0]["zone_seconds"] == {"right": pytest.approx(2, abs=0.1)}


def test_an_object_parked_on_a_border_enters_once():
    scenario = Scenario(zones={"right": RIGHT_HALF})
    for step in range(40):
        scenario.show(0.4, mug(290 + (-1) ** step))
    assert scenario.told() == ["new"]


def test_a_zone_that_reaches_the_edge_holds_an_object_cut_off_by_it():
    (new,) = Scenario(zones={"right": RIGHT_HALF}).show(1, mug(500, 440)).events("new")
    assert (new["zones"], new["box"]) == (["right"], [500, 440, 60, 40])


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        ({}, ["mug", "van"]),
        ({"objects": ["van"]}, ["van"]),
        ({"ignore": (RIGHT_HALF,)}, ["mug"]),
        ({"min_score": 0.8}, []),
        ({"min_score": 0.8, "thresholds": {"van": 0.6}}, ["van"]),
    ],
)
def test_a_source_chooses_what_it_reports(source, labels):
    scenario = Scenario(**source).show(1, mug(), mug(400, label="van"))
    assert [event["label"] for event in scenario.events("new")] == labels


def test_going_offline_ends_nothing_even_if_the_camera_returns_at_another_size():
    scenario = Scenario().show(1, mug(400, 300)).show(2)
    scenario.source.add_notice(Notice(source="door", type="offline", reason="unplugged"))
    scenario.frame += 25 * 3600
    scenario.show(0.2, width=1920, height=1440).show(1, mug(1200, 900, size=180), width=1920, height=1440)
    assert [event["type"] for event in scenario.events("online", "offline", "new", "end")] == [
        *("online", "new", "offline", "online")
    ]


def test_what_lies_outside_the_changed_regions_is_kept():
    scenario = Scenario().show(1, mug()).show(10, plan=changed()).show(10, plan=changed((300, 300, 50, 50)))
    assert scenario.told() == ["new"] and scenario.records[-1]["detections"] and scenario.states() == ["seen"]
    assert scenario.show(0, plan=changed((120, 120, 10, 10))).states() == ["missed"]
    assert scenario.show(3, plan=changed()).told() == ["new", "end"]


def test_one_answer_that_is_kept_confirms_nothing():
    scenario = Scenario().show(0, mug(score=0.99)).show(1, plan=changed())
    assert scenario.told() == [] and scenario.states() == ["unproven"]


def test_a_frame_that_failed_has_an_error_and_counts_against_no_track():
    scenario = Scenario().show(1, mug()).show(5, error="it crashed")
    assert scenario.records[-1] == {
        "source": "door",
        "frame": 149,
        "time": 5.96,
        "detections": [],
        "error": "it crashed",
    }
    assert scenario.show(1, mug()).told() == ["new"]


def test_near_misses_are_what_no_track_claims():
    detail = Scenario().show(1, mug(), mug(400, score=0.4)).source.detail()
    assert [one["track"] for one in detail["detections"]] == [1]
    assert [one["box"][0] for one in detail["near_misses"]] == [400]


def test_a_glimpse_is_not_listed_for_long_on_low_scores_but_stays_one_visit():
    scenario = Scenario().show(0.3, mug()).show(3, mug(score=0.3))
    assert scenario.records[-1]["detections"] == []
    assert scenario.show(0.1, mug()).records[-1]["detections"] and scenario.told() == ["new"]


def test_a_crossing_is_an_update_even_before_the_track_is_confirmed():
    scenario = Scenario(lines={"gate": ((0.5, 0), (0.5, 1))})
    for x in (270, 305, 340, 340, 340, 305, 270, 240):
        scenario.show(0, mug(x))
    assert [(event["line"], event["direction"]) for event in scenario.events("update")] == [
        *(("gate", "right"), ("gate", "left"))
    ]


@pytest.mark.parametrize(("fps", "gap"), [(25, 0.5), (25, 2), (5, 1.5)])
def test_the_next_in_line_is_not_taken_for_the_last_one_going_back(fps, gap):
    scenario = Scenario(fps, lines={"gate": ((0.5, 0), (0.5, 1))})
    for _ in range(3):
        for x in np.linspace(100, 480, 2 * fps):
            scenario.show(0, mug(x))
        scenario.show(gap)
    crossings = [(event["track"], event["direction"]) for event in scenario.events("update") if "line" in event]
    assert crossings == [(1, "right"), (2, "right"), (3, "right")]


def test_a_visit_that_outlasts_its_clip_gets_one_of_its_end():
    settings = {"data": "data", "storage": {"clips": True}}
    short, long = Scenario(2, settings).show(5, mug()).show(5).show(40, mug()).show(5).events("end")
    assert "last_clip" not in short and long["last_clip"] == "media/door/2.last.mp4"


def test_the_last_picture_is_of_the_last_half_second_and_is_saved_seldom():
    scenario = Scenario().show(100, mug()).show(5)
    (end,) = scenario.events("end")
    held = [message for message in scenario.for_capture if message.kind in ("hold_frame", "save_held_frame")]
    assert {message.path for message in held} == {end["last_snapshot"]}
    assert 2487 <= held[-2].frame < 2500 and [message.kind for message in held].count("save_held_frame") == 3


def test_each_zone_gets_a_picture_of_the_last_moment_in_it():
    scenario = Scenario(zones={"right/../": RIGHT_HALF}).show(3, mug(310)).show(3, mug(270)).show(4)
    path = scenario.events("end")[0]["zone_snapshots"]["right/../"]
    *_, held, saved = (message for message in scenario.for_capture if getattr(message, "path", "") == path)
    assert path == "media/door/1-right%2F..%2F.last.jpg" and saved.kind == "save_held_frame" and 62 <= held.frame < 77


def test_a_faint_match_elsewhere_is_a_target_only_while_its_like_is_lost():
    faint = mug(400, 300, score=0.3)
    scenario = Scenario().show(1, mug(), faint)
    assert scenario.states() == ["seen"]
    lost, lead = scenario.show(0.3, faint, mug(400, 100, score=0.26), mug(score=0.3, label="van")).monitor.targets()
    assert (lost.state, lead.state, lead.box) == ("missed", "faint", faint[2])
