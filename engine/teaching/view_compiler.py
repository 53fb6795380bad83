"""Compiling views against a basis, on one thread, since sums that are split over threads round differently."""

import functools
from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from ..boxes import iou
from ..progress import Progress
from ..search import layout
from ..search.classification import HUE, whitened
from ..search.layout import Classifiers, CompiledView, Parts, PoseFilters, Poses, Templates, ViewMode, Views
from ..search.patches import describe_warps
from ..search.scoring import boxes_of, sizes_of
from .basis import Basis
from .classifying.classifiers import coverage_of, fit_classifier, mean_direction
from .classifying.mining import Examples, hardest_warps
from .classifying.templates import aligned_variants, fit_templates, refine_match, slopes_of
from .discriminant import precision
from .imagery.clutter import collage
from .imagery.sprites import Sprite, sprite_of, swatch_of
from .material import Crop
from .proposing.index import leaves_of
from .proposing.parts import RIVALS, fit_parts, spreads_of
from .proposing.pose_filters import fit_pose_filters, lattice_precision
from .proposing.poses import Posed, pose_view
from .scenes import pyramid_of, scenes_of
from .settings import TeachingSettings

USUAL = TeachingSettings()
_threads = ThreadpoolController()
_GRIDS = layout.GRID, layout.FINE_GRID
_ON_OBJECT = 0.35  # IoU with a copy of the view, from which a match is no mistake
_SAME_THING = 0.6  # of its size: how near to an unmarked copy of the object a match must lie to be part of it


class ViewCompiler:
    """Holds what is worked out from the basis once. What it compiles does not depend on what it compiled before."""

    def __init__(self, basis: Basis, rotation: float, settings: TeachingSettings) -> None:
        self._basis, self._rotation, self._settings = basis, rotation, settings
        self._scenes, statistics = scenes_of(basis.clutter, settings), basis.statistics
        self._rivals = self._scenes.windows(RIVALS, np.random.default_rng(0))
        features = [np.tile(np.repeat(used, layout.BINS), 4) for used in settings.spaces]
        self._windows = [
            (statistics.window_mean, precision(statistics.window_covariance, used, settings.part_ridge))
            for used in features
        ]
        channels = np.ones_like(HUE), ~HUE
        self._patches = [precision(statistics.patch_spectrum, used, settings.template_ridge) for used in channels]
        self._lattice = functools.cache(
            lambda shape: lattice_precision(statistics.neighbours, shape, settings.spaces[0], settings.pose_ridge)
        )

    def compile(self, crop: Crop) -> CompiledView:
        settings, statistics, painter = self._settings, self._basis.statistics, self._scenes.painter
        sprite, random = sprite_of(crop), np.random.default_rng(int(crop.id, 16))
        posed = pose_view(sprite, self._rotation, painter, self._windows[0], settings, random)
        leaves = [leaves_of(posed.variants, nodes) for nodes in (self._basis.shared.colour, self._basis.shared.grey)]
        precisions = [self._lattice(lattice.shape[:2]) for lattice in posed.lattices]
        filters = fit_pose_filters(posed.lattices, precisions, statistics.window_mean[: layout.CELL_BYTES], settings)
        templates, classifiers = self._later_stages(crop, sprite, posed.poses, filters[0], random)
        stages = leaves, self._parts(posed), filters, templates, classifiers
        views = Views(sprite.outline[None], sprite.warp[None].astype(np.float32), swatch_of(sprite)[None])
        return CompiledView(views, posed.poses, *(ViewMode(*mode) for mode in zip(*stages, strict=True)))

    def _parts(self, posed: Posed) -> list[Parts]:
        settings, statistics, prototypes = self._settings, self._basis.statistics, posed.poses.prototypes
        steadiness = 2 * statistics.spread / (spreads_of(posed.variants) + statistics.spread)
        weights = statistics.weights[:, None] * steadiness ** (2 * settings.locality)
        if not settings.learned_weights:
            weights[:] = np.array(settings.spaces)[:, None]
        modes = zip(weights, self._windows, settings.part_strengths, strict=True)
        return [fit_parts(prototypes, own, self._rivals, clutter, usual) for own, clutter, usual in modes]

    def _later_stages(
        self, crop: Crop, sprite: Sprite, poses: Poses, filters: PoseFilters, random: np.random.Generator
    ) -> tuple[list[Templates], list[Classifiers]]:
        """Fit the alignment and the classification to the view's variants, and refine both on their mistakes."""
        settings, statistics, whitening = self._settings, self._basis.statistics, self._basis.shared.whitening
        (strip, painter), origin = self._scenes, np.tile(statistics.patch_mean, layout.GRID * layout.GRID)
        coarse, fine = (aligned_variants(sprite, settings.aligned_variants, painter, grid, random) for grid in _GRIDS)
        slopes, coverage = slopes_of(sprite, painter, random), coverage_of(sprite)
        templates = [fit_templates(coarse, slopes, origin, inverse) for inverse in self._patches]
        positives = [whitened(fine, whitening, grey) for grey in (False, True)]
        directions = [mean_direction(*pair, coverage) for pair in zip(positives, statistics.fine_means, strict=True)]

        in_clutter = hardest_warps(strip, poses, filters, templates[0], settings.hardest)
        described = describe_warps(strip.pictures, in_clutter, layout.FINE_GRID)
        matches = whitened(described, whitening, False) @ directions[0]
        in_clutter = in_clutter[~_near(in_clutter, in_clutter[matches > settings.unmarked])]
        picture, copies = collage(crop, strip.picture, random)
        pasted = pyramid_of(picture)
        on_copies = hardest_warps(pasted, poses, filters, templates[0], settings.details)
        boxes = boxes_of(sprite.outline[None], on_copies, pasted.shape).tolist()
        on_copies = on_copies[[max(iou(box, copy) for copy in copies.tolist()) < _ON_OBJECT for box in boxes]]
        mistakes = (strip.pictures, in_clutter), (pasted.pictures, on_copies)
        wrong = [np.concatenate([describe_warps(place, warps, grid) for place, warps in mistakes]) for grid in _GRIDS]

        classifiers = []
        for mode, grey in enumerate((False, True)):
            refine_match(templates[mode], Examples(coarse, wrong[0]), origin, self._patches[mode], settings)
            negatives = whitened(wrong[1], whitening, grey)
            classifiers.append(fit_classifier(directions[mode], positives[mode], negatives, settings.penalty))
        return templates, classifiers


_compiler = functools.lru_cache(maxsize=1)(ViewCompiler)


def compile_views(
    crops: Sequence[Crop], basis: Basis, rotation: float, progress: Progress, settings: TeachingSettings = USUAL
) -> dict[str, CompiledView]:
    """Return each view's arrays by its id."""
    compiled = {}
    with _threads.limit(limits=1):
        for number, crop in enumerate(crops):
            progress("Learning views", number / len(crops))
            compiled[crop.id] = _compiler(basis, rotation, settings).compile(crop)
    return compiled


def _near(warps: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each warp is centred on one of the others."""
    gaps = np.linalg.norm(warps[:, None, :, 2] - others[:, :, 2], axis=2)
    return (gaps < _SAME_THING * sizes_of(others)).any(axis=1)
