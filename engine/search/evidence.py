"""The evidence for a hypothesis: the log odds that it is its object, as a weighted sum of clues.

The weights are those of a logistic regression, and are the same for every model. `benchmarks/calibration.py` fits them.
"""

from typing import NamedTuple

import numpy as np

from .classification import Matches
from .colours import Colours

_USUAL_SIZE = 64  # pixels at the working resolution
_MOST_DOUBLINGS = 0.7  # above that, which still count
_CAUTION = 1.0  # further evidence asked of an object with one view; it falls as the views grow in number
_VETO = 120.0  # evidence lost for each unit by which a negative example matches better
_LEAST_GAP = 0.1
_VETO_MARGIN = 0.03  # by which the object must match better, to lose none


class Weights(NamedTuple):
    """Of each clue. The first seven clues are the `Matches` and the `Colours`."""

    rigid: float = 21
    loose: float = 21
    orderless: float = -33
    shared: float = 3.7
    spilled: float = -3.5
    merged: float = -3.2
    pattern: float = 1.5
    size: float = 1.5  # in doublings: there are fewer large windows to match by chance
    skew: float = -2.6  # logarithm of how far the alignment has stretched the view one way
    views: float = -0.8  # logarithm of the object's views, each of which is another chance for clutter
    even: float = -11.4  # always 1


WEIGHTS = Weights()


def clues_of(
    matches: Matches, colours: Colours, stretches: np.ndarray, sizes: np.ndarray, views: np.ndarray, grey: bool
) -> np.ndarray:
    """Return a row for each of the `Weights`, and a column for each hypothesis.

    `stretches` (n, 2, 2) map each view, as it was taught, onto its hypothesis. `views` counts those of its object.
    """
    clues = np.ones((len(WEIGHTS), len(sizes)), np.float32)
    clues[:7] = *matches, colours.shared, colours.spilled, colours.merged, colours.pattern
    clues[[3, 4, 6]] *= not grey  # the clues of hue
    clues[7] = np.minimum(np.log2(sizes / _USUAL_SIZE + 1e-3), _MOST_DOUBLINGS)
    squares = (stretches * stretches).sum(axis=(1, 2)) / (2 * np.abs(np.linalg.det(stretches)) + 1e-6)
    clues[8], clues[9] = np.arccosh(np.maximum(squares, 1)), np.log(views)
    return clues


def evidence_of(clues: np.ndarray) -> np.ndarray:
    """Weigh the clues. A false alert costs more than a late one, and few views are the least sure, so they pay more."""
    return np.dot(WEIGHTS, clues) - _CAUTION * np.exp(-clues[9])


def veto_of(as_view: np.ndarray, as_negative: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """Return the evidence lost by hypotheses that match a negative example as well as their view.

    `likeness` is the cosine between the two. The more alike they are, the more a small difference in match counts.
    """
    return _VETO * np.maximum(as_negative - as_view + _VETO_MARGIN, 0) / np.maximum(1 - likeness, _LEAST_GAP)
