"""Directions that tell a mean from clutter (Fisher's discriminant).

Over a grid of cells or blocks, clutter looks the same everywhere. Its cosine transform is therefore nearly independent
from one frequency to the next, and a small matrix for each frequency stands in for one huge covariance.
"""

import functools

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

_HARMLESS = 0.05  # match to which clutter is brought down


def scatter(rows: np.ndarray) -> np.ndarray:
    """Return the mean outer product of rows that are already centred."""
    rows = rows.astype(np.float32, copy=False)
    return rows.T @ rows / len(rows)


def precision(covariances: np.ndarray, used: np.ndarray, ridge: float) -> np.ndarray:
    """Invert covariances (..., n, n) within the features that are `used`; the rest is zero.

    `ridge` times the mean variance is first added to each variance.
    """
    rows, columns = np.ix_(used, used)
    kept, inverse = covariances[..., rows, columns], np.zeros_like(covariances)
    if used.any():
        added = ridge * kept.diagonal(axis1=-2, axis2=-1).mean() + 1
        inverse[..., rows, columns] = np.linalg.inv(kept + added * np.eye(kept.shape[-1], dtype=np.float32))
    return inverse


@functools.cache
def cosines(length: int) -> np.ndarray:
    """Return the orthonormal cosine transform, a row for each frequency."""
    waves = np.cos(np.pi / length * np.arange(length)[:, None] * (np.arange(length) + 0.5))
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).astype(np.float32)


def _transformed(grids: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return across @ (down @ grids.reshape(len(grids), len(down), -1)).reshape(grids.shape)


def spectrum(grids: np.ndarray) -> np.ndarray:
    """Return (rows, columns, channels, channels): the scatter of centred grids (n, rows, columns, channels)."""
    waves = np.ascontiguousarray(np.moveaxis(_transformed(grids, *map(cosines, grids.shape[1:3])), 0, 2))
    return waves.swapaxes(2, 3) @ waves / len(grids)


def filtered(grids: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Multiply each frequency of grids (n, rows, columns, channels) by its matrix."""
    down, across = map(cosines, grids.shape[1:3])
    waves = _transformed(grids.astype(np.float32, copy=False), down, across)
    return _transformed(np.moveaxis(np.moveaxis(waves, 0, 2) @ matrices, 2, 0), down.T, across.T)


def support_weights(products: np.ndarray, matches: np.ndarray, positives: int, penalty: float) -> np.ndarray:
    """Return how much of each example to add to a direction, so that it fits the object and no longer fits clutter.

    The first examples are the `positives`, and the rest are negated. `products` are those of each with each, and
    `matches` those with the direction. The change is the least that keeps the positives at their mean match and brings
    the others down: a support vector machine with squared errors, drawn towards the direction and solved in its dual.
    """
    wanted = np.repeat([matches[:positives].mean(), -_HARMLESS], [positives, len(matches) - positives])
    factor = np.linalg.cholesky(products + np.eye(len(products)) / (2 * penalty))
    return nnls(factor.T, solve_triangular(factor, wanted - matches, lower=True))[0].astype(np.float32)


def evened(squares: np.ndarray, usual: float) -> np.ndarray:
    """Return the divisor of each direction's product, given the squared distance of its mean from clutter.

    A mean at the `usual` distance then scores 1. One twice as far scores the root of 2, which is half-way between
    letting all clutter score alike and letting every mean score alike.
    """
    return (np.sqrt(np.maximum(squares, 0)) + 1e-3) ** 1.5 * usual**0.5
