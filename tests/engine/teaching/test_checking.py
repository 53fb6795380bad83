"""Teaching searches the pictures that it was shown, and names the likely cause of a miss."""

import numpy as np
import pytest

from keepsight.engine import Model, View
from keepsight.engine.teaching.checking import MOST_CHECKED, Check
from support import turning

CAN = turning.can(0)
LARGE = np.pad(CAN, ((0, 0), (0, 4800), (0, 0)))
TILES = np.tile(CAN[100:124, 150:174], (10, 13, 1))


@pytest.fixture(scope="module")
def model(demo_model):
    return Model.load(demo_model)


def test_a_box_that_is_found_gives_no_warning(model, caplog):
    model.add([View(CAN, "can", turning.BOX)])
    assert not caplog.messages


def test_a_box_that_is_not_found_is_logged_with_its_number(model, caplog):
    model.add([View(CAN, "can", turning.BOX), View(CAN, "dot", (20, 20, 16, 16))])
    (message,) = caplog.messages
    assert message.startswith(f"dot is not found in the picture of view {len(model.views) + 2}: at 16 pixels")


@pytest.mark.parametrize(
    ("image", "box", "cause"),
    [
        (LARGE, turning.BOX, "shrunk to 1280"),
        (CAN, (150, 20, 12, 200), "too thin"),
        (CAN // 12, turning.BOX, "too dark"),
        (np.full_like(CAN, 150), turning.BOX, "too plain"),
        (CAN, (2, 2, 316, 236), "too large"),
        (CAN, (0, 60, 70, 120), "cuts it off"),
        (TILES, (96, 96, 72, 72), "repeats"),
        (CAN, turning.BOX, "too little sets it apart"),
    ],
)
def test_the_causes_are_told_apart(model, image, box, cause):
    check = Check(len(model.views))
    material = model._material.extended(check.watching([View(image, "thing", box, np.ones(image.shape[:2]))]), ())
    (message,) = check.misses(material, model._compiled)  # which was never taught it
    assert cause in message


def test_a_second_name_for_one_object_is_said_to_be_that(model):
    (message,) = model.add([View(CAN, "can", turning.BOX), View(CAN, "tin", turning.BOX)])._misses
    assert "is taken for" in message


def test_only_a_few_views_are_searched_and_each_object_comes_first(model):
    views = [View(CAN, label, turning.BOX, np.ones(CAN.shape[:2])) for label in ["can"] * 10 + ["tin"]]
    check = Check(len(model.views))
    misses = check.misses(model._material.extended(check.watching(views), ()), model._compiled)
    assert len(misses) == MOST_CHECKED and misses[-1].startswith("tin")
