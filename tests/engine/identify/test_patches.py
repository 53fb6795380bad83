"""The maps, the patch kernel and the evidence kernels, against plain NumPy and SciPy."""

import cv2
import numpy as np
import pytest
from scipy import stats

from keepsight.engine import KeepsightError
from keepsight.engine.identify.maps import CELLS, SIDE, Maps, map_crop, mirror_edges, standard_crop
from keepsight.engine.identify.pairwise.evidence import Gammas, fit_gammas, fit_logistic, predictors
from keepsight.engine.identify.pairwise.hyper_features import BASE_FEATURES, CHOSEN, choose_hyper_features
from keepsight.engine.identify.pairwise.patches import PATCHES, Search, patch_distances, rank_patches
from keepsight.engine.identify.pairwise.whitening import fit_whitening
from support.lookalikes import crop

FLOOR = 0.01  # added to every distance


def random_maps(seed):
    random = np.random.default_rng(seed)
    return Maps(*(random.normal(size=(CELLS, CELLS, depth)).astype(np.float32) for depth in (8, 3)))


def reference_distances(left, right, patch, reach):
    top, start, side = patch

    def block(planes, row, column):
        return planes[row : row + side, column : column + side]

    correlation, row, column = max(
        (np.corrcoef(block(left.edges, top, start).ravel(), block(right.edges, row, column).ravel())[0, 1], row, column)
        for row in range(max(top - reach, 0), min(top + reach, CELLS - side) + 1)
        for column in range(max(start - reach, 0), min(start + reach, CELLS - side) + 1)
    )
    colours = block(left.colours, top, start) - block(right.colours, row, column)
    return 1 - correlation + FLOOR, np.sqrt((colours**2).sum(axis=2).mean()) + FLOOR


@pytest.mark.parametrize("reach", [0, 2, 6])
def test_the_patch_kernel_equals_its_reference(reach):
    left, right, patches = random_maps(1), random_maps(2), np.ascontiguousarray(PATCHES[::6])
    expected = [reference_distances(left, right, patch, reach) for patch in patches]
    assert patch_distances(left, right, patches, Search(reach, False)) == pytest.approx(np.array(expected), abs=1e-4)


def test_a_mirror_image_matches_only_when_it_is_sought():
    image = standard_crop(crop(1, 0))
    left, right = map_crop(image), map_crop(cv2.flip(image, 1))
    assert mirror_edges(left.edges) == pytest.approx(right.edges, abs=2e-3)
    assert patch_distances(left, right, PATCHES, Search(1, True)).max() < 2 * FLOOR
    assert patch_distances(left, right, PATCHES, Search(1, False)).mean() > 10 * FLOOR


def test_a_blank_crop_matches_nothing():
    blank = map_crop(np.full((SIDE, SIDE, 3), 90, np.uint8))
    assert patch_distances(blank, blank, PATCHES, Search(2, False))[:, 0] == pytest.approx(1 + FLOOR)


@pytest.mark.parametrize("shape", [(1, 1), (30, 200, 1), (300, 20, 3), (64, 64, 4)])
def test_any_crop_becomes_a_standard_one(shape):
    assert np.array_equal(standard_crop(np.full(shape, 7, np.uint8)), np.full((SIDE, SIDE, 3), 7))


@pytest.mark.parametrize(
    "image", [None, np.zeros((0, 5, 3), np.uint8), np.zeros((5, 5)), np.zeros((5, 5, 2), np.uint8)]
)
def test_what_is_no_crop_is_refused(image):
    with pytest.raises(KeepsightError, match="crop"):
        standard_crop(image)


def test_ranking_takes_each_patch_once_and_passes_over_a_near_copy():
    information = np.zeros(len(PATCHES))
    information[[-1, -2, 0]] = 1.0, 0.95, 0.9  # the last two overlap; the first lies in the far corner
    ranked = rank_patches(information, len(PATCHES))
    assert ranked[:3].tolist() == [len(PATCHES) - 1, 0, len(PATCHES) - 2]
    assert sorted(ranked) == list(range(len(PATCHES)))


