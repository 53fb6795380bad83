"""How well an identifier tells same from different on labelled pairs, and how quickly."""

import time
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from sklearn.metrics import precision_recall_curve

from keepsight.engine.identify.pairwise.identifier import UNTRAINED, Identifier, Method, general_identifier
from keepsight.engine.identify.pairwise.patches import PATCHES
from keepsight.engine.progress import Progress

from .pairs import PairedCrops

RECALLS = (40, 60, 80)
"""Percent, as in the paper's table."""

_MILLISECONDS = 1000


class PairScores(NamedTuple):
    """The curve of one method with so many patches. `milliseconds` go from two crops in memory to their score.

    At a score of 0.5, `missed` percent of the same pairs are called different, and `confused` of the others same.
    """

    method: str
    patches: int
    precision: np.ndarray
    recall: np.ndarray
    missed: float
    confused: float
    milliseconds: float

    def precision_at(self, percent: int) -> float:
        """Return the precision, in percent, at the highest threshold that reaches this recall."""
        return 100 * float(self.precision[100 * self.recall >= percent][-1])

    def summary(self) -> dict[str, object]:
        """Return the figures that `identify evaluate` prints."""
        precisions = {f"precision_at_{percent}": round(self.precision_at(percent), 1) for percent in RECALLS}
        errors = {"missed": round(self.missed, 1), "confused": round(self.confused, 1)}
        return (
            {"method": self.method, "patches": self.patches} | precisions | errors | {"ms": round(self.milliseconds, 2)}
        )


def score_pairs(identifier: Identifier, data: PairedCrops, few_patches: int, report: Progress) -> list[PairScores]:
    """Score the pairs by both methods, whose models every identifier holds, with all patches and few.

    For comparison, score them with no hyper-features, and with those that serve where none were trained.
    """
    counts = dict.fromkeys((len(PATCHES), min(few_patches, len(PATCHES))))
    trials = [(method, replace(identifier, method=method), count) for method in get_args(Method) for count in counts]
    baselines = ("untrained", UNTRAINED, len(PATCHES)), ("general", general_identifier(), min(counts))
    return [_score(*trial, data, report) for trial in (*trials, *baselines)]


def _score(method: str, identifier: Identifier, patches: int, data: PairedCrops, report: Progress) -> PairScores:
    log_odds, seconds = np.empty((2, len(data.pairs)))
    for index, (left, right) in enumerate(data.pairs):
        report(f"Comparing: {method}, {patches} patches", index / len(data.pairs))
        began = time.perf_counter()
        probe = identifier.probe(identifier.describe(data.crops[left]), patches)
        log_odds[index] = identifier.log_odds(probe, identifier.describe(data.crops[right]))
        seconds[index] = time.perf_counter() - began
    precision, recall, _ = precision_recall_curve(data.same, log_odds)
    missed, confused = (100 * float(np.mean(wrong)) for wrong in (log_odds[data.same] < 0, log_odds[~data.same] >= 0))
    return PairScores(method, patches, precision, recall, missed, confused, _MILLISECONDS * float(np.median(seconds)))
