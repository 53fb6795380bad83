"""Chooses a threshold for each object from the verdicts on labelled pictures."""

import numpy as np

from keepsight.engine.detection import DEFAULT_MIN_SCORE

from .scoring import Scores

FEWEST_LABELLED = 10
"""Of an object. With fewer, its threshold would follow the accidents of a picture or two."""

# The labelled pictures show little of the clutter that the object will meet, so the lowest scores are never trusted.
_CANDIDATES = np.arange(15, 96, 5) / 100
_FALSE_COST = 2  # misses that a false detection is worth: a missed object may still be found in the next frame
_PULL = 4  # misses that a move across the whole scale must save, so that a move needs a reason


def recommended_thresholds(scores: Scores) -> dict[str, float]:
    """Return the threshold with the least costly mistakes, for each object that is labelled often enough."""
    return {label: _best(scores, label) for label, count in sorted(scores.wanted.items()) if count >= FEWEST_LABELLED}


def _best(scores: Scores, label: str) -> float:
    ranked = scores.ranked(label)
    kept = np.array([verdict.score for verdict in ranked]) >= _CANDIDATES[:, None]
    gains = kept @ np.array([1 if verdict.hit else -_FALSE_COST for verdict in ranked])
    return float(_CANDIDATES[np.argmax(gains - _PULL * np.abs(_CANDIDATES - DEFAULT_MIN_SCORE))])
