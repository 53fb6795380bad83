"""Where an object may be: a ridge regression from each patch to the share of it that the object covers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box
from .features import FEATURES, Grid

_FRAME_RIDGE = 0.02  # an object in a whole frame looks less like the examples than one seen closely, as they were
_CLOSE_RIDGE = 0.003
_FINER = 4  # samples along a patch's side, at which boxes are cut
_EDGE = 0.58  # of a peak's height: where its object is taken to end
_FAINTEST = 0.15  # peak that is proposed
_RUNNER_UP = 0.55  # of an object's best peak, which its others must reach
_MOST_PEAKS = 3  # for one object


class Outline(NamedTuple):
    """An example: patches, and the share of each that the object with this label's number covers."""

    label: int
    grid: Grid
    coverage: np.ndarray
    weight: float = 1.0


def second_moment(grids: Iterable[Grid]) -> np.ndarray:
    """Return the mean outer product of the patches, which is all that the regression needs to know of clutter."""
    total, count = np.zeros((FEATURES, FEATURES)), 0
    for grid in grids:
        rows = grid.rows
        total, count = total + rows.T @ rows, count + len(rows)
    return total / max(count, 1)


class Locator:
    """An object's surroundings count against it alone, since another object may well stand there."""

    def __init__(self, labels: int, outlines: Sequence[Outline], clutter: np.ndarray) -> None:
        moments = []
        for label in range(labels):
            own = [outline for outline in outlines if outline.label == label]
            rows = np.vstack([outline.grid.rows for outline in own])
            coverage = np.concatenate([outline.coverage for outline in own]).astype(np.float32)
            weights = np.concatenate([np.full(len(outline.coverage), outline.weight, np.float32) for outline in own])
            weighted = rows.T * (weights / weights.sum())
            moments.append(((weighted * (1 - coverage)) @ rows, (weighted * coverage) @ rows, weighted @ coverage))
        shared = clutter + sum(inside for _, inside, _ in moments)
        self._in_frame, self._close = (
            np.array([np.linalg.solve(shared + around + ridge * np.eye(FEATURES), sums) for around, _, sums in moments])
            for ridge in (_FRAME_RIDGE, _CLOSE_RIDGE)
        )

    def propose(self, grid: Grid) -> list[tuple[int, Box]]:
        """Return labels' numbers and boxes in a whole frame, the likeliest first."""
        maps = (self._in_frame.astype(np.float32) @ grid.rows.T).reshape(-1, *grid.patches.shape[:2])
        peaks = [(height, label, box) for label, heat in enumerate(maps) for height, box in _peaks(heat, grid.window)]
        return [(label, box) for _, label, box in sorted(peaks, reverse=True)]

    def tighten(self, grid: Grid, label: int, box: Box) -> Box | None:
        """Return the bounds of the object that a rough box lies on, from a close look."""
        region = self._region(grid, label, box)
        return _bounds(region, grid.window) if region.any() else None

    def outline(self, grid: Grid, label: int, box: Box) -> Outline:
        """Make an example of a close look at a box that is known to be right."""
        region = self._region(grid, label, box) & _inside(box, grid)
        coverage = cv2.resize(region.astype(np.float32), grid.patches.shape[1::-1], interpolation=cv2.INTER_AREA)
        return Outline(label, grid, coverage.ravel())

    def _region(self, grid: Grid, label: int, box: Box) -> np.ndarray:
        """The edge lies halfway between the levels inside and around the box."""
        heat = _finer((grid.rows @ self._close[label]).reshape(grid.patches.shape[:2]))
        inside = _inside(box, grid)
        if inside.all() or not inside.any():
            return np.zeros_like(inside)
        above = heat > (np.percentile(heat[inside], 80) + np.median(heat[~inside])) / 2
        _, pieces = cv2.connectedComponents(above.astype(np.uint8), connectivity=4)
        return above & (pieces == np.bincount(pieces[inside & above], minlength=1).argmax())


def _peaks(heat: np.ndarray, window: Box) -> Iterator[tuple[float, Box]]:
    fine, smooth = _finer(heat), _finer(cv2.GaussianBlur(heat, (3, 3), 0.7))
    least = max(_FAINTEST, _RUNNER_UP * smooth.max())
    for _ in range(_MOST_PEAKS):
        _, height, _, (column, row) = cv2.minMaxLoc(smooth)
        if height < least:
            return
        _, pieces = cv2.connectedComponents((fine > _EDGE * height).astype(np.uint8), connectivity=4)
        if not pieces[row, column]:
            return
        region = pieces == pieces[row, column]
        smooth[cv2.dilate(region.astype(np.uint8), np.ones((_FINER + 1, _FINER + 1))) > 0] = 0
        yield height, _bounds(region, window)


def _finer(heat: np.ndarray) -> np.ndarray:
    return cv2.resize(heat, None, fx=_FINER, fy=_FINER)


def _inside(box: Box, grid: Grid) -> np.ndarray:
    down, across = (
        grid.window[axis] + (np.arange(count) + 0.5) * grid.window[axis + 2] / count - box[axis]
        for axis, count in zip((1, 0), np.multiply(grid.patches.shape[:2], _FINER), strict=True)
    )
    return np.outer((down >= 0) & (down <= box[3]), (across >= 0) & (across <= box[2]))


def _bounds(region: np.ndarray, window: Box) -> Box:
    x, y, width, height = cv2.boundingRect(region.astype(np.uint8))
    across, down = window[2] / region.shape[1], window[3] / region.shape[0]
    return window[0] + x * across, window[1] + y * down, width * across, height * down
