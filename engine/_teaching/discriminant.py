"""Directions that tell a mean from clutter (Fisher's discriminant), and their form in bytes."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .._search.layout import LARGEST_BYTE


def scatter(rows: np.ndarray) -> np.ndarray:
    """Return the mean outer product of rows that are already centred."""
    rows = rows.astype(np.float32, copy=False)
    return rows.T @ rows / len(rows)


class Whitener:
    """Divides by a covariance, within the features that are `used`."""

    def __init__(self, covariance: np.ndarray, used: np.ndarray, ridge: float) -> None:
        self._used = np.flatnonzero(used)
        kept = covariance[np.ix_(self._used, self._used)]
        kept[np.diag_indices_from(kept)] += ridge * kept.diagonal().mean() + 1
        self._factor = cho_factor(kept, overwrite_a=True, check_finite=False)

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """Return rows times the inverse covariance, zero in the features that are not used."""
        flat = rows.reshape(-1, rows.shape[-1]).astype(np.float32, copy=False)
        solved = np.zeros_like(flat)
        solved[:, self._used] = cho_solve(self._factor, flat[:, self._used].T, check_finite=False).T
        return solved.reshape(rows.shape)


def evened(squares: np.ndarray, power: float) -> np.ndarray:
    """Return the divisor of each direction's product, given the squared distance of its mean from clutter.

    With a `power` of 0, all clutter scores alike; with 1, every mean scores 1. A median one scores 1 in any case.
    """
    strengths = np.sqrt(np.maximum(squares, 0)) + 1e-3
    return strengths ** (1 + power) * np.median(strengths) ** (1 - power)


def in_bytes(directions: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return signed bytes and (gain, offset), so that gain * (bytes @ x) + offset is direction @ (x - origin)."""
    gains = np.maximum(np.abs(directions).max(axis=-1), 1e-12) / LARGEST_BYTE
    rounded = np.rint(directions / gains[..., None]).astype(np.int8)
    offsets = -gains * np.einsum("...i,...i", rounded, origin.astype(np.float32))
    return rounded, np.stack([gains, offsets], axis=-1).astype(np.float32)
