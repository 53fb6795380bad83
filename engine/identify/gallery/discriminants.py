"""Fisher-like linear discriminators (section 5.2): planes that part the names, above all those still confused."""

import numpy as np
from scipy.linalg import eigh

_STARTS = 3  # principal directions of the weighted differences, which the alternation begins from
_MOST_ROUNDS = 6
_SETTLED = 0.999  # cosine between two successive normals at which the alternation stops
_RIDGE = 0.3  # share of the mean spread that is added to every direction, as there are few points for a plane
_TINY = 1e-12


def candidate_normals(points: np.ndarray, names: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Figure 5.1: return the unit normals that the two eigenproblems lead to, from several starts.

    `points` is (count, dimensions), `names` numbers them, and `weights` (count, count) is w of equation 5.1.
    """
    _, numbers = np.unique(names, return_inverse=True)
    membership = np.eye(numbers.max() + 1)[numbers]
    centred = points - points.mean(axis=0, dtype=np.float64)
    starts = np.linalg.eigh(_scatter(centred, weights))[1].T[::-1][:_STARTS]
    return [_alternate(centred, membership, weights, start) for start in starts]


def _alternate(points: np.ndarray, membership: np.ndarray, weights: np.ndarray, normal: np.ndarray) -> np.ndarray:
    total = _scatter(points, weights)
    for _ in range(_MOST_ROUNDS):
        sides = membership @ _best_sides(points @ normal, membership, weights)
        agreeing = _scatter(points, weights * np.outer(sides, sides))
        better = _largest(total - agreeing, _ridged(total + agreeing))  # equation 5.5
        better /= np.linalg.norm(better)
        normal, settled = better, abs(better @ normal) > _SETTLED
        if settled:
            break
    return normal


def _best_sides(projections: np.ndarray, membership: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Equation 5.4: return each name's side of the plane, as 1 or -1. All its photos share the one value.

    The thesis keeps the relaxed values, but then a few names outweigh the rest and the same plane comes back.
    """
    separations = membership.T @ (weights * np.subtract.outer(projections, projections) ** 2) @ membership
    degrees = np.diag(separations.sum(axis=1))
    return np.sign(_largest(degrees - separations, _ridged(degrees + separations)))


def _scatter(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Half the sum over pairs of w (v - v')(v - v')^T, by way of the graph's Laplacian."""
    return points.T @ (weights.sum(axis=1)[:, None] * points - weights @ points)


def _ridged(matrix: np.ndarray) -> np.ndarray:
    return matrix + (_RIDGE * matrix.diagonal().mean() + _TINY) * np.eye(len(matrix))


def _largest(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Return the x that maximises (x above x) / (x below x)."""
    last = len(above) - 1
    return eigh(above, below, subset_by_index=(last, last))[1][:, 0]