def gammas_of(different, same):
    """Models with no hyper-features, and the same (mean, shape) for both cues; and SciPy's distributions."""
    logs = np.log([different, same]).T[:, :, None, None].repeat(2, axis=2)
    return Gammas(*logs), [stats.gamma(shape, scale=mean / shape) for mean, shape in (different, same)]


@pytest.mark.parametrize("same", [(0.3, 4), (0.55, 30), (0.6, 20), (0.05, 2)])
def test_mutual_information_is_equation_9(same):
    gammas, densities = gammas_of((0.6, 20), same)
    values, step = np.linspace(1e-5, 3, 60_000, retstep=True)
    mixed = np.mean([density.pdf(values) for density in densities], axis=0)
    expected = -np.sum(mixed * np.log(mixed)) * step - np.mean([density.entropy() for density in densities])
    assert gammas.information(np.ones((1, 1))) / 2 == pytest.approx([expected], abs=0.02)


def test_generative_evidence_is_the_ratio_of_the_gammas():
    gammas, (different, same) = gammas_of((0.6, 20), (0.3, 4))
    distances = np.array([[0.2, 0.4], [0.5, 0.7]], np.float32)
    expected = (same.logpdf(distances) - different.logpdf(distances)).sum(axis=1)
    assert gammas.log_ratios(distances, np.ones((2, 1))) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("same", [(0.3, 4), (0.3, 60)])
def test_a_closer_match_is_never_worse_evidence(same):
    gammas, _ = gammas_of((0.6, 20), same)
    distances = np.linspace(0.01, 2, 200, dtype=np.float32)[:, None].repeat(2, axis=1)
    assert np.diff(gammas.log_ratios(distances, np.ones((200, 1)))).max() <= 1e-9


@pytest.fixture(scope="module")
def patches():
    """Made-up patches, whose distance tells more, the larger the product of their first two base features."""
    random = np.random.default_rng(0)
    base = random.uniform(-1.7, 1.7, (6000, len(BASE_FEATURES))).astype(np.float32)
    same = random.random(len(base)) < 0.3
    means = np.where(same, np.exp(-1.3 - 0.25 * base[:, 0] * base[:, 1]), 0.6)
    return base, random.gamma(9, means[:, None].repeat(2, axis=1) / 9).astype(np.float32), same


def test_lars_finds_the_monomial_that_matters(patches):
    monomials = choose_hyper_features(*patches).monomials.tolist()
    assert [0, 1, 2] in monomials[:4]
    assert len(monomials) == CHOSEN


def test_both_models_learn_where_a_match_counts(patches):
    base, distances, same = patches
    features = choose_hyper_features(*patches)
    gammas = fit_gammas(distances, features.expand(base), same)
    logistic = fit_logistic(distances, features.expand(base), same)
    telling_then_not = features.expand(np.array([[1, 1, 0, 0, 0, 0, 0, 0], [1, -1, 0, 0, 0, 0, 0, 0]], np.float32))
    means, shapes = gammas.at(telling_then_not)
    assert means[:, :, 0] == pytest.approx(np.array([[0.6, np.exp(-1.55)], [0.6, np.exp(-1.05)]]), rel=0.1)
    assert shapes == pytest.approx(9, rel=0.35)
    assert np.diff(gammas.information(telling_then_not)) < 0
    middling = np.full((2, 2), 0.42, np.float32)
    assert np.diff(predictors(middling, telling_then_not) @ logistic) > 1


def test_whitening_removes_what_varies_within_a_pair_and_keeps_the_rest():
    random = np.random.default_rng(0)
    light = np.ones((CELLS, CELLS, 8), np.float32)
    objects = random.normal(size=(40, 1, CELLS, CELLS, 8))
    shots = objects + random.normal(size=(40, 2, 1, 1, 1)) * light + random.normal(0, 0.05, (40, 2, CELLS, CELLS, 8))
    edges = shots.reshape(80, CELLS, CELLS, 8).astype(np.float32)
    whitened = fit_whitening(edges[:60], np.arange(60).reshape(-1, 2)).apply(edges[60:])
    assert np.std(whitened[::2] - whitened[1::2]) < 0.1
    assert np.std(whitened[2:] - whitened[:-2]) > 1.3
