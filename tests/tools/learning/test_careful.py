import json

import cv2

from keepsight.engine.boxes import iou
from support import filming, turning
from support.cli import keepsight

TURNED = 95  # degrees: too far for the fast detector


def test_detect_finds_a_side_that_was_not_taught(folder, network):
    cv2.imwrite(str(folder / "turned.png"), turning.can(TURNED))
    cv2.imwrite(str(folder / "wall.png"), turning.WALL)
    arguments = "detect", folder / "can.keepsight", folder / "turned.png", folder / "wall.png"
    assert [record["detections"] for record in keepsight(*arguments).records] == [[], []]
    (found,), nothing = (record["detections"] for record in keepsight(*arguments, "--careful").records)
    assert found["label"] == "can" and iou(found["box"], turning.BOX) > 0.6 and nothing == []


def test_find_does_too(folder, network):
    filming.write_video(folder / "visit.mp4", [turning.WALL] * 25 + [turning.can(TURNED)] * 50)
    done = keepsight(
        "find", folder / "can.keepsight", folder / "visit.mp4", "--careful", "--json", "-o", folder / "out"
    )
    assert done.status == 0, done.err
    assert [json.loads(line)["label"] for line in done.out.splitlines()] == ["can"]
