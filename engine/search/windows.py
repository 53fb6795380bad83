"""One window against one part: the tree's short list, the continuous distance, and the part's own score."""

from typing import NamedTuple

import numpy as np

from ..kernels.kernel import inlined
from ..kernels.simd import Vector, cast, join, load, prefetch, rearranger, smallest, store, total
from ..kernels.simd_bytes import differences, products
from .layout import BINS, BRANCHES, CELL_BYTES, LISTED, SPACES, WINDOW_BYTES, Parts, Tree

Window = tuple[int, int, int, int]
"""Where each of its four cells starts in the buffer."""

_BATCH_BITS = 6
BATCH = 1 << _BATCH_BITS  # windows that go through each step together
MOST_VISITS = 64  # discriminators for one window, on average
MOST_LISTED = 120  # parts for one window

_ROUGH = np.tile(np.arange(BINS) >= 2, 2).astype(np.int16)
_for_each_branch = rearranger(list(range(BINS)) * BRANCHES)
_BRANCH_NUMBERS = np.arange(BRANCHES, dtype=np.int16)


class Batch(NamedTuple):
    """Windows on their way through the search."""

    windows: np.ndarray  # (BATCH, 4)
    places: np.ndarray  # (BATCH, 2) row and column
    queue: np.ndarray  # of node * BATCH + window
    lists: np.ndarray  # (BATCH, MOST_LISTED + LISTED) each window's short list
    counts: np.ndarray  # (BATCH,) its length


def new_batch() -> Batch:
    shapes = (BATCH, 4), (BATCH, 2), BATCH * (2 * MOST_VISITS + 2), BATCH
    windows, places, queue, counts = (np.zeros(shape, np.int64) for shape in shapes)
    lists = np.zeros((BATCH, MOST_LISTED + LISTED), np.int32)
    return Batch(windows, places, queue, lists, counts)


@inlined
def window_in(batch: Batch, number: int) -> Window:
    at = np.uintp(number)
    return batch.windows[at, 0], batch.windows[at, 1], batch.windows[at, 2], batch.windows[at, 3]


@inlined
def window_at(start: int, columns: int, row: int, column: int) -> Window:
    first, down = start + (row * columns + column) * CELL_BYTES, 2 * columns * CELL_BYTES
    return first, first + 2 * CELL_BYTES, first + down, first + down + 2 * CELL_BYTES


@inlined
def _cells(data: np.ndarray, window: Window) -> tuple[Vector, Vector, Vector, Vector]:
    return load(data, window[0], 64), load(data, window[1], 64), load(data, window[2], 64), load(data, window[3], 64)


@inlined
def _row(number: int) -> Window:
    """The cells of a window that is stored in one piece, as a prototype is."""
    start = number * WINDOW_BYTES
    return start, start + CELL_BYTES, start + 2 * CELL_BYTES, start + 3 * CELL_BYTES


@inlined
def fetch(rows: np.ndarray, number: int) -> None:
    """Ask for a stored window ahead of its use. A model's parts do not fit in the nearer caches."""
    for start in _row(number):
        prefetch(rows, start)


@inlined
def nearest_prototype(cells: np.ndarray, window: Window, space: int, prototypes: np.ndarray, node: int) -> int:
    """The discriminator of 5.1: the branch whose prototype is nearest by L1 in one feature space."""
    at = space * BINS
    repeated = (
        _for_each_branch(load(cells, window[0] + at, 8)),
        _for_each_branch(load(cells, window[1] + at, 8)),
        _for_each_branch(load(cells, window[2] + at, 8)),
        _for_each_branch(load(cells, window[3] + at, 8)),
    )
    gaps = differences(repeated, _cells(prototypes, _row(node)))
    return smallest(gaps * BRANCHES + load(_BRANCH_NUMBERS, 0, 8)) & (BRANCHES - 1)


@inlined
def is_flat(cells: np.ndarray, window: Window, least: int) -> bool:
    """Whether the window has next to no edges, by the upper bins of its texture histograms."""
    at = CELL_BYTES - BINS
    upper = join(load(cells, window[0] + at, 8), load(cells, window[1] + at, 8))
    lower = join(load(cells, window[2] + at, 8), load(cells, window[3] + at, 8))
    return total((cast(upper, np.int16) + cast(lower, np.int16)) * load(_ROUGH, 0, 16)) < least


@inlined
def short_lists(cells: np.ndarray, batch: Batch, size: int, tree: Tree, which: int, listed: int) -> None:
    """List, for each window of the batch, the parts that the leaves which it reaches suggest.

    All the paths of all the windows are walked abreast and without jumps, so that the CPU overlaps their waits.
    """
    queue, waiting, visited = batch.queue, size, 0
    for number in range(size):
        queue[number], batch.counts[number] = number, 0
    while visited < min(waiting, BATCH * MOST_VISITS):
        signed, number = queue[np.uintp(visited)] >> _BATCH_BITS, queue[np.uintp(visited)] & (BATCH - 1)
        node = np.uintp(signed)  # numba checks a signed index for wrapping around
        visited += 1
        queue[np.uintp(waiting)] = np.int64(tree.beside[node]) * BATCH + number
        waiting += tree.beside[node] >= 0
        branch = nearest_prototype(cells, window_in(batch, number), tree.spaces[node], tree.prototypes, signed)
        below, count = tree.below[node, np.uintp(branch)], batch.counts[np.uintp(number)]
        queue[np.uintp(waiting)] = np.int64(below) * BATCH + number
        waiting += below >= 0
        leaf = (which * len(tree.spaces) + signed) * BRANCHES + branch
        store(batch.lists, number * (MOST_LISTED + LISTED) + count, load(tree.lists, leaf * LISTED, 8))
        count += min(tree.counts[np.uintp(which), node, np.uintp(branch)], listed)
        batch.counts[np.uintp(number)] = min(count, MOST_LISTED)


@inlined
def distance(cells: np.ndarray, window: Window, prototypes: np.ndarray, weights: np.ndarray, part: int) -> np.float32:
    """The continuous distance of 3.2: the weighted sum of each feature space's L1 distance."""
    gaps = differences(_cells(cells, window), _cells(prototypes, _row(part)))
    return total(cast(gaps, np.float32) * load(weights, part * SPACES, 8))


@inlined
def part_score(cells: np.ndarray, window: Window, parts: Parts, part: int) -> np.float32:
    """How far the window lies from clutter towards the part, along the part's own direction."""
    start = part * WINDOW_BYTES
    sums = products(load(cells, window[0], 64), load(parts.directions, start, 64))
    sums += products(load(cells, window[1], 64), load(parts.directions, start + CELL_BYTES, 64))
    sums += products(load(cells, window[2], 64), load(parts.directions, start + 2 * CELL_BYTES, 64))
    sums += products(load(cells, window[3], 64), load(parts.directions, start + 3 * CELL_BYTES, 64))
    return np.float32(total(sums)) * parts.lines[np.uintp(part), 0] + parts.lines[np.uintp(part), 1]
