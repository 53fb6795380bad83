"""The kernels that describe pictures, against NumPy."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.engine.search.classification import classify, whitened
from keepsight.engine.search.colours import Colours, compare_colours
from keepsight.engine.search.histograms import cell_histograms
from keepsight.engine.search.patches import describe_warp, describe_warps, patch_space
from keepsight.engine.search.pyramid import Pyramid
from keepsight.engine.search.scoring import warps_around
from keepsight.tools.demo import scene
from support import reference

ROUNDING = 1.1  # bytes are rounded down, from single precision


def pyramid_of(image):
    pyramid = Pyramid(*image.shape[:2], 1)
    pyramid.resize(image)
    pyramid.describe()
    return pyramid


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 9), st.integers(2, 14), st.sampled_from([1, 3, 9]), st.integers(0, 99))
def test_cell_histograms(rows, columns, blur, seed):
    noise = np.random.default_rng(seed).integers(0, 256, (4 * rows, 4 * columns, 3), np.uint8)
    picture = cv2.blur(noise, (blur, blur))
    np.testing.assert_allclose(cell_histograms(picture), reference.cells(picture), atol=ROUNDING)


@pytest.mark.parametrize("grey", [0, 255])
def test_cell_histograms_of_a_blank_picture(grey):
    picture = np.full((16, 20, 3), grey, np.uint8)
    np.testing.assert_allclose(cell_histograms(picture), reference.cells(picture), atol=ROUNDING)


@pytest.mark.parametrize("grid", [8, 12])
@pytest.mark.parametrize(
    "frame", [[[26, 6, 110], [-5, 36, 130]], [[-20, 0, 3], [0, 40, 475]], [[9, 0, -99], [0, 9, 9]]]
)
def test_a_patch_is_warped_and_described(grid, frame):
    image, frame = scene.image_at(0), np.float32(frame)
    space, descriptor, side = patch_space(grid), np.zeros(32 * grid**2, np.uint8), 4 * grid + 4
    describe_warp(pyramid_of(image).pictures, frame, space, descriptor)
    patch = space.patch[: 3 * side**2].reshape(side, side, 3)
    np.testing.assert_allclose(patch, reference.warp(image, frame, grid), atol=3)
    aspect = np.divide(*np.linalg.norm(frame[:, :2], axis=0))
    np.testing.assert_allclose(descriptor, reference.patch_descriptor(patch, aspect), atol=ROUNDING)


@pytest.mark.parametrize("grey", [False, True])
def test_the_classification(linked, grey):
    warps = np.float32([[[70, 0, 110], [0, 100, 130]], [[90, 9, 300], [0, 60, 270]]])
    descriptors = describe_warps(pyramid_of(scene.image_at(0)).pictures, warps, 12)
    rows, classifiers = whitened(descriptors, linked.whitening, grey), linked.colour.classifiers
    expected = np.array([reference.whitened(descriptor, linked.whitening, grey) for descriptor in descriptors])
    np.testing.assert_allclose(rows, expected, atol=1e-5)
    views = np.array([3, 1])
    directions = classifiers.directions[views] * classifiers.lines[views, :1]
    matches = [reference.matches(*pair) for pair in zip(expected, directions, strict=True)]
    np.testing.assert_allclose(np.transpose(classify(rows, classifiers, views)), matches, atol=1e-4)


def test_the_colour_check(linked):
    image, swatches = scene.image_at(0), linked.views.swatches[[3, 1, 7]]
    warps = np.float32([[[18, 0, 110], [0, 18, 130]], [[16, 9, 270], [0, 20, 240]], [[-12, 0, 2], [0, 20, 478]]])
    found = np.transpose(compare_colours(pyramid_of(image).pictures, warps, swatches))
    expected = [
        reference.colours(reference.warp(image, *pair), swatch)
        for *pair, swatch in zip(warps, [5] * 3, swatches, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_half_an_object_spills_its_colours_and_another_object_does_not_share_them(model, linked):
    image, truths = scene.frame_at(0)
    boxes = {truth.label: truth.box for truth in truths}
    warps = warps_around(np.array([boxes["juice"], np.multiply(boxes["juice"], (1, 1, 1, 0.5)), boxes["cassette"]]))
    swatches = linked.views.swatches[[[entry.label for entry in model._compiled.entries].index("juice")] * 3]
    whole, half, other = (
        Colours(*row) for row in np.transpose(compare_colours(pyramid_of(image).pictures, warps, swatches))
    )
    assert whole.shared > 0.9 and whole.pattern > 0.7
    assert half.spilled > whole.spilled + 0.2 and half.pattern < 0.5
    assert other.shared < whole.shared - 0.2


def test_a_tinted_noisy_night_picture_counts_as_grey_but_one_coloured_object_does_not():
    day = scene.image_at(0)
    noise = np.random.default_rng(0).normal(0, 5, day.shape)
    night = np.clip(day.mean(axis=2, keepdims=True) * (0.7, 0.5, 0.65) + noise, 0, 255).astype(np.uint8)
    assert pyramid_of(night).is_grey() and not pyramid_of(day).is_grey()
    night[100:140, 100:140] = 30, 160, 40
    assert not pyramid_of(night).is_grey()
