"""What a track's looks tell: replaced or covered, by night, across a restart, and beside things that look alike."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.logs import Trouble
from keepsight.stream.monitoring.clock import Clock
from keepsight.stream.monitoring.recollection import recollect, restore
from keepsight.stream.monitoring.tracks.place import MOST_LOOKS
from keepsight.stream.store.looks import LooksStore
from keepsight.tools.demo import scene
from support.places import ABSENT, GONE, THERE, TRUTH, covered, dimmed, infrared, nudged, story
from support.tracking import Scenario, changed

SURE = "van", 0.99, TRUTH.box
SAMPLE = Path(__file__).parents[2] / "samples" / "looks-v1"
REPLACED = scene.compose([scene.Pose("clock", 300, 240)])[0]
BESIDE, (_, CLOCK) = scene.compose([scene.Pose("robot", 300, 240), scene.Pose("clock", 420, 250)])
ELSEWHERE = cv2.resize(np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8), (640, 480))
CLOCK_ALONE = scene.compose([scene.Pose("clock", 420, 250)])[0]


def parked(fps=2, image=THERE, **source):
    return Scenario(fps, ABSENT, **source).show(4, SURE, image=image)


def restarted(scenario, folder, **source):
    store = LooksStore(folder, Trouble())
    store.save("door", recollect(scenario.monitor), at_once=True)
    store.close()
    later = Scenario(scenario.fps, ABSENT, **source)
    restore(later.monitor, store.load("door"))
    return later


def unlit(image):
    """A lamp over the place goes out."""
    y, x = np.mgrid[:480, :640]
    light = np.clip((np.hypot(x - 300, y - 240) - 60) / 30, 0.001, 1)
    return (image * light[..., None]).astype(np.uint8)


def test_a_sure_object_is_there_and_listed_for_as_long_as_it_looks_so():
    scenario = parked(0.5).show(300, image=THERE).show(300, image=infrared(THERE))
    assert story(scenario) == ["new"] and scenario.records[-1]["detections"][0]["box"] == pytest.approx(
        TRUTH.box, abs=3
    )


@pytest.mark.parametrize("light", [np.copy, dimmed, infrared])
@pytest.mark.parametrize("after", [GONE, REPLACED], ids=["taken", "replaced"])
def test_a_removal_or_a_replacement_is_told_in_any_light(light, after):
    scenario = parked().show(5, image=light(THERE)).show(12, image=light(after))
    assert story(scenario) == ["new", "end", "alert"]


def test_an_answer_kept_from_just_before_a_removal_does_not_teach_the_empty_place():
    scenario = parked().show(0, image=GONE, plan=changed())
    assert story(scenario.show(12, image=GONE)) == ["new", "end", "alert"]


def test_something_that_comes_to_rest_in_the_place_is_a_cover_for_half_a_minute():
    scenario = parked()
    for x in 380, 340, 320:
        scenario.show(0, image=cv2.ellipse(THERE.copy(), (x, 240), (42, 62), 0, 0, 360, (60, 30, 20), -1))
    standing = cv2.ellipse(THERE.copy(), (300, 240), (42, 62), 0, 0, 360, (60, 30, 20), -1)
    assert story(scenario.show(28, image=standing)) == ["new", "hidden"]
    assert story(scenario.show(8, image=standing)) == ["new", "hidden", "end"]


@pytest.mark.parametrize("blind", [unlit(THERE), 0 * THERE, np.full_like(THERE, 200), ELSEWHERE])
def test_what_cannot_be_told_starts_no_absence_and_clears_none(blind):
    scenario = parked(0.5).show(55, image=blind)
    assert story(scenario) == ["new", "hidden"] and scenario.monitor.unknown() == [{"label": "van", "zones": []}]
    taken = parked(0.5).show(14, image=GONE).show(55, image=blind)
    assert story(taken) == ["new", "end", "alert"]


def test_darkness_is_never_an_absence():
    assert story(Scenario(0.001, ABSENT).show(2e3, SURE, image=THERE).show(2e5, image=0 * THERE)) == [
        "new",
        "hidden",
    ]


def test_an_object_that_is_back_is_known_by_its_looks():
    scenario = parked().show(5, image=infrared(THERE)).show(12, image=infrared(GONE)).show(2, image=infrared(THERE))
    assert story(scenario) == ["new", "end", "alert", "new", "clear"]


def test_the_looks_are_bounded():
    scenario, random = parked(), np.random.default_rng(0)
    for _ in range(2 * MOST_LOOKS):
        scenario.show(0, SURE, image=(THERE * random.uniform(0.1, 1, 3)).astype(np.uint8))
    assert len(scenario.monitor.visit(1).track.place.looks) == MOST_LOOKS


@pytest.mark.parametrize("from_the_start", [False, True])
def test_what_stood_beside_the_object_is_not_the_object(from_the_start):
    mistake = "van", 0.7, CLOCK.box
    scenario = Scenario(5, ABSENT).show(4, SURE, *[mistake] * from_the_start, image=BESIDE)
    scenario.show(12, mistake, image=CLOCK_ALONE)
    assert [(event["type"], event["track"]) for event in scenario.events("end", "alert")] == [("end", 1), ("alert", 1)]
    assert len(scenario.events("new")) == 1 + from_the_start


def test_a_detection_that_looks_different_does_not_continue_a_track():
    scenario = Scenario(25).show(0.5, ("van", 0.8, TRUTH.box), image=THERE)
    scenario.show(0.3, image=GONE).show(0.5, ("van", 0.6, CLOCK.box), image=CLOCK_ALONE)
    assert [event["track"] for event in scenario.events("new")] == [1, 2]


def test_a_moving_object_is_followed_by_its_look_until_that_is_lost():
    scenario = Scenario(25)
    for step in range(40):
        image, (truth,) = scene.compose([scene.Pose("robot", 100 + 8 * step, 240)])
        scenario.show(0, *[("van", 0.99, truth.box)] * (step < 10), image=image)
    assert scenario.records[-1]["detections"][0]["box"] == pytest.approx(truth.box, abs=8)
    assert (
        scenario.show(0, image=GONE).records[-1]["detections"] == []
        and story(scenario.show(3, image=GONE))[-1] == "end"
    )


def test_a_restart_at_night_raises_no_alert(tmp_path):
    assert story(restarted(parked(), tmp_path).show(30, image=infrared(THERE))) == ["new"]
    covered_at_first = restarted(parked(), tmp_path).show(25, image=covered(THERE))
    assert story(covered_at_first) == [] and covered_at_first.monitor.unknown()


def test_an_object_taken_meanwhile_is_missed_once_its_place_is_in_view(tmp_path):
    scenario = restarted(parked(), tmp_path).show(20, image=covered(GONE))
    assert story(scenario.show(9, image=GONE)) == [] and story(scenario.show(2, image=GONE)) == ["alert"]


def test_the_first_format_of_looks_opens_and_a_damaged_file_is_passed_over(tmp_path, caplog):
    folder, scenario = shutil.copytree(SAMPLE, tmp_path / "data"), Scenario(2, ABSENT)
    restore(scenario.monitor, LooksStore(folder, Trouble()).load("door"))
    assert story(scenario.show(2, image=dimmed(THERE))) == ["new"]
    (folder / "looks" / "door.looks").write_bytes(b"PK")
    assert LooksStore(folder, Trouble()).load("door") is None and "without its looks" in caplog.text


def test_the_users_word_clears_an_alert_outlasts_a_restart_and_can_be_undone(tmp_path):
    scenario = parked().show(12, image=REPLACED)
    scenario.source.corrections.vouch(1)
    assert story(scenario) == story(scenario.show(30, image=REPLACED)) == ["new", "end", "alert", "new", "clear"]
    assert story(restarted(scenario, tmp_path).show(30, image=REPLACED)) == ["new"]
    with pytest.raises(KeepsightError, match="it is back"):
        scenario.source.corrections.vouch(1)
    scenario.source.corrections.undo(1)
    assert story(scenario.show(12, image=REPLACED))[5:] == ["end", "alert"]
    assert story(restarted(scenario, tmp_path).show(12, image=REPLACED)) == ["alert"]
    scenario.source.corrections.vouch(missed := scenario.events("alert")[-1]["track"])
    scenario.source.corrections.undo(missed)  # with no frame between, as in a paused file
    assert story(scenario.show(12, image=REPLACED))[7:] == ["new", "clear", "end", "alert"]


def test_a_track_that_the_user_rejects_ends_and_does_not_come_back():
    scenario = parked().show(2, image=THERE)
    scenario.source.corrections.reject(1)
    assert story(scenario.show(5, image=THERE)) == ["new", "end"]


@pytest.mark.parametrize("restart", [False, True])
def test_zones_and_lines_follow_a_nudged_camera(tmp_path, restart):
    x, y, width, height = TRUTH.box
    foot = (x + width / 2) / 640
    areas = {
        "zones": {"left": [[0, 0], [foot + 0.02, 0], [foot + 0.02, 1], [0, 1]]},
        "lines": {"gate": [[foot + 0.02, 0], [foot + 0.02, 1]]},
    }
    scenario = parked(10, **areas)
    scenario = restarted(scenario, tmp_path, **areas) if restart else scenario
    scenario.show(2, ("van", 0.99, (x + 27, y - 14, width, height)), image=nudged(THERE))
    events = scenario.events("new", "update")
    assert {tuple(event["zones"]) for event in events} == {("left",)} and not any("line" in event for event in events)
    (corner, moved, *_) = zone = scenario.monitor.areas.zones["left"]
    assert corner == (0, 0) and moved == pytest.approx((foot + 0.02 + 27 / 640, 0), abs=0.004)
    assert scenario.monitor.nudges.as_drawn(zone) == scenario.setup.areas["door"].zones["left"]


@pytest.mark.parametrize("change", [covered, dimmed, infrared, lambda _: REPLACED])
def test_nothing_else_moves_the_zones(change):
    scenario = parked(zones={"left": [[0, 0], [0.5, 0], [0.5, 1]]}).show(2, image=change(THERE)).show(2, image=THERE)
    assert scenario.monitor.areas == scenario.setup.areas["door"]


def test_a_gap_in_the_frames_is_no_absence():
    scenario = parked().show(4, image=GONE)
    scenario.frame += 50
    assert story(scenario.show(5, image=GONE)) == ["new", "end"]
    assert story(scenario.show(2, image=GONE)) == ["new", "end", "alert"]


@pytest.mark.parametrize(
    ("times", "counted"),
    [([0, 0.04, 0.08, 20, 20.04], [0, 0.04, 0.04, 0.04, 0.04]), ([0, 600, 1260, 1800, 90000], [0, 600, 660, 540, 600])],
)
def test_a_gap_counts_as_one_usual_step(times, counted):
    clock = Clock()
    assert [clock.advance(time, after_rest=False) for time in times] == pytest.approx(counted)
