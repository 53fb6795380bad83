"""The second look: compare a hypothesis with its whole view, and move it to where it matches best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._byte_lanes import products
from .._kernel import bare_kernel, inlined
from .._lanes import load, total
from .layout import DESCRIPTOR_BYTES, GRID, MOVES, Levels, Templates
from .patches import PatchSpace, describe_frame, patch_space

_WEAKEST = 0.3  # a move is divided by the match, but by no less than this, so that clutter does not leap about
_LONGEST_MOVE = 0.12  # of the object's side, in one step
_FIRST = 2  # weight of the priors in the first round, when they are all that is known
_NEAR = 0.4  # of its size, within which another's centre is on the same object
_SAME_OBJECT = 0.06  # merit lost for each better hypothesis on the same object
_SAME_LABEL = 0.02  # and for each of the same label elsewhere
_HOPELESS = 0.1  # match below which a hypothesis is not moved


class Looks(NamedTuple):
    """Hypotheses during the second look."""

    frames: np.ndarray  # (n, 2, 3) the best so far
    matches: np.ndarray  # (n,) there; minus infinity before the first look
    trials: np.ndarray  # (n, 2, 3) where to look next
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
    looks: Looks,
) -> None:
    """Try the next frame of each `chosen` hypothesis. If it matches better, keep it and work out the one after.

    A match is 0 for average clutter and 1 for the view itself. A step is one of Lucas and Kanade's, taken on
    descriptors: the template's further rows read off the affine map from where the view would be to where it is.
    """
    for number in chosen:
        view, frame, trial = views[number], looks.frames[number], looks.trials[number]
        describe_frame(pictures, trial, space, descriptor)
        match = _measure(descriptor, templates, view, 0)
        looks.moving[number] = match > max(looks.matches[number], _HOPELESS)
        if match <= looks.matches[number]:
            continue
        looks.matches[number] = match
        for axis in range(2):
            frame[axis, 0], frame[axis, 1], frame[axis, 2] = trial[axis, 0], trial[axis, 1], trial[axis, 2]
        for column in range(3):
            across = _move(descriptor, templates, view, column, match)
            down = _move(descriptor, templates, view, 3 + column, match)
            for axis in range(2):
                trial[axis, column] += frame[axis, 0] * across + frame[axis, 1] * down


def diverse(merits: np.ndarray, frames: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the hypotheses' numbers, the best first, once each has paid for the better ones that crowd it."""
    order = np.argsort(-merits, kind="stable")
    costs = np.zeros(len(order), np.float32)
    crowding(frames, labels, order, costs)
    return np.argsort(costs - merits, kind="stable")


@bare_kernel
def crowding(frames: np.ndarray, labels: np.ndarray, order: np.ndarray, costs: np.ndarray) -> None:
    """Add up what each hypothesis pays for those of its label that come before it in `order`."""
    for rank, number in enumerate(order):
        frame = frames[number]
        area = abs(frame[0, 0] * frame[1, 1] - frame[0, 1] * frame[1, 0])
        for better in order[:rank]:
            if labels[better] == labels[number]:
                gap = (frames[better, 0, 2] - frame[0, 2]) ** 2 + (frames[better, 1, 2] - frame[1, 2]) ** 2
                costs[number] += _SAME_OBJECT if gap < _NEAR**2 * area else _SAME_LABEL


def align(
    pictures: Levels,
    templates: Templates,
    views: np.ndarray,
    frames: np.ndarray,
    priors: np.ndarray,
    labels: np.ndarray,
    budgets: Sequence[int],
) -> Looks:
    """Move each of `frames` (n, 2, 3) while its match improves.

    There is a round for each budget, in which that many hypotheses take part: the best by match plus prior, but
    not too many on one object.
    """
    looks = Looks(frames.copy(), np.full(len(views), -np.inf, np.float32), frames.copy(), np.ones(len(views), bool))
    space, descriptor, merits = patch_space(GRID), np.empty(DESCRIPTOR_BYTES, np.uint8), _FIRST * priors
    for budget in budgets:
        best = diverse(merits, looks.frames, labels)[:budget]
        step(pictures, templates, views, best[looks.moving[best]], space, descriptor, looks)
        merits = looks.matches + priors
    return looks
