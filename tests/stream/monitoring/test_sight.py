"""When a camera is blind, and when it is not."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from keepsight.stream.monitoring import sight
from keepsight.stream.monitoring.editing import NamedRule, with_rule
from keepsight.stream.monitoring.planning.changes import Glance
from keepsight.stream.monitoring.settings import Rule
from keepsight.stream.results import source
from keepsight.stream.wire.link import AlertPicture, Notice
from support.places import ABSENT, FOUND, GONE, THERE, covered, dimmed, infrared, nudged, story
from support.tracking import Scenario

DAYS = Path(__file__).parents[4] / "shared" / "suites" / "days"
CAMERA = "rtsp://127.0.0.1/door"
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(5, size=(600, 640, 3), dtype=np.uint8)
ELSEWHERE = cv2.resize(RANDOM.integers(256, size=(30, 40, 3), dtype=np.uint8), (640, 480))
BLIND = {"rules": ABSENT["rules"] | {"down": {"when": "blind", "seconds": 20}}}


def film(scenario, seconds, image, *found):
    """Show a scene as a sensor does, with new noise in each frame."""
    for _ in range(seconds):
        scenario.show(1, *found, image=cv2.add(image, NOISE[scenario.frame % 120 :][:480]))
    return scenario


def watching():
    return film(Scenario(1, BLIND, url=CAMERA), 12, THERE, FOUND)


def told(scenario):
    return [(one["type"], one["rule"], one.get("cause")) for one in scenario.events("alert", "clear")]


def smeared(image):
    return (128 + (image.astype(int) - cv2.blur(image, (5, 5))) // 16).astype(np.uint8)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros_like(THERE), sight.COVERED),
        (np.full_like(THERE, (90, 140, 190)), sight.COVERED),
        (ELSEWHERE, sight.TURNED),
        (smeared(GONE), sight.SMEARED),
    ],
    ids=["black", "cloth", "turned", "smeared"],
)
def test_a_lost_view_alerts_with_its_cause_and_the_last_good_picture_and_nothing_goes_missing(image, cause):
    scenario = film(watching(), 19, image)
    assert told(scenario) == []
    assert told(film(scenario, 3, image)) == [("alert", "down", cause)]
    (picture,) = (one for one in scenario.for_capture if isinstance(one, AlertPicture))
    assert picture.earlier[1].startswith("Last good picture")
    assert told(film(film(scenario, 60, image), 2, THERE, FOUND))[1:] == [("clear", "down", None)]
    assert "end" not in story(scenario)


def test_a_frozen_picture_alerts():
    scenario = watching().show(22, FOUND, image=THERE)
    assert told(film(scenario, 1, THERE, FOUND)) == [("alert", "down", sight.FROZEN), ("clear", "down", None)]
    assert scenario.events("alert")[0]["message"] == "door has been blind for 20 s: its picture is frozen"


@pytest.mark.parametrize("change", [np.copy, dimmed, infrared, nudged, covered])
def test_a_quiet_scene_a_change_of_light_a_nudge_and_a_bystander_are_not_blindness(change):
    assert told(film(watching(), 40, change(THERE), FOUND)) == []


def test_a_dusk_that_ends_in_a_black_night_is_not_blindness():
    scenario = watching()
    for light in *np.geomspace(1, 0.01, 60), *[0.01] * 15, *np.geomspace(0.01, 1, 20):
        film(scenario, 2, cv2.convertScaleAbs(THERE, alpha=light))
    assert told(scenario) == []


def test_a_smeared_picture_neither_starts_nor_ends_an_absence():
    scenario = film(watching(), 15, smeared(GONE))
    assert story(scenario) == ["new"]
    assert story(film(film(scenario, 12, GONE), 15, smeared(THERE), FOUND)) == ["new", "end", "alert"]


@pytest.mark.parametrize(
    ("workers", "offline", "cause"),
    [
        (True, True, "it is offline (unplugged)"),
        (False, False, "nothing searches its frames"),
        (True, False, "it sends no pictures"),
    ],
)
def test_a_camera_without_searched_frames_alerts_in_time(monkeypatch, workers, offline, cause):
    now = 0
    monkeypatch.setattr(source.time, "monotonic", lambda: now)
    scenario = watching()
    if offline:
        scenario.source.add_notice(Notice(source="door", type="offline", reason="unplugged"))
    while not told(scenario) and now < 100:
        now += 1
        scenario.source.wait(workers)
    assert now == 20 and told(scenario) == [("alert", "down", cause)]
    assert told(film(scenario, 1, THERE, FOUND))[1:] == [("clear", "down", None)]


def test_a_camera_that_returns_in_a_black_night_sees_again():
    night = np.zeros_like(THERE)
    scenario = film(Scenario(1, BLIND, url=CAMERA), 2, night)
    scenario.monitor.wait("it is offline", 30, 30, 32)
    assert [one[0] for one in told(film(scenario, 1, night))] == ["alert", "clear"]


@pytest.mark.parametrize(
    ("rules", "source", "expected"),
    [
        (ABSENT["rules"], {"url": CAMERA}, [60]),
        (BLIND["rules"], {"url": CAMERA}, [20]),
        (ABSENT["rules"] | {"blind": {"when": "blind", "off": True}}, {"url": CAMERA}, []),
        ({"blind": ABSENT["rules"]["missing"]}, {"url": CAMERA}, [60]),
        (ABSENT["rules"], {}, []),
        ({}, {"url": CAMERA}, []),
    ],
)
def test_a_live_source_with_any_rule_is_watched_for_blindness_unless_told_otherwise(rules, source, expected):
    judged = Scenario(1, {"rules": rules}, **source).monitor.judge.rules.values()
    assert [rule.seconds for rule in judged if rule.when == "blind"] == expected


@pytest.mark.parametrize(("after", "expected"), [(None, []), (Rule(when="blind", seconds=5), [5])])
def test_the_default_rule_can_be_changed_or_removed_in_the_viewer(after, expected):
    scenario = Scenario(1, ABSENT, url=CAMERA)
    before = NamedRule(name="blind", rule=Rule(when="blind", seconds=60))
    scenario.change(drawn=with_rule(scenario.setup, before, after and NamedRule(name="blind", rule=after)))
    assert [rule.seconds for rule in scenario.monitor.judge.rules.values() if rule.when == "blind"] == expected


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"when": "blind", "object": "van"}, "leave `object` and `zone` out"),
        ({"when": "absent"}, "name the `object`"),
        ({"when": "absent", "object": "van", "off": True}, "`off` goes only with"),
    ],
)
def test_keys_of_another_kind_are_refused(keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Rule(**keys)


@pytest.mark.skipif(not DAYS.is_dir(), reason="needs the suites")
@pytest.mark.parametrize("camera", ["site", "lake"])
def test_no_real_night_is_blindness(camera):
    watched, causes = sight.Sight(), []
    for path in sorted((DAYS / camera / "frames").iterdir()):
        watched.take(Glance(cv2.imread(str(path))).thumbnail, 3600)
        causes.append(watched.cause)
    assert len(causes) > 100 and not any(causes)
