"""Learning an identifier from pairs of crops that are known to be the same or different."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ...errors import KeepsightError
from ...progress import Progress, unreported
from ..maps import Maps, map_crop, standard_crop
from .evidence import fit_gammas, fit_logistic
from .hyper_features import choose_hyper_features
from .identifier import PATCH_COUNTS, UNTRAINED, Example, Identifier, Method, whiten
from .patches import PATCHES, WIDEST_REACH, Search, patch_distances, rank_patches
from .whitening import NO_WHITENING, fit_whitening

MOST_PAIRS = 4000
"""Of each class, at most this many pairs are learned from. More add time and memory, and little else."""

_SEARCHES = [Search(reach, mirrored) for mirrored in (False, True) for reach in (2, 1, 4, WIDEST_REACH)]
_WORTHWHILE = 0.003  # gain in area under the ROC curve for which a later search displaces an earlier one
_TRIAL_PAIRS = 500  # of each class, on which the searches are tried
_FOLDS = 4
_MOST_PATCHES = 150_000  # rows of the regressions
_SLIGHTEST_SPREAD = 1e-6


def train_identifier(
    crops: Sequence[np.ndarray],
    pairs: np.ndarray,
    same: np.ndarray,
    method: Method = "discriminative",
    progress: Progress = unreported,
    one_kind: bool = True,
) -> Identifier:
    """Learn from `pairs` (count, 2) of indexes into `crops`; `same` says which of them show one object.

    Only objects of `one_kind` have a typical look and typical changes, for whitening to take out.
    """
    same = np.asarray(same, bool)
    if same.all() or not same.any():
        raise KeepsightError("training needs both same and different pairs; add some of the kind that is missing")
    kept = spread_sample(same, MOST_PAIRS)
    used, places = np.unique(np.asarray(pairs)[kept], return_inverse=True)
    pairs, same = places.reshape(-1, 2), same[kept]
    maps = []
    for index in used:
        maps.append(map_crop(standard_crop(crops[index])))
        progress("Describing crops", len(maps) / len(used))
    edges = np.array([each.edges for each in maps])
    if one_kind:
        whitening = fit_whitening(edges, pairs[same])
        examples = _held_out_examples(maps, edges, pairs, same, progress)
    else:
        whitening = NO_WHITENING
        examples = [(whiten(maps[left], whitening), whiten(maps[right], whitening)) for left, right in pairs]
    search = _best_search(examples, same, progress)
    progress("Fitting the patch models", 0)
    distances = _distances(examples, search)
    base = np.array([left.base for left, _ in examples])

    rows = np.unravel_index(
        np.random.default_rng(0).permutation(distances[..., 0].size)[:_MOST_PATCHES], base.shape[:2]
    )
    features = choose_hyper_features(base[rows], distances[rows], same[rows[0]])
    hyper = features.expand(base)
    sample = distances[rows], hyper[rows], same[rows[0]]
    fitted = Identifier(
        method, search, whitening, features, fit_gammas(*sample), fit_logistic(*sample), UNTRAINED.calibration
    )
    return replace(fitted, calibration=_calibrate(fitted, distances, hyper, same))


def spread_sample(same: np.ndarray, most: int) -> np.ndarray:
    """Return the indexes, in order, of at most `most` pairs of each class, evenly spread."""
    classes = np.flatnonzero(same), np.flatnonzero(~same)
    picks = [rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)] for rows in classes]
    return np.sort(np.concatenate(picks))


def _held_out_examples(
    maps: list[Maps], edges: np.ndarray, pairs: np.ndarray, same: np.ndarray, progress: Progress
) -> list[tuple[Example, Example]]:
    """Whiten each pair by what other pairs taught, or same pairs would look closer than they ever will in use.

    A fold is a run of each class, since the pairs of one object tend to be listed together.
    """
    folds = np.empty(len(pairs), int)
    for rows in (same, ~same):
        folds[rows] = np.arange(rows.sum()) * _FOLDS // rows.sum()
    examples = {}
    for fold in range(_FOLDS):
        progress("Learning what pose and light change", fold / _FOLDS)
        whitening = fit_whitening(edges, pairs[same & (folds != fold)])
        for index in np.unique(pairs[folds == fold]):
            examples[fold, index] = whiten(maps[index], whitening)
    return [(examples[fold, left], examples[fold, right]) for fold, (left, right) in zip(folds, pairs, strict=True)]


def _best_search(examples: list[tuple[Example, Example]], same: np.ndarray, progress: Progress) -> Search:
    """A wide search forgives poor alignment, but lets different objects match too. The pairs show which matters."""
    trial = spread_sample(same, _TRIAL_PAIRS)
    best, best_area = _SEARCHES[0], 0.0
    for done, search in enumerate(_SEARCHES):
        progress("Choosing how far to search", done / len(_SEARCHES))
        distances = _distances([examples[index] for index in trial], search)
        area = roc_auc_score(same[trial], -distances[..., 0].mean(axis=1))
        if area > best_area + _WORTHWHILE:
            best, best_area = search, area
    return best


def _distances(examples: list[tuple[Example, Example]], search: Search) -> np.ndarray:
    return np.array([patch_distances(left.maps, right.maps, PATCHES, search) for left, right in examples])


def _calibrate(identifier: Identifier, distances: np.ndarray, hyper: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Fit, for each number of patches, the line from their mean evidence to the log odds."""
    orders = np.array([rank_patches(identifier.gammas.information(features), len(PATCHES)) for features in hyper])
    ranked = np.take_along_axis(np.array(list(map(identifier.evidence, distances, hyper))), orders, axis=1)
    lines = []
    for count in PATCH_COUNTS:
        evidence = ranked[:, :count].mean(axis=1, keepdims=True)
        spread = evidence.std() + _SLIGHTEST_SPREAD
        line = LogisticRegression(class_weight="balanced").fit(evidence / spread, same)
        lines.append((line.coef_[0, 0] / spread, line.intercept_[0]))
    return np.array(lines)
