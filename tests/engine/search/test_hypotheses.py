"""The kernels that propose, rank and align hypotheses, against NumPy."""

import numpy as np
import pytest

from keepsight.engine.boxes import iou
from keepsight.engine.search import alignment, hypotheses, scoring
from keepsight.engine.search.layout import Effort
from keepsight.engine.search.patches import describe_warps
from keepsight.engine.search.places import best_places, best_poses, distinct_places
from keepsight.engine.search.pyramid import Pyramid
from keepsight.tools.demo import scene
from support import reference


@pytest.fixture(scope="module")
def pyramid():
    image = scene.image_at(0)[50:220, 40:200]
    image[:40] = 200
    pyramid = Pyramid(*image.shape[:2], 1)
    pyramid.resize(image)
    pyramid.describe()
    return pyramid


def propose(pyramid, linked, effort, tree=None):
    proposals, scores = np.zeros((9000, 4), np.int64), np.zeros(9000, np.float32)
    stage = tree or linked.colour.tree, linked.colour.parts, linked.colour.pose_filters
    scratch = hypotheses.search_scratch(linked.poses, effort)
    count = hypotheses.propose(pyramid.cells, linked.poses, *stage, effort, scratch, proposals, scores)
    return proposals[:count], scores[:count]


@pytest.mark.parametrize(
    "effort", [Effort(), Effort(exact=True), Effort(nearest=3, listed=8, verifying=2, thorough_from=1)]
)
def test_proposals(pyramid, linked, effort):
    proposals, scores = propose(pyramid, linked, effort)
    expected = reference.proposals(pyramid.maps(), linked.poses, linked.colour, effort)
    assert len(expected) > 3
    assert dict(zip(map(tuple, proposals), scores, strict=True)) == pytest.approx(expected, abs=1e-4)


def test_a_tree_with_a_loop_cannot_hang_the_search(pyramid, linked):
    tree = linked.colour.tree
    looped = tree._replace(
        beside=np.zeros_like(tree.beside), below=np.zeros_like(tree.below), counts=tree.counts * 0 + 8
    )
    proposals, _ = propose(pyramid, linked, Effort(), looped)
    assert (proposals[:, 0] < len(linked.poses.views)).all()


def test_distinct_places(pyramid, linked):
    proposals, _ = propose(pyramid, linked, Effort(exact=True, gate=0.1, verified=0.0))
    kept, ranks = np.zeros((2, len(proposals)), np.int64)
    count = distinct_places(pyramid.cells, linked.poses, proposals, kept, ranks)
    sides = linked.poses.extents[proposals[:, 0]] / pyramid.cells.scales[proposals[:, 1]]
    boxes = np.hstack([hypotheses.warps_of(pyramid.cells, linked.poses, proposals)[:, :, 2] - sides / 2, sides])
    labels, expected = linked.poses.labels[proposals[:, 0]], {}
    for number, box in enumerate(boxes):
        kin = [other for other in expected if labels[other] == labels[number]]
        if all(iou(box, boxes[other]) < 0.4 for other in kin):
            expected[number] = len(kin)
    assert 1 < count < len(proposals) and dict(zip(kept[:count], ranks[:count], strict=True)) == expected


def test_reconsidering_finds_the_best_pose_of_the_label(pyramid, linked):
    poses, pose_filters, maps, scales = linked.poses, linked.colour.pose_filters, pyramid.maps(), pyramid.cells.scales
    effort = Effort(size_prior=0.0, places=1, poses=1)
    places, _ = best_places(pyramid.cells, poses, effort, *propose(pyramid, linked, effort))
    (best,), (score,) = best_poses(pyramid.cells, poses, pose_filters, effort, places)
    (pose, level, row, column), tried = places[0], []
    for other in range(max(level - 1, 0), min(level + 2, len(maps))):
        x, y = ((np.array([column, row]) + 0.5) / scales[level] * scales[other]).astype(int)
        ratios = poses.extents / poses.extents[pose] * scales[level, 0] / scales[other, 0]
        alike = (np.abs(np.log(ratios)) < np.log(1.45)).all(axis=1) & (~poses.small | (other == 0))
        for rival in np.flatnonzero(alike & (poses.labels == poses.labels[pose])):
            tried.append((reference.pose_score(maps[other], poses, pose_filters, rival, y, x), rival, other, y, x))
    expected = max(
        (
            reference.pose_score(maps[other], poses, pose_filters, rival, y + down, x + across),
            rival,
            other,
            y + down,
            x + across,
        )
        for _, rival, other, y, x in sorted(tried)[-5:]
        for down in (-1, 0, 1)
        for across in (-1, 0, 1)
    )
    assert (score, *best) == pytest.approx(expected, abs=1e-4)


def test_a_step_of_the_alignment_and_where_the_steps_lead(pyramid, model, linked):
    (robot,) = (truth.box for truth in scene.frame_at(0)[1] if truth.label == "robot")
    box = np.subtract(robot, (40, 50, 0, 0))
    views, templates = (
        np.array([[entry.label for entry in model._compiled.entries].index("robot")], np.int32),
        linked.colour.templates,
    )
    warps, prior = scoring.warps_around(box[None] * 1.06 + (4, -8, 0, 0)), np.zeros(1, np.float32)
    looks = alignment.align(pyramid.pictures, templates, views, warps, prior, views, [1])
    descriptor, (gains, offsets) = describe_warps(pyramid.pictures, warps, 8)[0], templates.lines[views[0]].T
    match, *moves = templates.directions[views[0]] @ descriptor.astype(int) * gains + offsets
    move = np.clip(np.reshape(moves, (2, 3)) / max(match, 0.3), -0.12, 0.12)
    assert looks.matches[0] == pytest.approx(match, abs=1e-4)
    np.testing.assert_allclose(looks.trials[0], warps[0] + warps[0, :, :2] @ move, atol=1e-2)

    aligned = alignment.align(pyramid.pictures, templates, views, warps, prior, views, [1] * 5).warps
    before, after = (scoring.boxes_of(linked.views.outlines[views], at, pyramid.shape)[0] for at in (warps, aligned))
    assert iou(before, box) < 0.8 and iou(after, box) > 0.88


def test_crowding():
    random = np.random.default_rng(0)
    warps = scoring.warps_around(random.uniform(20, 90, (40, 4)))
    merits, labels = random.random(40).astype(np.float32), random.integers(3, size=40).astype(np.int32)
    gaps = np.linalg.norm(warps[:, None, :, 2] - warps[:, :, 2], axis=2) / scoring.sizes_of(warps)[:, None]
    prices = np.where(gaps < 0.4, alignment._SAME_OBJECT, alignment._SAME_LABEL)
    costs = (prices * (labels[:, None] == labels) * (merits[:, None] < merits)).sum(axis=1)
    np.testing.assert_array_equal(alignment.diverse(merits, warps, labels), np.argsort(costs - merits))


def test_learned_views_raise_the_effort_less_than_drawn_ones(linked):
    poses = linked.poses._replace(
        **{name: np.tile(getattr(linked.poses, name), 8) for name in ("views", "labels", "kinds")}
    )
    drawn, learned = (Effort().scaled(poses, np.full(len(linked.labels), mark)) for mark in (False, True))
    assert drawn.places > learned.places == Effort().places
