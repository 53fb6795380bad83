"""Floors just under the accuracy that is reached, on the quick parts of the suites."""

import json
from pathlib import Path

import cv2
import pytest

from keepsight.engine import Detector, View, teach
from keepsight.stream import Tracker
from support.cli import keepsight

SUITES = Path(__file__).parents[2] / "shared" / "suites"


@pytest.mark.skipif(not SUITES.is_dir(), reason="needs the suites")
@pytest.mark.parametrize(("suite", "every", "floor"), [("clips", 15, 0.87), ("drinks", 1, 0.77)])
def test_accuracy_floor(suite, every, floor, tmp_path):
    assert keepsight("teach", SUITES / suite / "teach", "-o", tmp_path / "model").status == 0
    (summary,) = keepsight("evaluate", tmp_path / "model", SUITES / suite, "--every", every, "--json").records
    assert summary["mAP"] >= floor


@pytest.mark.skipif(not SUITES.is_dir(), reason="needs the suites")
def test_an_office_is_there_through_its_last_two_nights_and_then_gone():
    camera = SUITES / "days" / "site"
    truth = json.loads((camera / "truth.json").read_text())
    stills = truth["frames"][58:92]
    rules = {"gone": {"when": "absent", "object": "office", "seconds": 5}}
    tracker = Tracker(Detector(teach([View(camera / stills[0]["file"], "office", truth["box"])])), rules=rules)
    told = []
    for number, still in enumerate(stills):
        image = cv2.imread(str(camera / still["file"]))
        events = [event for second in range(12) for event in tracker.update(image, 12 * number + second).events]
        told += [(event.type, number) for event in events if event.type != "update"]
    taken = [still["state"] for still in stills].index("absent")
    assert told == [("online", 0), ("new", 0), ("end", taken), ("alert", taken)]
