"""From windows to hypotheses: a part proposes its view, and the view's other parts verify it (Mahamud 2002, 6.4).

A hypothesis is a row of (pose, level, row, column), the last two being the block before the object's centre.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import load, total
from ..kernels.simd_bytes import products
from .layout import BLOCK, CELL_BYTES, PARTS, Effort, Levels, Parts, PoseFilters, Poses, Tree
from .windows import (
    BATCH,
    MOST_LISTED,
    Batch,
    distance,
    fetch,
    is_flat,
    new_batch,
    part_score,
    short_lists,
    window_at,
    window_in,
)

THOROUGH = 3  # factor on K_c and K_d at the coarse levels


class Scratch(NamedTuple):
    """Memory that `propose` works in."""

    batch: Batch
    everything: np.ndarray  # (2, parts) the exact search's list, for the first level and for the others
    totals: np.ndarray  # (2,) their lengths
    distances: np.ndarray
    nearest: np.ndarray  # (BATCH * K_c, 2) window and part
    scores: np.ndarray  # (PARTS,)


def search_scratch(poses: Poses, effort: Effort) -> Scratch:
    small = np.repeat(poses.small, PARTS)
    everything = np.array([np.arange(len(small)), np.argsort(small, kind="stable")], np.int32)
    return Scratch(
        new_batch(),
        everything,
        np.array([len(small), np.count_nonzero(~small)]),
        np.zeros(max(len(small), MOST_LISTED), np.float32),
        np.zeros((BATCH * THOROUGH * max(effort.nearest, 1) + 1, 2), np.int64),
        np.zeros(PARTS, np.float32),
    )


@inlined
def score_parts(
    cells: Levels, poses: Poses, parts: Parts, proposal: tuple[int, int, int, int], scores: np.ndarray
) -> None:
    """Score each part where the hypothesis expects it. One that lies outside the picture counts as clutter."""
    pose, level, row, column = proposal
    start, rows, columns = cells.table[level, 0], cells.table[level, 1], cells.table[level, 2]
    for number in range(PARTS):
        part = pose * PARTS + number
        y, x = row + poses.offsets[np.uintp(part), 0], column + poses.offsets[np.uintp(part), 1]
        inside = 0 <= y < rows - 2 and 0 <= x < columns - 2
        scores[number] = part_score(cells.data, window_at(start, columns, y, x), parts, part) if inside else 0


@inlined
def _verify(
    cells: Levels, poses: Poses, parts: Parts, proposal: tuple[int, int, int, int], best: int, scores: np.ndarray
) -> np.float32:
    """The mean score of the `best` parts; the others may be hidden."""
    score_parts(cells, poses, parts, proposal, scores)
    summed = np.float32(0)
    for number in range(PARTS):
        better = 0
        for other in range(PARTS):
            better += scores[other] >= scores[number] if other < number else scores[other] > scores[number]
        summed += scores[number] * np.float32(better < best)
    return summed / np.float32(best)


@inlined
def pose_score(
    cells: Levels, poses: Poses, pose_filters: PoseFilters, proposal: tuple[int, int, int, int]
) -> np.float32:
    """How far all the cells under a hypothesis lie from clutter towards its pose. The picture's border is repeated."""
    pose, level = np.uintp(proposal[0]), np.uintp(proposal[1])
    start, rows, columns = cells.table[level, 0], cells.table[level, 1], cells.table[level, 2]
    at, top, left = (
        poses.lattices[pose, 0] * CELL_BYTES,
        proposal[2] + poses.lattices[pose, 1],
        proposal[3] + poses.lattices[pose, 2],
    )
    sums = products(load(cells.data, 0, 64), load(pose_filters.directions, 0, 64)) * 0
    for down in range(poses.lattices[pose, 3]):
        row = start + min(max(top + 2 * down, 0), rows - 1) * columns * CELL_BYTES
        for across in range(poses.lattices[pose, 4]):
            cell = row + min(max(left + 2 * across, 0), columns - 1) * CELL_BYTES
            sums += products(load(cells.data, cell, 64), load(pose_filters.directions, at, 64))
            at += CELL_BYTES
    return np.float32(total(sums)) * pose_filters.lines[pose, 0] + pose_filters.lines[pose, 1]


