"""Carrying out a plan."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from keepsight.engine.boxes import Box, shared_area, size_of
from keepsight.engine.sizes import SMALLEST_FOUND

from .plan import Hypothesis, SearchPlan, Tile

if TYPE_CHECKING:
    from keepsight.engine import Detector

_EDGE = 1.0  # pixels from a tile's edge within which a box has been cut off by it


def pieces_of(image: np.ndarray, plan: SearchPlan) -> list[np.ndarray]:
    """Return the pixels that a plan needs, without copying them: the whole frame, or those of each tile."""
    return [image] if plan.whole else [_cut(image, tile) for tile in plan.tiles]


def carry_out(
    plan: SearchPlan, detector: "Detector", pieces: Sequence[np.ndarray], size: tuple[int, int], parts: bool = False
) -> list[Hypothesis]:
    """Search the `pieces_of` a frame of this width and height. Return the hypotheses in its pixels, the best first."""
    found: list[Hypothesis] = []
    if plan.whole:
        whole = detector._hypotheses(pieces[0])
        found += [Hypothesis(one.label, one.score, one.box, one.parts if parts else ()) for one in whole]
        pieces = [_cut(pieces[0], tile) for tile in plan.tiles]
    for tile, pixels in zip(plan.tiles, pieces, strict=True):
        found += [one for one in _search(detector, tile, pixels, plan.grey, parts) if _counts(one.box, tile, size)]
    return sorted(found, key=lambda one: -one.score)


def _cut(image: np.ndarray, tile: Tile) -> np.ndarray:
    x, y, width, height = tile.box
    return image[y : y + height, x : x + width]


def _search(detector: "Detector", tile: Tile, pixels: np.ndarray, grey: bool, parts: bool) -> Iterator[Hypothesis]:
    left, top, width, height = tile.box
    shape = max(round(width * tile.zoom), 1), max(round(height * tile.zoom), 1)
    while pixels.shape[1] > 2 * shape[0] + 1 and pixels.shape[0] > 2 * shape[1] + 1:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    across, down = width / shape[0], height / shape[1]

    def in_frame(box: Box) -> Box:
        return left + box[0] * across, top + box[1] * down, box[2] * across, box[3] * down

    least, most = (size * tile.zoom for size in tile.sizes)
    sizes = least if least > SMALLEST_FOUND else 0.0, most  # for a smaller one, the detector would enlarge the tile
    for one in detector._search_tile(cv2.resize(pixels, shape), sizes, [tile.label] if tile.label else None, grey):
        shown = tuple(map(in_frame, one.parts)) if parts else ()
        yield Hypothesis(one.label, one.score, in_frame(one.box), shown, tile.fine)


def _counts(box: Box, tile: Tile, size: tuple[int, int]) -> bool:
    """A tile's margin is there for the objects at its place, and an object that reaches past it has a wrong box."""
    for axis in (0, 1):
        start, stop = tile.box[axis], tile.box[axis] + tile.box[axis + 2]
        if start > 0 and box[axis] < start + _EDGE:
            return False
        if stop < size[axis] and box[axis] + box[axis + 2] > stop - _EDGE:
            return False
    return size_of(box) >= tile.sizes[0] and shared_area(box, tile.place) > 0
