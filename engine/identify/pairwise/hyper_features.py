"""Hyper-features: what can be told of a patch from its own crop, before any match is tried."""

from itertools import combinations_with_replacement
from typing import Annotated, NamedTuple

import numpy as np

from ...arrays import Form
from ..maps import CELLS, DIRECTIONS, Maps
from .patches import PATCHES, patch_means

BASE_FEATURES = ("x", "y", "side", "intensity", "saturation", "edge energy", "upright edges", "novelty")
DEGREE = 3
CHOSEN = 20

_PLACES = np.column_stack([PATCHES[:, 1::-1] + PATCHES[:, 2:] / 2, PATCHES[:, 2]]).astype(np.float32) / CELLS
_FARTHEST = 3.0  # standard deviations at which a base feature is cut off: cubes extrapolate badly
_SLIGHTEST_SPREAD = 1e-3
_ALL_MONOMIALS = np.array(list(combinations_with_replacement(range(len(BASE_FEATURES) + 1), DEGREE)))[1:]
_MOST_ROWS = 40_000  # patches that LARS looks at


class HyperFeatures(NamedTuple):
    """The `centre` and `spread` of the base features, and the chosen `monomials`.

    A monomial lists its factors: 0 is the number one, and k is base feature k - 1.
    """

    centre: Annotated[np.ndarray, Form(np.float32, (len(BASE_FEATURES),))]
    spread: Annotated[np.ndarray, Form(np.float32, (len(BASE_FEATURES),), _SLIGHTEST_SPREAD)]
    monomials: Annotated[np.ndarray, Form(np.int64, ("monomials", DEGREE), 0, len(BASE_FEATURES) + 1)]

    def expand(self, base: np.ndarray) -> np.ndarray:
        """Turn base features (..., BASE_FEATURES) into h (..., 1 + monomials), whose first column is one."""
        factors = np.ones((*base.shape[:-1], len(BASE_FEATURES) + 1), np.float32)
        factors[..., 1:] = np.clip((base - self.centre) / self.spread, -_FARTHEST, _FARTHEST)
        expanded = np.ones((*base.shape[:-1], len(self.monomials) + 1), np.float32)
        for column in self.monomials.T:
            expanded[..., 1:] *= factors[..., column]
        return expanded


NO_HYPER_FEATURES = HyperFeatures(
    np.zeros(len(BASE_FEATURES), np.float32), np.ones(len(BASE_FEATURES), np.float32), _ALL_MONOMIALS[:0]
)


def base_features(maps: Maps, whitened: np.ndarray) -> np.ndarray:
    """Return (patches, BASE_FEATURES). Novelty is the energy that whitening leaves in the patch."""
    energy = maps.edges**2
    planes = [
        maps.colours[..., 0],
        np.hypot(maps.colours[..., 1], maps.colours[..., 2]),
        np.einsum("yxd->yx", energy),
        energy[..., 0] + energy[..., DIRECTIONS // 2],
        np.einsum("yxd,yxd->yx", whitened, whitened),
    ]
    return np.column_stack([_PLACES, np.sqrt(np.maximum(patch_means(np.dstack(planes)), 0))])


def choose_hyper_features(base: np.ndarray, distances: np.ndarray, same: np.ndarray) -> HyperFeatures:
    """Choose monomials by least angle regression of each cue's distance, among same and among different patches.

    All three arrays have a row per matched patch. The regressions take turns to name their next monomial.
    """
    from sklearn.linear_model import lars_path_gram

    every = HyperFeatures(base.mean(axis=0), base.std(axis=0) + _SLIGHTEST_SPREAD, _ALL_MONOMIALS)
    sample = np.random.default_rng(0).permutation(len(base))[:_MOST_ROWS]
    turns = []
    for rows in (sample[same[sample]], sample[~same[sample]]):
        candidates = _standardised(every.expand(base[rows])[:, 1:])
        gram = candidates.T @ candidates + _SLIGHTEST_SPREAD * len(rows) * np.eye(len(_ALL_MONOMIALS))
        for correlations in _standardised(distances[rows]).T @ candidates:
            _, order, _ = lars_path_gram(correlations, gram, n_samples=len(rows), max_iter=CHOSEN, method="lar")
            turns += list(enumerate(order))
    chosen = list(dict.fromkeys(monomial for _, monomial in sorted(turns)))[:CHOSEN]
    return every._replace(monomials=_ALL_MONOMIALS[chosen])


def _standardised(columns: np.ndarray) -> np.ndarray:
    columns = columns.astype(np.float64)
    return (columns - columns.mean(axis=0)) / (columns.std(axis=0) + _SLIGHTEST_SPREAD)
