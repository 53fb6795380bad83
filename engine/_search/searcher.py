"""The stages of the search, in order, over one pyramid."""

from typing import NamedTuple

import numpy as np

from .hypotheses import best_poses, distinct_places, propose, search_scratch
from .layout import DESCRIPTOR_BYTES, GRID, PARTS, Effort, Levels, Parts, Poses, Templates, Tree, Wholes
from .patches import patch_space
from .second_look import align

_CONSIDERED = 5  # distinct places that compete for each one wanted
_RANKED = 40  # hypotheses that are sorted for each place wanted


class Looks(NamedTuple):
    """The hypotheses after the second look."""

    frames: np.ndarray  # (n, 2, 3)
    descriptors: np.ndarray  # (n, DESCRIPTOR_BYTES)
    matches: np.ndarray  # (n,)


class Searcher:
    """Holds the memory that a search reuses."""

    def __init__(self, poses: Poses, effort: Effort) -> None:
        self._poses, self._effort = poses, effort
        self._scratch = search_scratch(len(poses.prototypes))
        self._guesses, self._scores = np.zeros((0, 4), np.int64), np.zeros(PARTS, np.float32)
        self._patch = patch_space(GRID)

    def propose(self, cells: Levels, tree: Tree, parts: Parts, wholes: Wholes) -> tuple[np.ndarray, np.ndarray]:
        """Return the best hypothesis at each of the most promising places, and their scores."""
        most = int((cells.table[:, 1] * (cells.table[:, 2] // 2 + 1)).sum()) * max(self._effort.nearest, 1)
        if most > len(self._guesses):
            self._guesses, self._scores = np.zeros((most, 4), np.int64), np.zeros(most + PARTS, np.float32)
        found = propose(
            cells, self._poses, tree, parts, wholes, self._effort, self._scratch, self._guesses, self._scores
        )
        scores, wanted = self._scores[:found], _RANKED * self._effort.places
        best = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted]) if found > wanted else np.arange(found)
        best = best[np.argsort(-scores[best], kind="stable")]
        kept, ranks = np.zeros((2, _CONSIDERED * self._effort.places), np.int64)
        count = distinct_places(cells, self._poses, self._guesses[best], kept, ranks)
        best = best[kept[:count]]
        best = best[
            np.argsort(self._effort.crowding * ranks[:count] - scores[best], kind="stable")[: self._effort.places]
        ]
        return self._guesses[best], scores[best]

    def reconsider(self, cells: Levels, wholes: Wholes, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best few hypotheses at each place, and their scores."""
        return best_poses(cells, self._poses, wholes, self._effort, places)

    def look(self, pictures: Levels, templates: Templates, views: np.ndarray, frames: np.ndarray) -> Looks:
        """Align each frame with its view."""
        moved = np.concatenate([frames, np.zeros((1, 2, 3), np.float32)])
        descriptors, matches = np.empty((len(moved), DESCRIPTOR_BYTES), np.uint8), np.empty(len(views), np.float32)
        align(pictures, templates, views, self._effort.steps, self._patch, moved, descriptors, matches)
        return Looks(moved[:-1], descriptors[:-1], matches)


def boxes_of(outlines: np.ndarray, frames: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return (n, 4): the bounds of each outline under its frame, within a picture of this shape."""
    points = frames[:, :, :2] @ outlines.swapaxes(1, 2) + frames[:, :, 2:]
    low, high = np.clip([points.min(axis=2), points.max(axis=2)], 0, shape[::-1])
    return np.concatenate([low, high - low], axis=1)
