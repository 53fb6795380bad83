"""What a matched patch says about "same or different", given its distances d and its hyper-features h."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...arrays import Form
from ...kernels.kernel import kernel
from .patches import CUES

_SHAPES = (1.0, 400.0)  # bounds on a gamma's shape: below, its density has a pole; above, one patch is too sure
_MEANS = (1e-3, 4.0)  # bounds on a gamma's mean: all that a distance can be
_GAMMA_PENALTY = 1e-3
_LOGISTIC_PENALTY = 1e-4
_SLIGHTEST_DEVIANCE = 1e-4
_SPAN = 4.0  # standard deviations of log d that the entropies are summed over
_STEPS = 16  # values of d at which they are summed


class Gammas(NamedTuple):
    """Equation 5: the log `mean` and log `shape` of each gamma are linear in h.

    Both have a row for different objects, then one for the same object.
    """

    mean: Annotated[np.ndarray, Form(np.float64, (2, CUES, "h"))]
    shape: Annotated[np.ndarray, Form(np.float64, (2, CUES, "h"))]

    def at(self, hyper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the shapes, each (patches, 2, CUES)."""
        means, shapes = ((hyper @ weights.reshape(2 * CUES, -1).T).reshape(-1, 2, CUES) for weights in self)
        return np.exp(np.clip(means, *np.log(_MEANS))), np.exp(np.clip(shapes, *np.log(_SHAPES)))

    def log_ratios(self, distances: np.ndarray, hyper: np.ndarray) -> np.ndarray:
        """Equation 3: return log P(d | same, h) - log P(d | different, h) for each patch."""
        means, shapes = self.at(hyper)
        return _log_ratios(_within_turning_point(distances, means, shapes), means, shapes)

    def information(self, hyper: np.ndarray) -> np.ndarray:
        """Equation 9: return I(d; C | h) for each patch, in nats, summed over the cues."""
        return _mutual_information(*self.at(hyper))


def _within_turning_point(distances: np.ndarray, means: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The ratio of two gammas may turn back in a tail, where a perfect match would count as different. Stop there."""
    extra_shape = shapes[:, 1] - shapes[:, 0]
    extra_rate = shapes[:, 1] / means[:, 1] - shapes[:, 0] / means[:, 0]
    turn = np.divide(extra_shape, extra_rate, out=distances.astype(np.float64), where=extra_shape * extra_rate > 0)
    return np.where(extra_shape > 0, np.maximum(distances, turn), np.minimum(distances, turn))


def predictors(distances: np.ndarray, hyper: np.ndarray) -> np.ndarray:
    """Return the predictor matrix (d, h, dh) of equation 6. As h starts with a one, it is (1, d) times h."""
    factors = np.concatenate([np.ones_like(distances[..., :1]), distances], axis=-1)
    return (factors[..., None] * hyper[..., None, :]).reshape(*hyper.shape[:-1], -1)


def fit_logistic(distances: np.ndarray, hyper: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Return the coefficients of `predictors` for the log odds of "same", with even priors. A row per patch."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(
        C=1 / (_LOGISTIC_PENALTY * len(same)), fit_intercept=False, class_weight="balanced", solver="newton-cholesky"
    )
    return regression.fit(predictors(distances, hyper).astype(np.float64), same).coef_[0]


def fit_gammas(distances: np.ndarray, hyper: np.ndarray, same: np.ndarray) -> Gammas:
    """Fit a double GLM to each class and cue: one for the mean, one for its deviances, whose mean is 1 / shape."""
    gammas = Gammas(*np.zeros((2, 2, CUES, hyper.shape[1])))
    for kind, rows in enumerate((~same, same)):
        features = hyper[rows].astype(np.float64)
        for cue, values in enumerate(distances[rows].astype(np.float64).T):
            gammas.mean[kind, cue] = _fit_gamma_mean(features, values)
            ratios = values / np.exp(features @ gammas.mean[kind, cue])
            deviances = 2 * (ratios - 1 - np.log(ratios)) + _SLIGHTEST_DEVIANCE
            gammas.shape[kind, cue] = -_fit_gamma_mean(features, deviances)
    return gammas


def _fit_gamma_mean(hyper: np.ndarray, values: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import GammaRegressor

    if np.allclose(values, values[0]):  # blank crops; the solver has no slope to follow, and would warn
        return np.log(values[0]) * np.eye(hyper.shape[1])[0]
    # The column of ones stays in, and the penalty leaves it at nothing, so that h may hold no more than it.
    regression = GammaRegressor(alpha=_GAMMA_PENALTY, solver="newton-cholesky").fit(hyper, values)
    return np.concatenate([regression.coef_[:1] + regression.intercept_, regression.coef_[1:]])


@kernel
def _log_scale(mean: float, shape: float) -> float:
    """The part of a gamma's log density that does not depend on d."""
    return shape * math.log(shape / mean) - math.lgamma(shape)


@kernel
def _log_ratios(distances: np.ndarray, means: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    ratios = np.zeros(len(distances))
    for patch in range(len(distances)):
        for cue in range(CUES):
            distance = distances[patch, cue]
            for kind in range(2):
                mean, shape = means[patch, kind, cue], shapes[patch, kind, cue]
                density = _log_scale(mean, shape) + shape * (math.log(distance) - distance / mean)
                ratios[patch] += density if kind else -density
    return ratios


@kernel
def _mutual_information(means: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """H(d) - H(d | C) with even priors, summed on an even grid of log d (the variable changed, the difference not)."""
    information = np.zeros(len(means))
    for patch in range(len(means)):
        for cue in range(CUES):
            mean, shape = means[patch, :, cue], shapes[patch, :, cue]
            width = _SPAN / math.sqrt(min(shape[0], shape[1]))
            lowest = math.log(min(mean[0], mean[1])) - width
            step = (math.log(max(mean[0], mean[1])) + width - lowest) / _STEPS
            scales = _log_scale(mean[0], shape[0]), _log_scale(mean[1], shape[1])
            for index in range(_STEPS):
                log_distance = lowest + (index + 0.5) * step
                distance = math.exp(log_distance)
                log_different = scales[0] + shape[0] * (log_distance - distance / mean[0])
                log_same = scales[1] + shape[1] * (log_distance - distance / mean[1])
                different, same = math.exp(log_different), math.exp(log_same)
                mixed = (different + same) / 2
                if mixed > 0:
                    apart = (different * log_different + same * log_same) / 2
                    information[patch] += step * (apart - mixed * math.log(mixed))
    return information
