"""The kernels and fits of teaching, against NumPy."""

import itertools

import numpy as np
import pytest

from keepsight.engine.linking import fill_tree
from keepsight.engine.teaching.classifying.mining import best_in_tiles
from keepsight.engine.teaching.discriminant import filtered, precision, spectrum
from keepsight.engine.teaching.fitting.distance import fit_distance
from keepsight.engine.teaching.imagery.sprites import sprite_of
from keepsight.engine.teaching.imagery.variants import Lighting, Painter
from keepsight.engine.teaching.material import crop_of
from keepsight.engine.teaching.proposing import index
from keepsight.engine.teaching.proposing.parts import all_distances
from keepsight.engine.teaching.scenes import pyramid_of
from keepsight.engine.teaching.settings import TeachingSettings
from keepsight.tools.demo import scene
from support import reference

PARTS, EACH = 60, 30


@pytest.fixture(scope="module")
def variants():
    random = np.random.default_rng(0)
    return (random.integers(0, 100, (PARTS, 1, 256)) + random.integers(0, 28, (PARTS, EACH, 256))).astype(np.uint8)


def test_the_continuous_distance(variants):
    windows, prototypes = variants[:5, 1].copy(), variants[:, 0].copy()
    weights, found = np.random.default_rng(0).random((PARTS, 8), np.float32), np.zeros((PARTS, 5), np.float32)
    all_distances(windows, prototypes, weights, found)
    expected = [reference.distances(window.astype(int), prototypes, weights) for window in windows]
    np.testing.assert_allclose(found.T, expected, rtol=1e-5)


def test_the_fit_recovers_the_weights_that_made_the_pairs():
    random = np.random.default_rng(0)
    elementary = random.random((20_000, 3))
    different = random.logistic(size=len(elementary)) < elementary @ (6, 2, 0) - 4
    fitted = fit_distance(elementary, different, prior=1e-5)
    assert (*fitted.weights, fitted.offset) == pytest.approx((6, 2, 0, -4), abs=0.3)


def test_clustering(variants):
    windows, sample = variants.reshape(-1, 256), np.arange(0, PARTS * EACH, 7)
    points = windows[sample].reshape(-1, 4, 8, 8)[:, :, 2]
    expected = points[:8].swapaxes(0, 1).copy()
    for _ in range(2):
        branches = np.array([reference.branch(window, 2, expected) for window in windows[sample]])
        for branch in set(branches):
            expected[:, branch] = points[branches == branch].mean(axis=0)
    np.testing.assert_array_equal(index.cluster(windows, sample, 2), expected)


def test_leaves_list_the_parts_that_reach_them_most(variants):
    nodes = index.grow_nodes(np.concatenate([variants, variants[::-1] // 2]), np.ones(8, bool), TeachingSettings())
    small, worth = np.arange(PARTS // 6) % 2 == 0, np.arange(PARTS // 6, dtype=np.int32) % 3 + 1
    leaves = index.leaves_of(variants, nodes)
    assert leaves[7].tolist() == [leaf for window in variants[7] for leaf in reference.leaves(window, nodes)]
    tree, votes = fill_tree(nodes, leaves, small, worth), np.zeros((nodes.below.size, PARTS), int)
    for part, each in enumerate(variants):
        for window in each:
            votes[reference.leaves(window, tree), part] += 1
    cut = ((tree.below < 0) & (nodes.below >= 0)).ravel()
    assert votes[cut].any() and votes[cut].sum(axis=1).max() < 96 and (tree.below >= 0).any()
    for which, (leaf, own) in itertools.product(range(2), enumerate(votes)):
        own = own * np.repeat(worth * ~(small & bool(which)), 6)
        expected = [part for part in np.argsort(-own, kind="stable")[:8] if own[part]]
        assert tree.lists[which].reshape(-1, 8)[leaf, : tree.counts[which].ravel()[leaf]].tolist() == expected


def test_the_best_place_of_each_tile(linked):
    pyramid, poses, filters = pyramid_of(scene.image_at(0)[60:200, 40:150]), linked.poses, linked.colour.pose_filters
    maps = pyramid.maps()
    tiles = [(level, *at) for level, cells in enumerate(maps) for at in np.ndindex(*np.array(cells.shape[:2]) // 6)]
    proposals, scores = np.zeros((len(tiles), 4), np.int64), np.zeros(len(tiles), np.float32)
    best_in_tiles(pyramid.cells, poses, filters, 2, proposals, scores)
    for number, (level, down, across) in enumerate(tiles):
        tried = itertools.product(
            (2 * number, 2 * number + 1), 6 * down + np.arange(0, 6, 2), 6 * across + np.arange(0, 6, 2)
        )
        best = max((reference.pose_score(maps[level], poses, filters, *at), at[0], level, *at[1:]) for at in tried)
        assert (scores[number], *proposals[number]) == pytest.approx(best, abs=1e-4)


def test_filtering_by_frequency_divides_by_the_covariance():
    random = np.random.default_rng(0)
    grids = np.cumsum(random.normal(0, 30, (400, 3, 4, 2)), axis=2).astype(np.float32) @ np.float32([[1, 1], [0, 1]])
    solved = filtered(grids, precision(spectrum(grids), np.ones(2, bool), ridge=0))
    assert (solved * grids).sum(axis=(1, 2, 3)).mean() == pytest.approx(3 * 4 * 2, rel=0.01)


def test_painting():
    random, sprite = np.random.default_rng(1), sprite_of(crop_of(scene.teaching_views()[0]))
    backdrops = random.integers(0, 256, (2, 128, 128, 4), np.uint8)
    painter, frame = Painter(backdrops, Lighting(blur=0), random), np.array([[40, 5, 30], [-5, 50, 32.0]])
    appearances = painter.appearances(1, random)
    (number, top, left), (ambient, light), effects = (
        appearances.backdrops[0],
        appearances.gains[0, :, :3],
        appearances.effects[0],
    )
    rows, columns = np.indices((64, 60))
    u, v = np.tensordot(np.linalg.inv(frame[:, :2]), [columns + 0.5 - frame[0, 2], rows + 0.5 - frame[1, 2]], 1)
    front = reference.sample(sprite.copies[0], *np.tensordot(sprite.maps[0], [u, v, np.ones_like(u)], 1))
    grey = (front[..., :3] @ reference.LUMA)[..., None]
    lit = (
        (grey + (front[..., :3] - grey) * effects[0])
        * light
        * np.maximum(1 + effects[2] * u + effects[3] * v, 0)[..., None]
    )
    behind = backdrops[number, (top + rows) % 128, (left + columns) % 128, :3] * ambient
    colour = np.minimum(behind * (1 - front[..., 3:] / 255) + lit, 255)
    noise = painter._noise[(rows * 60 + columns + top * 128 + left) % len(painter._noise), None] * effects[4]
    expected = np.clip(colour + colour * (255 - colour) * effects[1] / 255 + noise, 0, 255)
    np.testing.assert_allclose(painter.paint(sprite, frame[None], appearances, (64, 60))[0], expected, atol=1.1)
