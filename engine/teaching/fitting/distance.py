"""The continuous distance: a weighted sum of elementary distances that gives the log odds of "different"."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


class FittedDistance(NamedTuple):
    """H = elementary @ weights + offset. `cost` is the regularised negative log likelihood of a pair."""

    weights: np.ndarray
    offset: float
    cost: float


def fit_distance(
    elementary: np.ndarray, different: np.ndarray, importance: np.ndarray | None = None, prior: float = 1e-3
) -> FittedDistance:
    """Minimise the thesis's cost (4.17) over weights that are not negative.

    `elementary` is (pairs, distances) and `different` says which pairs are of two classes. Without `importance`, the
    two kinds of pair count equally. `prior` pulls the weights of the standardised distances towards zero.
    """
    if importance is None:
        importance = np.where(different, (~different).sum(), different.sum())
    share = importance / importance.sum()
    centre, spread = elementary.mean(axis=0), np.maximum(elementary.std(axis=0), 1e-6)
    signed = np.column_stack([(elementary - centre) / spread, np.ones(len(elementary))])
    signed *= np.where(different, 1.0, -1.0)[:, None]

    def cost_and_slope(values: np.ndarray) -> tuple[float, np.ndarray]:
        margins, shrunk = signed @ values, np.append(values[:-1], 0)
        cost = share @ np.logaddexp(0, -margins) + prior * shrunk @ shrunk / 2
        return cost, prior * shrunk - (share * expit(-margins)) @ signed

    bounds = [(0, None)] * elementary.shape[1] + [(None, None)]
    best = minimize(cost_and_slope, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    weights = best.x[:-1] / spread
    return FittedDistance(weights, float(best.x[-1] - weights @ centre), float(best.fun))
