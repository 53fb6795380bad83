"""The first stage of the search: from a pyramid's windows to hypotheses, in memory that is reused."""

import numpy as np

from .hypotheses import THOROUGH, propose, search_scratch
from .layout import ColourMode, Effort, Levels, Poses


class Proposer:
    """Holds the memory that a search reuses."""

    def __init__(self, poses: Poses, effort: Effort) -> None:
        self._poses, self._effort = poses, effort
        self._scratch = search_scratch(poses, effort)
        self._proposals, self._scores = np.zeros((0, 4), np.int64), np.zeros(0, np.float32)

    def scan(self, cells: Levels, mode: ColourMode, skipped: int) -> tuple[np.ndarray, np.ndarray]:
        """Return every hypothesis and its score, until the next scan. `cells` lacks the finest `skipped` levels."""
        effort = self._effort._replace(thorough_from=self._effort.thorough_from - skipped)
        most = int((cells.table[:, 1] * cells.table[:, 2]).sum()) * THOROUGH * max(self._effort.nearest, 1)
        if most > len(self._proposals):
            self._proposals, self._scores = np.zeros((most, 4), np.int64), np.zeros(most, np.float32)
        found = propose(cells, self._poses, *mode[:3], effort, self._scratch, self._proposals, self._scores)
        return self._proposals[:found], self._scores[:found]
