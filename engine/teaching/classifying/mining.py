"""Hard negatives: the places in the clutter that look most like a view."""

from typing import NamedTuple

import numpy as np

from ...kernels.kernel import bare_kernel
from ...search.alignment import align
from ...search.hypotheses import pose_score, put, warps_of
from ...search.layout import Levels, PoseFilters, Poses, Templates
from ...search.pyramid import Pyramid

_TILE = 6  # blocks along the side of a tile, which yields one place; an object is about seven across
_SCORES = 1_000  # worked out for each match that is wanted, however much clutter there is
_STEPS = 4  # of the alignment


class Examples(NamedTuple):
    """Descriptors of a view's variants, and of what is mistaken for it."""

    positives: np.ndarray
    negatives: np.ndarray


def hardest_warps(pyramid: Pyramid, poses: Poses, filters: PoseFilters, templates: Templates, count: int) -> np.ndarray:
    """Return (count, 2, 3): the best matches of one view's poses, aligned as a detector would align them."""
    tiles = int((pyramid.cells.table[:, 1:3] // _TILE).prod(axis=1).sum())
    proposals, scores = np.zeros((tiles, 4), np.int64), np.zeros(tiles, np.float32)
    best_in_tiles(
        pyramid.cells, poses, filters, max(_SCORES * count // (tiles * (_TILE // 2) ** 2), 1), proposals, scores
    )
    warps = warps_of(pyramid.cells, poses, proposals[np.argsort(-scores, kind="stable")[:count]])
    views = np.zeros(len(warps), np.int32)
    return align(pyramid.pictures, templates, views, warps, views.astype(np.float32), views, [count] * _STEPS).warps


@bare_kernel
def best_in_tiles(
    cells: Levels, poses: Poses, filters: PoseFilters, tries: int, proposals: np.ndarray, scores: np.ndarray
) -> None:
    """Score every second place of each tile under `tries` poses, taken in turn, and keep the tile's best."""
    tile = 0
    for level in range(len(cells.table)):
        for top in range(0, cells.table[level, 1] - _TILE + 1, _TILE):
            for left in range(0, cells.table[level, 2] - _TILE + 1, _TILE):
                scores[tile] = -np.inf
                for turn in range(tile * tries, (tile + 1) * tries):
                    for row in range(top, top + _TILE, 2):
                        for column in range(left, left + _TILE, 2):
                            proposal = turn % len(poses.views), level, row, column
                            score = pose_score(cells, poses, filters, proposal)
                            if score > scores[tile]:
                                scores[tile] = score
                                put(proposals, tile, proposal)
                tile += 1
