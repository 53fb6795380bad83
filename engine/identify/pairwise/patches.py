"""Where the patches lie, and how far each is from its best match in another crop."""

from typing import NamedTuple

import numpy as np

from ...kernels.kernel import inlined, kernel
from ...kernels.simd import load, total
from ..maps import CELLS, COLOURS, DIRECTIONS, Maps, mirror_edges

CUES = 2
"""A matched patch has two distances: of its edges, then of its colours."""

WIDEST_REACH = 6
"""The farthest, in cells, that a match may be sought from a patch's own place."""

_PLACES_BY_SIDE = {6: 7, 8: 6, 12: 5}  # a patch's side in cells, which is even -> places along each axis
_LANES = 2 * DIRECTIONS
_ROW = CELLS * DIRECTIONS
_REDUNDANCY = 0.3  # share of its information that a patch loses to a chosen one that covers it exactly
_NEAREST = 0.01  # added to each distance: the gamma density is unbounded or nil at zero
_FLATTEST = 1e-3  # added to each sum of squares, so that a flat patch correlates with nothing


def _lay_out() -> np.ndarray:
    patches = []
    for side, count in _PLACES_BY_SIDE.items():
        places = np.linspace(0, CELLS - side, count).round()
        patches += [(top, left, side) for top in places for left in places]
    return np.array(patches, np.int64)


PATCHES = _lay_out()
"""The top, left and side of each patch, in cells."""


class Search(NamedTuple):
    """How a match is sought: up to `reach` cells away and, if `mirrored`, in the mirror image too."""

    reach: int
    mirrored: bool


def patch_distances(left: Maps, right: Maps, patches: np.ndarray, search: Search) -> np.ndarray:
    """Return (patches, CUES): the distances from these rows of PATCHES in `left` to their best matches in `right`."""
    found = _match_patches(left.edges, left.colours, right.edges, right.colours, patches, search.reach)
    if search.mirrored:
        colours = np.ascontiguousarray(right.colours[:, ::-1])
        other = _match_patches(left.edges, left.colours, mirror_edges(right.edges), colours, patches, search.reach)
        found = np.where(other[:, :1] < found[:, :1], other, found)
    return found + _NEAREST


def patch_means(planes: np.ndarray) -> np.ndarray:
    """Return (patches, channels): the mean of `planes` (CELLS, CELLS, channels) over each patch."""
    return COVERAGE @ planes.reshape(CELLS * CELLS, -1)


def _coverage() -> np.ndarray:
    covered = np.zeros((len(PATCHES), CELLS, CELLS), np.float32)
    for cells, (top, left, side) in zip(covered, PATCHES, strict=True):
        cells[top : top + side, left : left + side] = 1 / side**2
    return covered.reshape(len(PATCHES), -1)


COVERAGE = _coverage()
"""(patches, cells): each patch's share in each cell."""

_SIDES = PATCHES[:, 2].astype(np.float32)
_STILL_NEW = 1 - _REDUNDANCY * (COVERAGE @ COVERAGE.T) * np.outer(_SIDES, _SIDES)


def rank_patches(information: np.ndarray, count: int) -> np.ndarray:
    """Return the indexes of the `count` most informative patches. One that overlaps a better one has less to add."""
    return _rank(np.maximum(information, 0), _STILL_NEW, min(count, len(PATCHES)))


@kernel
def _rank(left: np.ndarray, still_new: np.ndarray, count: int) -> np.ndarray:
    best = np.empty(count, np.int64)
    for rank in range(count):
        best[rank] = chosen = left.argmax()
        left *= still_new[chosen]
        left[chosen] = -np.inf
    return best


@kernel
def _match_patches(
    edges: np.ndarray,
    colours: np.ndarray,
    other_edges: np.ndarray,
    other_colours: np.ndarray,
    patches: np.ndarray,
    reach: int,
) -> np.ndarray:
    """Return 1 - normalised correlation at each patch's best place, and the RMS colour difference there."""
    distances = np.empty((len(patches), CUES), np.float32)
    for index in range(len(patches)):
        top, left, side = patches[index]
        best, best_top, best_left = -1.0, top, left
        _, own_sum, own_squares = _moments(edges, top, left, edges, top, left, side)
        count = side * side * DIRECTIONS
        own_spread = max(own_squares - own_sum * own_sum / count, 0) + _FLATTEST
        for row in range(max(top - reach, 0), min(top + reach, CELLS - side) + 1):
            for column in range(max(left - reach, 0), min(left + reach, CELLS - side) + 1):
                products, other_sum, squares = _moments(edges, top, left, other_edges, row, column, side)
                spread = max(squares - other_sum * other_sum / count, 0) + _FLATTEST
                correlation = (products - own_sum * other_sum / count) / np.sqrt(own_spread * spread)
                if correlation > best:
                    best, best_top, best_left = correlation, row, column
        distances[index, 0] = max(1 - best, 0)
        distances[index, 1] = _colour_difference(colours, top, left, other_colours, best_top, best_left, side)
    return distances


@inlined
def _moments(
    first: np.ndarray, top: int, left: int, second: np.ndarray, other_top: int, other_left: int, side: int
) -> tuple[float, float, float]:
    """Return the sums of first x second, of second and of its square, over a window of each. Two cells a step."""
    start, other_start = (top * CELLS + left) * DIRECTIONS, (other_top * CELLS + other_left) * DIRECTIONS
    products = sums = squares = load(first, 0, _LANES) * 0
    for row in range(0, side * _ROW, _ROW):
        for offset in range(row, row + side * DIRECTIONS, _LANES):
            values = load(second, other_start + offset, _LANES)
            products += load(first, start + offset, _LANES) * values
            sums += values
            squares += values * values
    return total(products), total(sums), total(squares)


@inlined
def _colour_difference(
    first: np.ndarray, top: int, left: int, second: np.ndarray, other_top: int, other_left: int, side: int
) -> float:
    squares = 0.0
    for row in range(side):
        for column in range(side):
            for channel in range(COLOURS):
                value = first[top + row, left + column, channel]
                squares += (value - second[other_top + row, other_left + column, channel]) ** 2
    return np.sqrt(squares) / side
