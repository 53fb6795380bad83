"""Where two pictures from one camera differ."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from keepsight.engine.boxes import Box

from .plan import THUMBNAIL_SHAPE

_HEIGHT, _WIDTH, _ = THUMBNAIL_SHAPE
_WIDEST_CELL = 16  # pixels; in wider ones, the smallest object that can be found would pass for a speck
_LEAST_CHANGE = 10  # grey levels
_NOISE_MARGIN = 4.0  # times the median cell's change, which is the sensor's noise
_HIGHEST_THRESHOLD = 30  # when most cells change this much it is no noise: the light or the camera has moved
_LEAST_CELLS = 3  # changed among a cell's nine neighbours; fewer is a speck
_NEIGHBOURS = (3, 3)
_GROWTH = np.ones((5, 5), np.uint8)  # joins the edges of one moving thing
_MOST_REGIONS = 24  # more are taken as one


class Glance:
    """A frame in 160x120 cells, or in 320x240 if it is very large. Each cell is the mean of 16 of its pixels."""

    def __init__(self, image: np.ndarray) -> None:
        self.height, self.width = image.shape[:2]
        self.size = self.width, self.height
        large = max(self.width / _WIDTH, self.height / _HEIGHT) > _WIDEST_CELL
        factor = 4 if large else 2
        self.cells = _halved(cv2.resize(image, (factor * _WIDTH, factor * _HEIGHT), interpolation=cv2.INTER_LINEAR))
        self.thumbnail = _halved(self.cells) if large else self.cells

    def cells_of(self, box: Box) -> tuple[slice, slice]:
        """Return the rows and columns that a box touches; at least one of each."""
        rows, columns = self.cells.shape[:2]
        return _span(box[1], box[3], self.height, rows), _span(box[0], box[2], self.width, columns)

    def in_pixels(self, cells: Sequence[int]) -> Box:
        across, down = self.width / self.cells.shape[1], self.height / self.cells.shape[0]
        return cells[0] * across, cells[1] * down, cells[2] * across, cells[3] * down

    def boxes_of(self, mask: np.ndarray) -> list[Box]:
        """Return a box, in the frame's pixels, around each group of cells."""
        if not mask.any():
            return []
        outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        groups = outlines if len(outlines) <= _MOST_REGIONS else [mask.view(np.uint8)]
        return [self.in_pixels(cv2.boundingRect(group)) for group in groups]


class Changes:
    """Compares each place with how it looked when it last changed, not with the last frame, so that drift adds up."""

    def __init__(self, glance: Glance) -> None:
        self._known = glance.cells.copy()

    def take(self, glance: Glance) -> np.ndarray:
        """Return which cells have changed, or lie beside one that has, and take them as known."""
        changed = changed_cells(self._known, glance.cells)
        cv2.copyTo(glance.cells, changed.view(np.uint8), self._known)
        return changed


def changed_cells(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return which cells have changed by more than the noise, specks aside, and those beside them."""
    change = _change(before, now)
    sample = change[::4, ::4].ravel()
    noise = float(np.partition(sample, len(sample) // 2)[len(sample) // 2])
    changed = change > int(min(max(_NOISE_MARGIN * noise, _LEAST_CHANGE), _HIGHEST_THRESHOLD))
    solid = cv2.boxFilter(changed.view(np.uint8), -1, _NEIGHBOURS, normalize=False) >= _LEAST_CELLS
    return cv2.dilate(solid.view(np.uint8), _GROWTH).view(bool)


def _change(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(cv2.absdiff(before, now))
    return cv2.max(cv2.max(blue, green), red)


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _span(start: float, length: float, pixels: int, cells: int) -> slice:
    first = min(max(math.floor(start * cells / pixels), 0), cells - 1)
    return slice(first, max(math.ceil((start + length) * cells / pixels), first + 1))
