"""The second look: compare a hypothesis with its whole view, and move it to where it matches best."""

import numpy as np

from .._byte_lanes import products
from .._kernel import bare_kernel, inlined
from .._lanes import load, total
from .layout import DESCRIPTOR_BYTES, MOVES, Levels, Templates
from .patches import PatchSpace, describe_frame

_WEAKEST = 0.3  # a move is divided by the match, but by no less than this, so that clutter does not leap about
_LONGEST_MOVE = 0.12  # of the object's side, in one step
_HOPELESS = 0.1  # match below which a hypothesis is not moved


@inlined
def _measure(descriptor: np.ndarray, templates: Templates, view: int, row: int) -> np.float32:
    start = (view * (1 + MOVES) + row) * DESCRIPTOR_BYTES
    sums = products(load(descriptor, 0, 64), load(templates.directions, start, 64))
    for at in range(64, DESCRIPTOR_BYTES, 64):
        sums += products(load(descriptor, at, 64), load(templates.directions, start + at, 64))
    return np.float32(total(sums)) * templates.lines[view, row, 0] + templates.lines[view, row, 1]


@inlined
def _move(descriptor: np.ndarray, templates: Templates, view: int, row: int, match: np.float32) -> np.float32:
    move = _measure(descriptor, templates, view, 1 + row) / max(match, _WEAKEST)
    return np.float32(min(_LONGEST_MOVE, max(-_LONGEST_MOVE, move)))


@bare_kernel
def align(
    pictures: Levels,
    templates: Templates,
    views: np.ndarray,
    steps: int,
    space: PatchSpace,
    frames: np.ndarray,
    descriptors: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Move each of `frames` (n + 1, 2, 3) while its match improves; keep its descriptor and match.

    A match is 0 for average clutter and 1 for the view itself. A step is one of Lucas and Kanade's, taken on
    descriptors: the template's further rows read off the affine map from where the view would be to where it is.
    The last frame and the last descriptor are room to work in.
    """
    trial, descriptor = frames[-1], descriptors[-1]
    for number in range(len(views)):
        view, frame = views[number], frames[number]
        for axis in range(2):
            trial[axis, 0], trial[axis, 1], trial[axis, 2] = frame[axis, 0], frame[axis, 1], frame[axis, 2]
        for step in range(steps + 1):
            describe_frame(pictures, trial, space, descriptor)
            match = _measure(descriptor, templates, view, 0)
            if step and match <= matches[number]:
                break
            matches[number] = match
            for at in range(DESCRIPTOR_BYTES):
                descriptors[number, at] = descriptor[at]
            for axis in range(2):
                frame[axis, 0], frame[axis, 1], frame[axis, 2] = trial[axis, 0], trial[axis, 1], trial[axis, 2]
            if match < _HOPELESS or step == steps:
                break
            for column in range(3):
                across = _move(descriptor, templates, view, column, match)
                down = _move(descriptor, templates, view, 3 + column, match)
                for axis in range(2):
                    trial[axis, column] += frame[axis, 0] * across + frame[axis, 1] * down
