"""One window against one part: the tree's short list, the continuous distance, and the part's own score."""

import numpy as np

from .._byte_lanes import differences, products
from .._kernel import inlined
from .._lanes import Vector, cast, load, rearranger, smallest, store, total
from .layout import BINS, BRANCHES, CELL_BYTES, LISTED, SPACES, WINDOW_BYTES, Parts, Tree

Window = tuple[int, int, int, int]
"""Where each of its four cells starts in the buffer."""

MOST_VISITS = 64  # discriminators for one window

_for_each_branch = rearranger(list(range(BINS)) * BRANCHES)
_BRANCH_NUMBERS = np.arange(BRANCHES, dtype=np.int32)


@inlined
def window_at(start: int, columns: int, row: int, column: int) -> Window:
    first, down = start + (row * columns + column) * CELL_BYTES, 2 * columns * CELL_BYTES
    return first, first + 2 * CELL_BYTES, first + down, first + down + 2 * CELL_BYTES


@inlined
def _against_branches(cells: np.ndarray, at: int, prototypes: np.ndarray, start: int) -> Vector:
    return differences(_for_each_branch(load(cells, at, 8)), load(prototypes, start, 64))


@inlined
def nearest_prototype(cells: np.ndarray, window: Window, space: int, prototypes: np.ndarray, node: int) -> int:
    """The discriminator of 5.1: the branch whose prototype is nearest by L1 in one feature space."""
    at, start = space * BINS, node * WINDOW_BYTES
    gaps = _against_branches(cells, window[0] + at, prototypes, start)
    gaps += _against_branches(cells, window[1] + at, prototypes, start + CELL_BYTES)
    gaps += _against_branches(cells, window[2] + at, prototypes, start + 2 * CELL_BYTES)
    gaps += _against_branches(cells, window[3] + at, prototypes, start + 3 * CELL_BYTES)
    return smallest(gaps * BRANCHES + load(_BRANCH_NUMBERS, 0, 8)) & (BRANCHES - 1)


@inlined
def short_list(
    cells: np.ndarray, window: Window, tree: Tree, which: int, listed: int, queue: np.ndarray, found: np.ndarray
) -> int:
    """Put in `found` the parts that the leaves which the window reaches suggest, and return how many.

    The paths are walked abreast and without jumps, so that the CPU overlaps their waits for memory.
    """
    queue[0], waiting, visited, count = 0, 1, 0, 0
    while visited < min(waiting, MOST_VISITS):
        node = queue[np.uintp(visited)]
        visited += 1
        queue[np.uintp(waiting)] = tree.beside[np.uintp(node)]
        waiting += tree.beside[np.uintp(node)] >= 0
        branch = nearest_prototype(cells, window, tree.spaces[np.uintp(node)], tree.prototypes, node)
        below = tree.below[np.uintp(node), np.uintp(branch)]
        queue[np.uintp(waiting)] = below
        waiting += below >= 0
        store(found, count, load(tree.lists, ((which * len(tree.spaces) + node) * BRANCHES + branch) * LISTED, 8))
        count += min(tree.counts[np.uintp(which), np.uintp(node), np.uintp(branch)], listed)
    return count


@inlined
def distance(cells: np.ndarray, window: Window, prototypes: np.ndarray, weights: np.ndarray, part: int) -> np.float32:
    """The continuous distance of 3.2: the weighted sum of each feature space's L1 distance."""
    start = part * WINDOW_BYTES
    gaps = differences(load(cells, window[0], 64), load(prototypes, start, 64))
    gaps += differences(load(cells, window[1], 64), load(prototypes, start + CELL_BYTES, 64))
    gaps += differences(load(cells, window[2], 64), load(prototypes, start + 2 * CELL_BYTES, 64))
    gaps += differences(load(cells, window[3], 64), load(prototypes, start + 3 * CELL_BYTES, 64))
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