@inlined
def _nearest_parts(
    cells: np.ndarray, poses: Poses, parts: Parts, effort: Effort, scratch: Scratch, size: int, level: int
) -> int:
    """Rank each window's list by the continuous distance, and note the nearest parts that pass the gate."""
    batch, distances, noted, passed = scratch.batch, scratch.distances, 0, 0
    which, wanted = min(level, 1), max(effort.nearest, 1) * (THOROUGH if level >= effort.thorough_from else 1)
    for number in range(size):
        window, count = window_in(batch, number), scratch.totals[which] if effort.exact else batch.counts[number]
        listed = scratch.everything[which] if effort.exact else batch.lists[number]
        following = np.uintp(min(number + 1, size - 1))
        for at in range(0 if effort.exact else batch.counts[following]):
            fetch(poses.prototypes, batch.lists[following, np.uintp(at)])
        for at in range(count):
            distances[np.uintp(at)] = distance(cells, window, poses.prototypes, parts.weights, listed[np.uintp(at)])
        for _ in range(min(wanted, count)):
            nearest = np.uintp(_least(distances, count) if effort.nearest else 0)
            scratch.nearest[np.uintp(noted), 0], scratch.nearest[np.uintp(noted), 1] = number, listed[nearest]
            fetch(parts.directions, listed[nearest])
            distances[nearest] = np.inf
            noted += 1
    for at in range(noted):
        number, part = scratch.nearest[at, 0], scratch.nearest[at, 1]
        scratch.nearest[np.uintp(passed), 0], scratch.nearest[np.uintp(passed), 1] = number, part
        passed += int(part_score(cells, window_in(batch, number), parts, part) >= effort.gate)
    return passed


@inlined
def _fill(cells: Levels, level: int, row: int, column: int, effort: Effort, batch: Batch) -> tuple[int, int, int]:
    """Take the next windows of a level, at the fine ones as on a chessboard. Return how many, and where to go on."""
    flat, stride = 0 if effort.exact else effort.flat, 1 if level >= effort.thorough_from else 2
    start, rows, columns, size = cells.table[level, 0], cells.table[level, 1], cells.table[level, 2], 0
    while row < rows - 2 and size < BATCH:
        if column >= columns - 2:
            row, column = row + 1, (row + 1) % stride
            continue
        window = window_at(start, columns, row, column)
        put(batch.windows, size, window)
        batch.places[size, 0], batch.places[size, 1] = row, column
        size += not is_flat(cells.data, window, flat)
        column += stride
    return size, row, column


@bare_kernel
def propose(
    cells: Levels,
    poses: Poses,
    tree: Tree,
    parts: Parts,
    pose_filters: PoseFilters,
    effort: Effort,
    scratch: Scratch,
    proposals: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Search the windows of every level. Fill `proposals` and `scores`; return how many."""
    batch, found = scratch.batch, 0
    for level in range(len(cells.table)):
        row, column = -1, cells.table[level, 2]
        listed = effort.listed * (THOROUGH if level >= effort.thorough_from else 1)
        while row < cells.table[level, 1] - 2:
            size, row, column = _fill(cells, level, row, column, effort, batch)
            if not effort.exact:
                short_lists(cells.data, batch, size, tree, min(level, 1), listed)
            for at in range(_nearest_parts(cells.data, poses, parts, effort, scratch, size, level)):
                number, part = scratch.nearest[at, 0], scratch.nearest[at, 1]
                top, left = batch.places[number, 0], batch.places[number, 1]
                proposal = part // PARTS, level, top - poses.offsets[part, 0], left - poses.offsets[part, 1]
                if not effort.verifying:
                    score = part_score(cells.data, window_in(batch, number), parts, part)
                elif _verify(cells, poses, parts, proposal, effort.verifying, scratch.scores) >= effort.verified:
                    score = pose_score(cells, poses, pose_filters, proposal)
                else:
                    continue
                scores[found] = score + effort.size_prior * level
                put(proposals, found, proposal)
                found += 1
    return found


@inlined
def _least(values: np.ndarray, count: int) -> int:
    where, least = 0, values[0]
    for number in range(1, count):
        value = values[np.uintp(number)]
        where, least = number if value < least else where, min(value, least)
    return where


@inlined
def put(proposals: np.ndarray, number: int, proposal: tuple[int, int, int, int]) -> None:
    proposals[number, 0], proposals[number, 1], proposals[number, 2], proposals[number, 3] = proposal


def warps_of(cells: Levels, poses: Poses, proposals: np.ndarray) -> np.ndarray:
    """Return (n, 2, 3): for each hypothesis, the map from its view's unit square to the frame's pixels."""
    centres = BLOCK * (proposals[:, :1:-1] + 0.5)
    maps = np.concatenate([poses.warps[proposals[:, 0]], centres[:, :, None]], axis=2)
    return (maps / cells.scales[proposals[:, 1], :, None]).astype(np.float32, order="C")
