"""How each part is compared with a window: the continuous distance, made local to the part, and its direction."""

import numpy as np

from ...kernels.kernel import bare_kernel
from ...search.layout import BINS, CELL_BYTES, SPACES, WINDOW_BYTES, Parts, in_bytes
from ...search.windows import distance
from ..discriminant import evened
from ..fitting.distance import fit_distance

RIVALS = 512  # windows of clutter against which each part is measured

_PAIRS = 6_000  # of each kind, to fit the distance on
_NEAR = 10  # the rank, among the rivals, of the one that sets a part's scale


def space_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return (..., SPACES): the L1 distance between windows in each feature space."""
    gaps = np.maximum(first, second) - np.minimum(first, second)
    cells = gaps.reshape(*gaps.shape[:-1], 4, CELL_BYTES).sum(axis=-2, dtype=np.float32)
    return cells.reshape(*gaps.shape[:-1], SPACES, BINS) @ np.ones(BINS, np.float32)


def prototypes_of(variants: np.ndarray) -> np.ndarray:
    """Return the mean window of each part, given `variants` (parts, n, WINDOW_BYTES)."""
    return np.rint(variants.mean(axis=1, dtype=np.float32)).astype(np.uint8)


def spreads_of(variants: np.ndarray) -> np.ndarray:
    """Return (parts, SPACES): how far a part's variants lie from it, on average."""
    return space_distances(variants, prototypes_of(variants)[:, None]).mean(axis=1)


def fit_weights(
    variants: np.ndarray, clutter: np.ndarray, spaces: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return the weight of each feature space that best tells a part's `variants` from the windows of `clutter`."""
    parts = random.integers(len(variants), size=_PAIRS)
    prototypes, weights = prototypes_of(variants)[parts], np.zeros(SPACES, np.float32)
    same = space_distances(prototypes, variants[parts, random.integers(variants.shape[1], size=_PAIRS)])
    other = space_distances(prototypes, clutter[random.integers(len(clutter), size=_PAIRS)])
    fitted = fit_distance(np.concatenate([same, other])[:, spaces], np.arange(2 * _PAIRS) >= _PAIRS, prior=0.02)
    weights[spaces] = fitted.weights + 1e-6
    return weights


def fit_parts(
    prototypes: np.ndarray,
    weights: np.ndarray,
    rivals: np.ndarray,
    clutter: tuple[np.ndarray, np.ndarray],
    usual: float,
) -> Parts:
    """`weights` (parts, SPACES) are scaled against the `rivals`, which are windows of clutter.

    `clutter` is the mean of such windows and the inverse of their covariance, and `usual` is as for `evened`.
    """
    weights, distances = weights.astype(np.float32), np.zeros((len(prototypes), len(rivals)), np.float32)
    all_distances(rivals, prototypes, weights, distances)
    weights /= np.partition(distances, _NEAR, axis=1)[:, _NEAR, None] + 1e-6
    origin, precision = clutter
    directions = (prototypes - origin) @ precision
    scales = evened((directions * (prototypes - origin)).sum(axis=1, keepdims=True), usual)
    return Parts(weights, *in_bytes(directions / scales, origin))


@bare_kernel
def all_distances(windows: np.ndarray, prototypes: np.ndarray, weights: np.ndarray, distances: np.ndarray) -> None:
    """Fill (parts, windows) with the continuous distance."""
    for part in range(len(prototypes)):
        for number in range(len(windows)):
            at = number * WINDOW_BYTES
            window = at, at + CELL_BYTES, at + 2 * CELL_BYTES, at + 3 * CELL_BYTES
            distances[part, number] = distance(windows, window, prototypes, weights, part)
