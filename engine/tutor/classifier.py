"""Whether a box holds an object, and all of it: a kernel ridge regression on descriptors, for each object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SHARPNESS = 3.0  # of the kernel, exp(sharpness * (cosine - 1)); far from all examples, a score falls to 0
_RIDGE = 0.1


class Example(NamedTuple):
    """`targets` has, for each label, 1 if the box is that object, 0 if it is not, and NaN if that is not known."""

    descriptor: np.ndarray
    targets: np.ndarray


class Classifier:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._descriptors = np.array([example.descriptor for example in examples])
        targets = np.array([example.targets for example in examples], np.float32)
        gram = self._kernel(self._descriptors) + _RIDGE * np.eye(len(examples), dtype=np.float32)
        self._weights = np.zeros_like(targets)
        for label, column in enumerate(targets.T):
            known = np.flatnonzero(~np.isnan(column))
            self._weights[known, label] = np.linalg.solve(gram[np.ix_(known, known)], column[known])

    def scores(self, descriptors: Sequence[np.ndarray]) -> np.ndarray:
        """Return (boxes, labels), from about 0 to about 1."""
        return self._kernel(np.reshape(descriptors, (-1, self._descriptors.shape[1]))) @ self._weights

    def _kernel(self, descriptors: np.ndarray) -> np.ndarray:
        return np.exp(_SHARPNESS * (descriptors @ self._descriptors.T - 1))
