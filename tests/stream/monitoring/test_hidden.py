"""An object at rest that the detector loses: covered, in other light, or gone. The pictures are drawn."""

import cv2
import numpy as np
import pytest

from keepsight.stream.wire.link import Notice
from support.places import ABSENT, FOUND, GONE, THERE, TRUTH, covered, dimmed, infrared, nudged, story
from support.tracking import Scenario, mug


def parked(fps=2, seconds=4, **settings):
    return Scenario(fps, settings).show(seconds, FOUND, image=THERE)


@pytest.mark.parametrize("fps", [0.5, 2, 25])
def test_a_covered_object_keeps_its_track_and_is_not_absent(fps):
    scenario = parked(fps, 8, **ABSENT).show(14, image=covered(THERE))
    assert scenario.records[-1]["detections"] == [] and scenario.states() == ["faint"]
    assert story(scenario.show(2, FOUND, image=THERE)) == ["new", "hidden", "seen"]


@pytest.mark.parametrize("camera", [np.copy, dimmed, infrared, nudged])
def test_an_object_taken_while_hidden_ends_once_its_place_is_in_view(camera):
    scenario = parked(**ABSENT).show(4, image=covered(THERE)).show(12, image=camera(covered(THERE)))
    assert story(scenario) == ["new", "hidden"]
    assert story(scenario.show(12, image=camera(GONE))) == ["new", "hidden", "end", "alert"]
    end, alert = scenario.events("end", "alert")
    assert end["reason"] == "left" and end["last_seen"] == alert["last_seen"] == 3.5
    assert 20 < end["time"] <= 23 and alert["time"] == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize("camera", [np.copy, infrared, nudged])
def test_an_object_that_is_taken_ends_within_three_seconds(camera):
    assert story(parked(10).show(3, image=camera(GONE))) == ["new", "end"]


@pytest.mark.parametrize("light", [dimmed, infrared])
def test_an_object_that_only_the_light_keeps_from_the_detector_stays_until_it_is_taken(light):
    scenario = parked().show(20, image=light(THERE))
    assert story(scenario) == ["new"]
    assert story(scenario.show(3, image=light(covered(THERE))).show(1, image=light(THERE))) == ["new", "hidden", "seen"]
    assert scenario.show(3, image=light(GONE)).events("end")[0]["last_seen"] == 27.5


def test_other_light_explains_a_miss_only_while_it_lasts():
    assert story(parked().show(10, image=infrared(THERE)).show(8, image=THERE)) == ["new", "end"]


@pytest.mark.parametrize("colour", [(40, 40, 40), (70, 110, 150), (230, 230, 230)])
@pytest.mark.parametrize("right", [420, 620])
def test_a_cover_may_fill_most_of_the_picture(colour, right):
    van = cv2.rectangle(THERE.copy(), (0, 0), (right, 460), colour, -1)
    assert story(parked().show(4, image=van)) == ["new", "hidden"]


def test_a_track_follows_a_camera_that_is_nudged_while_the_object_is_hidden():
    x, y, width, height = TRUTH.box
    scenario = parked().show(3, image=covered(THERE)).show(3, image=nudged(covered(THERE)))
    assert scenario.monitor.visit(1).box == pytest.approx((x + 27, y - 14, width, height), abs=3)
    scenario.show(2, ("van", 0.9, (x + 27, y - 14, width, height)), image=nudged(THERE))
    assert [event["track"] for event in scenario.events("new", "end")] == [1]


def test_an_unchanged_place_stands_in_for_the_detector_only_as_long_as_the_object_was_seen():
    scenario = parked(seconds=10).show(9, image=THERE)
    assert story(scenario) == ["new"] and story(scenario.show(5, image=THERE)) == ["new", "end"]


def test_a_new_model_that_does_not_find_the_object_ends_it_unless_it_is_hidden():
    seen, hidden = parked(seconds=20), parked().show(2, image=covered(THERE))
    for scenario in seen, hidden:
        scenario.monitor.challenge()
    assert story(seen.show(3, image=THERE)) == ["new", "end"]
    assert story(hidden.show(5, image=covered(THERE))) == ["new", "hidden"]


