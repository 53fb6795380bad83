"""The alignment: compare a hypothesis with its whole view, and move it to where it matches best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import load, total
from ..kernels.simd_bytes import products
from .layout import DESCRIPTOR_BYTES, GRID, MOVES, Levels, Templates
from .patches import PatchSpace, describe_warp, patch_space

_WEAKEST = 0.3  # a move is divided by the match, but by no less than this, so that clutter does not leap about
_LONGEST_MOVE = 0.12  # of the object's side, in one step
_FIRST = 2  # weight of the priors in the first round, when they are all that is known
_NEAR = 0.4  # of its size, within which another's centre is on the same object
_SAME_OBJECT = 0.06  # merit lost for each better hypothesis on the same object
_SAME_LABEL = 0.02  # and for each of the same label elsewhere
_HOPELESS = 0.1  # match below which a hypothesis is not moved


class Alignments(NamedTuple):
    """Hypotheses during the alignment."""

    warps: np.ndarray  # (n, 2, 3) the best so far
    matches: np.ndarray  # (n,) there; minus infinity before the first step
    trials: np.ndarray  # (n, 2, 3) what to try next
    moving: np.ndarray  # (n,)


@inlined
def _measure(descriptor: np.ndarray, templates: Templates, view: int, row: int) -> np.float32:
    start = (view * (1 + MOVES) + row) * DESCRIPTOR_BYTES
    sums = products(load(descriptor, 0, 64), load(templates.directions, start, 64))
    for at in range(64, DESCRIPTOR_BYTES, 64):
        sums += products(load(descriptor, at, 64), load(templates.directions, start + at, 64))
    return np.float32(total(sums)) * templates.lines[view, row, 0] + templates.lines[view, row, 1]


@inlined
def _move(descriptor: np.ndarray, templates: Templates, view: int, row: int, match: np.float32) -> np.float32:
    move = _measure(descriptor, templates, view, 1 + row) / max(float(match), _WEAKEST)
    return np.float32(min(_LONGEST_MOVE, max(-_LONGEST_MOVE, float(move))))


@bare_kernel
def step(
    pictures: Levels,
    templates: Templates,
    views: np.ndarray,
    chosen: np.ndarray,
    space: PatchSpace,
    descriptor: np.ndarray,
    aligned: Alignments,
) -> None:
    """Try the next warp of each `chosen` hypothesis. If it matches better, keep it and work out the one after.

    A match is 0 for average clutter and 1 for the view itself. A step is one of Lucas and Kanade's, taken on
    descriptors: the template's further rows read off the affine map from where the view would be to where it is.
    """
    for number in chosen:
        view, warp, trial = views[number], aligned.warps[number], aligned.trials[number]
        describe_warp(pictures, trial, space, descriptor)
        match = _measure(descriptor, templates, view, 0)
        aligned.moving[number] = match > max(aligned.matches[number], _HOPELESS)
        if match <= aligned.matches[number]:
            continue
        aligned.matches[number] = match
        for axis in range(2):
            warp[axis, 0], warp[axis, 1], warp[axis, 2] = trial[axis, 0], trial[axis, 1], trial[axis, 2]
        for column in range(3):
            across = _move(descriptor, templates, view, column, match)
            down = _move(descriptor, templates, view, 3 + column, match)
            for axis in range(2):
                trial[axis, column] += warp[axis, 0] * across + warp[axis, 1] * down


def diverse(merits: np.ndarray, warps: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the hypotheses' numbers, the best first, once each has paid for the better ones that crowd it."""
    order = np.argsort(-merits, kind="stable")
    costs = np.zeros(len(order), np.float32)
    crowding(warps, labels, order, costs)
    return np.argsort(costs - merits, kind="stable")


@bare_kernel
def crowding(warps: np.ndarray, labels: np.ndarray, order: np.ndarray, costs: np.ndarray) -> None:
    """Add up what each hypothesis pays for those of its label that come before it in `order`."""
    for rank, number in enumerate(order):
        warp = warps[number]
        area = abs(warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0])
        for better in order[:rank]:
            if labels[better] == labels[number]:
                gap = (warps[better, 0, 2] - warp[0, 2]) ** 2 + (warps[better, 1, 2] - warp[1, 2]) ** 2
                costs[number] += _SAME_OBJECT if gap < _NEAR**2 * area else _SAME_LABEL


def align(
    pictures: Levels,
    templates: Templates,
    views: np.ndarray,
    warps: np.ndarray,
    priors: np.ndarray,
    labels: np.ndarray,
    budgets: Sequence[int],
) -> Alignments:
    """Move each of `warps` (n, 2, 3) while its match improves.

    There is a round for each budget, in which that many hypotheses take part: the best by match plus prior, but
    not too many on one object.
    """
    aligned = Alignments(
        warps.copy(), np.full(len(views), -np.inf, np.float32), warps.copy(), np.ones(len(views), bool)
    )
    space, descriptor, merits = patch_space(GRID), np.empty(DESCRIPTOR_BYTES, np.uint8), _FIRST * priors
    for budget in budgets:
        best = diverse(merits, aligned.warps, labels)[:budget]
        step(pictures, templates, views, best[aligned.moving[best]], space, descriptor, aligned)
        merits = aligned.matches + priors
    return aligned
