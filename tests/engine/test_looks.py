"""Looks, against plain NumPy where there is a formula, and the odds that they give."""

import cv2
import numpy as np
import pytest

from keepsight.engine.boxes import iou, shifted
from keepsight.engine.looks.comparing import CLEAR, Comparison
from keepsight.engine.looks.look import Picture, directions, sample
from support.places import GONE, THERE, TRUTH, dimmed, infrared

LOOK = Picture.of(THERE).look(TRUTH.box)


@pytest.mark.parametrize("factor", [1, 2, 4])
def test_a_window_is_the_mean_of_its_pixels(factor):
    window = (
        THERE[200 : 200 + 24 * factor, 260 : 260 + 32 * factor].reshape(24, factor, 32, factor, 3).mean(axis=(1, 3))
    )
    assert np.abs(sample(THERE, (260, 200, 32 * factor, 24 * factor), (32, 24)) - window).max() <= 1.5


def test_directions_are_the_slopes_of_log_brightness_scaled_by_those_nearby():
    grey = cv2.cvtColor(LOOK.pixels, cv2.COLOR_BGR2GRAY).astype(float)
    windows = np.lib.stride_tricks.sliding_window_view
    sobel = np.outer([1, 2, 1], [-1, 0, 1]) / 8
    slopes = (windows(np.pad(np.log(grey + 8), 1, "reflect"), (3, 3)) * (sobel + 1j * sobel.T)).sum(axis=(2, 3))
    scale = windows(np.pad(abs(slopes), 4, "reflect"), (9, 9)).mean(axis=(2, 3)) + 0.5 / (grey + 8) + 0.002
    plain, doubled = (maps[..., 0] + 1j * maps[..., 1] for maps in directions(LOOK.pixels))
    assert plain == pytest.approx(slopes / scale, abs=1e-3)
    assert doubled == pytest.approx(abs(slopes) / scale * np.exp(2j * np.angle(slopes)), abs=1e-3)


@pytest.mark.parametrize("light", [np.copy, dimmed, infrared])
def test_the_same_thing_is_told_from_its_empty_place_in_any_light(light):
    same, other = (Comparison(LOOK, Picture.of(light(image)).look(TRUTH.box)).odds for image in (THERE, GONE))
    assert same > CLEAR and other < -CLEAR


def test_a_look_is_found_and_aligned_nearby():
    picture = Picture.of(THERE)
    assert iou(picture.find(LOOK, shifted(TRUTH.box, 40 - 30j)), TRUTH.box) > 0.85
    assert iou(Picture.of(infrared(THERE)).align(LOOK, shifted(TRUTH.box, 6 + 8j)), TRUTH.box) > 0.95
