"""The first stage of the search: from a pyramid's windows to the most promising places."""

import numpy as np

from .hypotheses import THOROUGH, distinct_places, propose, search_scratch
from .layout import Effort, Levels, Parts, Poses, Tree, Wholes

_CONSIDERED = 5  # distinct places that compete for each one wanted
_RANKED = 40  # hypotheses that are sorted for each place wanted


class Searcher:
    """Holds the memory that a search reuses."""

    def __init__(self, poses: Poses, effort: Effort) -> None:
        self._poses, self._effort = poses, effort
        self._scratch = search_scratch(poses, effort)
        self._guesses, self._scores = np.zeros((0, 4), np.int64), np.zeros(0, np.float32)

    def scan(self, cells: Levels, tree: Tree, parts: Parts, wholes: Wholes) -> tuple[np.ndarray, np.ndarray]:
        """Return every hypothesis and its score. They are overwritten by the next scan."""
        most = int((cells.table[:, 1] * cells.table[:, 2]).sum()) * THOROUGH * max(self._effort.nearest, 1)
        if most > len(self._guesses):
            self._guesses, self._scores = np.zeros((most, 4), np.int64), np.zeros(most, np.float32)
        found = propose(
            cells, self._poses, tree, parts, wholes, self._effort, self._scratch, self._guesses, self._scores
        )
        return self._guesses[:found], self._scores[:found]


def best_places(
    cells: Levels, poses: Poses, effort: Effort, guesses: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best hypothesis at each of the most promising places, and their scores."""
    wanted, best = _RANKED * effort.places, np.arange(len(scores))
    if len(scores) > wanted:
        best = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
    best = best[np.argsort(-scores[best], kind="stable")]
    kept, ranks = np.zeros((2, _CONSIDERED * effort.places), np.int64)
    count = distinct_places(cells, poses, guesses[best], kept, ranks)
    best = best[kept[:count]]
    best = best[np.argsort(effort.crowding * ranks[:count] - scores[best], kind="stable")[: effort.places]]
    return guesses[best], scores[best]
