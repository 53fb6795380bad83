"""The classification's whitening, and a view's direction: its mean, refined against its best matches in clutter."""

import cv2
import numpy as np

from ...search.classification import HUE
from ...search.layout import FINE_GRID, LARGEST_BYTE, NODE_BYTES, Classifiers, Whitening, in_bytes, unit
from ..discriminant import support_weights
from ..imagery.sprites import Sprite, square_of
from ..settings import TeachingSettings

_SUBDIVISION = 8  # of a block's side, to measure how much of it the object covers


def fit_whitening(origin: np.ndarray, spectrum: np.ndarray, settings: TeachingSettings) -> Whitening:
    """Return what whitens fine descriptors with this mean block and spectrum. Hue is kept apart from the rest."""
    covariances = spectrum.reshape(-1, NODE_BYTES, NODE_BYTES) * (HUE[:, None] == HUE)
    ridge = settings.fine_ridge * covariances.diagonal(axis1=1, axis2=2).mean() + 1
    variances, axes = np.linalg.eigh(covariances + ridge * np.eye(NODE_BYTES))
    matrices = axes / np.sqrt(variances[:, None]) @ axes.swapaxes(1, 2)
    gains = np.abs(matrices).max(axis=(1, 2)) / LARGEST_BYTE
    return Whitening(origin, np.rint(matrices / gains[:, None, None]).astype(np.int8), gains.astype(np.float32))


def coverage_of(sprite: Sprite) -> np.ndarray:
    """Return the share of each block of a fine descriptor that lies on the object."""
    alpha = square_of(sprite, 0, _SUBDIVISION * FINE_GRID, _SUBDIVISION * (FINE_GRID - 1))[..., 3]
    return cv2.resize(alpha, (FINE_GRID, FINE_GRID), interpolation=cv2.INTER_AREA).ravel() / np.float32(255)


def mean_direction(variants: np.ndarray, origin: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Return the direction from clutter's `origin` to whitened variants. Blocks count as far as they are covered."""
    return unit((variants.mean(axis=0) - origin) * np.repeat(coverage, NODE_BYTES))


def fit_classifier(direction: np.ndarray, positives: np.ndarray, negatives: np.ndarray, penalty: float) -> Classifiers:
    """Refine a direction on whitened descriptors."""
    signed = np.concatenate([positives, -negatives])
    weights = support_weights(signed @ signed.T, signed @ direction, len(positives), penalty)
    refined = unit(direction + weights @ signed)
    return Classifiers(*in_bytes(refined[None], np.zeros_like(refined)))
