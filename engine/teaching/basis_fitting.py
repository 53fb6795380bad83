"""Fitting a basis. No taught view takes part: shapes cut from the clutter stand in for objects."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ..progress import Progress
from ..search.classification import whitened
from ..search.histograms import windows_of
from ..search.layout import CELL_BYTES, FINE_GRID, GRID, NODE_BYTES, POSE_SIZES, Shared
from ..search.patches import describe_warps
from .basis import Basis, Statistics
from .classifying.classifiers import fit_whitening
from .classifying.templates import aligned_variants
from .discriminant import scatter, spectrum
from .imagery.clutter import sample_of
from .imagery.sprites import Sprite, sprite_of
from .imagery.variants import wobbles
from .material import Clutter
from .proposing.index import grow_nodes
from .proposing.parts import fit_weights, spreads_of
from .proposing.pose_filters import neighbour_covariances
from .proposing.poses import paint_pose
from .scenes import Scenes, scenes_of
from .settings import TeachingSettings

_STAGE = "Studying the clutter"
_WINDOWS = 24_000  # of clutter
_PARTS = 28  # of each sample
_PATCHES = 1_000  # of clutter, for the later stages
_PATCH_SIDES = (36, 160)  # pixels, the root of their area
_PATCH_VARIANTS = 4  # of each sample


@threadpool_limits.wrap(1)  # sums that are split over threads round differently
def fit_basis(clutter: tuple[Clutter, ...], progress: Progress, settings: TeachingSettings) -> Basis:
    progress(_STAGE, 0)
    scenes, random = scenes_of(clutter, settings), np.random.default_rng(0)
    samples = [sprite_of(sample_of(scenes.pyramid.picture, random)) for _ in range(settings.samples)]
    windows = scenes.windows(_WINDOWS, random)
    mean = windows.mean(axis=0, dtype=np.float32)
    parts = np.ascontiguousarray(np.concatenate([_parts_of(sample, scenes, settings, random) for sample in samples]))
    weights, trees = [], []
    for number, spaces in enumerate(settings.spaces):
        progress(_STAGE, (number + 1) / 4)
        weights.append(fit_weights(parts, windows, spaces, random))
        trees.append(grow_nodes(parts, spaces, settings))
    progress(_STAGE, 3 / 4)
    _, patch_mean, patch_spectrum = _patches(scenes, samples, GRID, settings, random)
    fine, fine_mean, fine_spectrum = _patches(scenes, samples, FINE_GRID, settings, random)
    whitening = fit_whitening(fine_mean, fine_spectrum, settings)
    statistics = Statistics(
        mean,
        scatter(windows - mean),
        neighbour_covariances(scenes.pyramid.maps()[1:4], mean[:CELL_BYTES]),
        np.array(weights),
        spreads_of(parts[::_PARTS]).mean(axis=0) + 1,
        patch_mean,
        patch_spectrum,
        np.array([whitened(fine, whitening, grey).mean(axis=0) for grey in (False, True)]),
    )
    return Basis(clutter, statistics, Shared(whitening, *trees))


def _parts_of(sample: Sprite, scenes: Scenes, settings: TeachingSettings, random: np.random.Generator) -> np.ndarray:
    """Return (parts, n, WINDOW_BYTES): the variants of some windows on a sample."""
    warp = random.choice(POSE_SIZES) * wobbles(1, settings.least_rotation, 0, 0, random)[0] @ sample.shape
    painted = paint_pose(sample, warp, scenes.painter, settings, random)
    return windows_of(painted.cells, *random.permutation(painted.places)[:_PARTS].T).swapaxes(0, 1)


def _patches(
    scenes: Scenes, samples: Sequence[Sprite], grid: int, settings: TeachingSettings, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return descriptors of clutter, their mean block, and the spectrum of what varies in them and within a view."""
    sides = np.geomspace(*_PATCH_SIDES, _PATCHES)[:, None, None]
    centres = random.uniform(0, scenes.pyramid.shape[::-1], (_PATCHES, 2))[..., None]
    warps = np.concatenate([sides * wobbles(_PATCHES, settings.least_rotation, 0, 0.15, random), centres], axis=2)
    clutter = describe_warps(scenes.pyramid.pictures, warps.astype(np.float32), grid)
    mean = clutter.reshape(-1, NODE_BYTES).mean(axis=0).astype(np.float32)
    variants = np.array([aligned_variants(sample, _PATCH_VARIANTS, scenes.painter, grid, random) for sample in samples])
    within = variants - variants.mean(axis=1, keepdims=True, dtype=np.float32)
    shape = -1, grid, grid, NODE_BYTES
    return clutter, mean, spectrum(clutter.reshape(shape) - mean) + settings.within * spectrum(within.reshape(shape))
