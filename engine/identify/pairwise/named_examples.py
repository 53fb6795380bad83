"""Named examples that a crop is compared with one by one. It needs no fitting, so one photo of one name will do."""

from collections.abc import Sequence

import numpy as np

from .identifier import UNTRAINED, Identifier, Probe, probability

_USUAL_MATCH = 2.0  # log odds that the untrained identifier gives one object, and their opposite two objects
_TRIAL_EXAMPLES = 20  # that are compared with all the others to set the threshold
_CAUTION = 0.5  # at 1, the identities would share the odds of one; but then few are ever recognised


def threshold_among(identities: int) -> float:
    """Return the log odds that a match must reach. Among many identities, one would else match by chance."""
    return _CAUTION * float(np.log(identities))


class NamedExamples:
    """Scores each name by the best of its examples."""

    def __init__(self, names: Sequence[str], crops: Sequence[np.ndarray] | np.ndarray, identifier: Identifier) -> None:
        self._names = np.array(names, object)
        self._identifier = identifier
        self._examples = [identifier.describe(crop) for crop in crops]
        self._threshold = self._fit_threshold() if identifier is UNTRAINED else threshold_among(len(set(names)))

    def scores(self, image: np.ndarray) -> dict[str, float]:
        """Return, for each name, the probability that the crop shows it."""
        log_odds = self._log_odds(self._identifier.quick_probe(self._identifier.describe(image))) - self._threshold
        return {self._names[index]: probability(log_odds[index]) for index in np.argsort(log_odds)}

    def _log_odds(self, probe: Probe) -> np.ndarray:
        return np.array([self._identifier.log_odds(probe, example) for example in self._examples])

    def _fit_threshold(self) -> float:
        """Untrained, the scale is not made for these objects. Go half-way from a match to the nearest other name."""
        own, others = [], []
        for index in np.unique(np.linspace(0, len(self._examples) - 1, _TRIAL_EXAMPLES).astype(int)):
            log_odds = np.delete(self._log_odds(self._identifier.probe(self._examples[index])), index)
            namesakes = np.delete(self._names, index) == self._names[index]
            own += [log_odds[namesakes].max()] if namesakes.any() else []
            others.append(log_odds[~namesakes].max(initial=-_USUAL_MATCH))
        return float(np.median(own or [_USUAL_MATCH]) + np.median(others)) / 2