@pytest.mark.parametrize(
    ("image", "limit"),
    [
        (covered(THERE), "hidden_seconds"),
        (np.zeros_like(THERE), "dark_seconds"),
        (np.full_like(THERE, 140), "dark_seconds"),
    ],
)
def test_the_benefit_of_the_doubt_has_a_limit(image, limit):
    scenario = parked(tracking={limit: 10}).show(10, image=image)
    assert story(scenario) == ["new", "hidden"] and story(scenario.show(4, image=image)) == ["new", "hidden", "end"]


def test_a_copy_elsewhere_does_not_take_a_hidden_objects_track():
    scenario = parked().show(2, image=covered(THERE)).show(3, mug(520, 20, label="van", size=90), image=covered(THERE))
    assert [(visit.number, visit.hidden) for visit in scenario.monitor.visits.values()] == [(1, True), (2, False)]


def test_an_object_that_was_seen_to_move_away_is_not_taken_for_hidden():
    scenario, (x, y, width, height) = parked(10), TRUTH.box
    for step in range(12):
        scenario.show(0, ("van", 0.9, (x + 25 * step, y, width, height)), image=covered(GONE))
    assert story(scenario.show(7, image=covered(GONE)))[-1] == "end"


def test_an_offline_camera_is_no_absence():
    scenario = parked(**ABSENT).show(4, image=GONE)
    scenario.source.add_notice(Notice(source="door", type="offline", reason="unplugged"))
    scenario.frame += 7200
    assert story(scenario.show(5, image=GONE)) == ["new", "end"]
    assert story(scenario.show(2, image=GONE)) == ["new", "end", "alert"]


@pytest.mark.parametrize(("ground", "colour"), [(8, (230, 230, 230)), (100, (0, 60, 215))])
def test_taking_the_only_bright_or_coloured_thing_is_no_change_of_light(ground, colour):
    empty = np.full_like(THERE, ground)
    there = cv2.rectangle(empty.copy(), (240, 160), (400, 320), colour, -1)
    scenario = Scenario(10).show(4, ("van", 0.9, (240, 160, 160, 160)), image=there)
    assert story(scenario.show(3, image=empty)) == ["new", "end"]


def test_a_start_in_the_dark_is_no_absence():
    def dawn(*found, image):
        return story(Scenario(2, ABSENT).show(60, image=THERE // 20).show(11, *found, image=image))

    assert dawn(FOUND, image=THERE) == ["new"] and dawn(image=GONE) == ["alert"]


@pytest.mark.parametrize("rule", [{"when": "present"}, {"when": "count", "above": 0}])
def test_an_object_that_was_hidden_for_longer_than_it_was_seen_must_be_seen_again_to_raise_an_alert(rule):
    rules = {"standing": rule | {"object": "van", "seconds": 10}}
    assert story(parked(seconds=8, rules=rules).show(3, image=covered(THERE))) == ["new", "hidden", "alert"]
    glimpsed = parked(seconds=2, rules=rules).show(20, image=covered(THERE))
    assert story(glimpsed) == ["new", "hidden"]
    assert story(glimpsed.show(0, FOUND, image=THERE)) == ["new", "hidden", "seen", "alert"]


@pytest.mark.parametrize("gain", [-0.35, 0.45])
def test_a_shadow_or_a_reflection_around_the_place_is_no_cover(gain):
    def lit(image):
        y, x = np.mgrid[:480, :640]
        light = 1 + gain * np.exp(-((x - 310) ** 2 + (y - 250) ** 2) / (2 * 130**2))
        return np.clip(image * light[..., None], 0, 255).astype(np.uint8)

    assert story(parked().show(3, image=lit(GONE))) == ["new", "end"]
    assert story(parked().show(10, image=lit(covered(THERE)))) == ["new", "hidden"]


def test_a_rest_counts_in_full_and_one_miss_after_it_ends_nothing():
    scenario = Scenario(fps=0.25).show(12, FOUND, image=THERE, after_rest=True)
    assert scenario.monitor.tracking.now == pytest.approx(8)
    assert story(scenario.show(0, image=THERE, after_rest=True)) == ["new"]
