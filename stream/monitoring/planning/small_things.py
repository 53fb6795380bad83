"""Which parts of a large frame to search at full resolution, for what is lost when the frame is shrunk."""

import itertools
import math

import cv2
import numpy as np

from keepsight.engine.boxes import Box

from .changes import Glance
from .plan import Tile
from .tiles import Tiling

_PIECE = 640  # pixels along a side; a larger tile would hold its frame up
_CHEAP = 0.12  # of a search of the whole frame: a tile for one small thing on the move
_CHEAP_BUDGET = 0.6  # for all such tiles in one frame
_BUDGET = 2.0  # searches of the whole frame that larger tiles may cost in a second
_MOST_SAVED = 2.0


class SmallThings:
    """Keeps a backlog of places, each to be searched `looks` times, and works it off piece by piece."""

    def __init__(self, tiling: Tiling, glance: Glance, looks: int) -> None:
        self._tiling, self._looks = tiling, looks
        self._owed = np.zeros(glance.cells.shape[:2], np.uint8)  # looks, for each cell
        rows, columns = map(_split, glance.cells.shape, (glance.height, glance.width))
        self._pieces = list(itertools.product(rows, columns))  # the one that has waited longest comes first
        self._credit = 0.0
        self._clock = -math.inf
        self._free_looks = 0

    def owe(self, cells: np.ndarray | tuple[slice, slice]) -> None:
        self._owed[cells] = self._looks

    def owe_all(self) -> None:
        """Have all of the frame searched at once, whatever that costs."""
        self._owed[:], self._free_looks = self._looks, self._looks

    def take(self, glance: Glance, clock: float) -> list[Tile]:
        """Return the tiles to search now, and count them as searched."""
        self._credit, self._clock = min(self._credit + _BUDGET * (clock - self._clock), _MOST_SAVED), clock
        free, self._free_looks = self._free_looks > 0, max(self._free_looks - 1, 0)
        tiles, spent = [], 0.0
        for piece in list(self._pieces) if self._owed.any() else ():
            if not (owed := self._owed[piece]).any():
                continue
            tile = self._tiling.for_small_things(_bounds(owed, piece, glance))
            cost = self._tiling.cost([tile])
            if cost <= _CHEAP and spent + cost <= _CHEAP_BUDGET:
                spent += cost
            elif not free:
                if self._credit <= 0:
                    continue
                self._credit -= cost
            tiles.append(tile)
            owed -= owed > 0
            self._pieces.remove(piece)
            self._pieces.append(piece)
        return tiles


def _split(cells: int, pixels: int) -> list[slice]:
    count = min(math.ceil(pixels / _PIECE), cells)
    return [slice(cells * number // count, cells * (number + 1) // count) for number in range(count)]


def _bounds(owed: np.ndarray, piece: tuple[slice, slice], glance: Glance) -> Box:
    x, y, width, height = cv2.boundingRect(owed)
    return glance.in_pixels((piece[1].start + x, piece[0].start + y, width, height))
