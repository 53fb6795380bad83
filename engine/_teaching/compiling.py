"""The steps of teaching, in order."""

from collections.abc import Sequence

import numpy as np

from .._compiled import Compiled, Fitted
from .._search.histograms import windows_of
from .._search.hypotheses import frames_of
from .._search.layout import (
    BINS,
    CELL_BYTES,
    DESCRIPTOR_BYTES,
    FEATURE_TYPES,
    GRID,
    NODE_BYTES,
    SPACES,
    WINDOW_BYTES,
    Effort,
    Palette,
    Parts,
    Poses,
    Tree,
    Views,
)
from .._search.patches import describe_frame, patch_space
from .._search.pyramid import Pyramid
from .._search.searcher import Searcher
from .clutter import Scene, backdrops, clutter_scenes, collage
from .wholes import fit_wholes, neighbour_covariances
from .._search.layout import Templates
from .discriminant import Whitener, scatter
from .index import grow_discriminators, index_parts
from .material import Material, Progress
from .parts import fit_parts, own_distances
from .poses import pose_views
from .recipe import Recipe
from .sprites import sprite_of
from .templates import describe_views, fit_templates
from .variants import Painter

_WINDOWS = 24_000


def compile_material(material: Material, progress: Progress, recipe: Recipe) -> Compiled:
    if not material.views:
        return Compiled()
    random = np.random.default_rng(0)
    progress("Sampling clutter", 0)
    scenes = clutter_scenes(material.clutter, recipe.synthetic_scenes, random)
    painter = Painter(backdrops(scenes, random), recipe.lighting, random)
    crops = material.views + material.negatives
    sprites = [sprite_of(crop) for crop in crops]
    labels = np.array([material.labels.index(crop.label) for crop in crops], np.int32)
    taught = len(material.views)

    scenes += [collage(scenes[random.integers(len(scenes))], material.views, labels, material.rotation, random) for _ in range(recipe.collages)]
    maps = [_maps(scene) for scene in scenes]
    clutter = np.concatenate([_windows(levels, _WINDOWS // len(scenes), random) for levels in maps])
    origin = clutter.mean(axis=0, dtype=np.float32)
    covariance = scatter(clutter - origin)
    in_colour = np.isin(np.arange(SPACES), [space for kind in recipe.feature_types for space in FEATURE_TYPES[kind]])
    in_grey = in_colour & ~np.isin(np.arange(SPACES), FEATURE_TYPES["colour"])
    spaces = [in_colour, in_grey if in_grey.any() else in_colour]
    precisions = [
        Whitener(covariance, np.tile(np.repeat(used, BINS), 4), recipe.part_ridge).solve(np.eye(WINDOW_BYTES))
        for used in spaces
    ]
    posed = pose_views(
        sprites[:taught], labels[:taught], material.rotation, painter, (origin, precisions[0]), recipe, progress
    )
    own = own_distances(posed)
    trees, parts = [], []
    for number, (used, precision) in enumerate(zip(spaces, precisions, strict=True)):
        progress("Growing the tree", number / 2)
        parts.append(fit_parts(posed, own, clutter, precision, used, recipe))
        trees.append(index_parts(grow_discriminators(posed.variants, used, recipe), posed.variants.shape[1], posed.poses.small))
    wholes = fit_wholes(posed, neighbour_covariances([m for levels in maps for m in levels[1:]], origin[:CELL_BYTES]), origin[:CELL_BYTES], spaces, recipe)

    described = describe_views(sprites, painter, recipe, progress)
    progress("Mining hard negatives", 0)
    mined = _mine(scenes, posed.poses, Palette(trees[0], parts[0], wholes[0], Templates(*[np.zeros(1)]*3)), recipe.mined)
    means = described.variants.mean(axis=1, dtype=np.float32)
    origin = mined.mean(axis=0, dtype=np.float32)
    each = max(6000 // len(means), 2)
    within = (described.variants[:, :each] - means[:, None]).reshape(-1, DESCRIPTOR_BYTES)
    covariance = scatter(mined - origin) + recipe.within * scatter(within)
    hue = np.tile(np.arange(NODE_BYTES) // 8 == 2, GRID * GRID)
    templates = [
        fit_templates(means, described.slopes, origin, Whitener(covariance, used, recipe.template_ridge))
        for used in (hue | True, ~hue)
    ]
    views = Views(
        labels,
        np.array([sprite.outline for sprite in sprites]),
        np.array([sprite.frame for sprite in sprites], np.float32),
        np.arange(len(crops)) >= taught,
    )
    compiled = Compiled(
        material.labels,
        Fitted(views, posed.poses, *(Palette(*group) for group in zip(trees, parts, wholes, templates, strict=True))),
    )
    return Compiled.from_arrays(compiled.labels, compiled.arrays())


def _pyramid(scene: Scene) -> Pyramid:
    pyramid = Pyramid(*scene.picture.shape[:2], 1, range(99))
    pyramid.resize(scene.picture)
    pyramid.describe()
    return pyramid


def _maps(scene):
    cells = _pyramid(scene).cells
    return [cells.data[start : start + rows * columns * CELL_BYTES].reshape(rows, columns, CELL_BYTES) for start, rows, columns, _, _ in cells.table[:4]]


def _windows(levels, count: int, random: np.random.Generator) -> np.ndarray:
    return np.concatenate([windows_of(level, *random.integers(0, (level.shape[0] - 2, level.shape[1] - 2), (count // 4, 2)).T) for level in levels])


def _mine(scenes: Sequence[Scene], poses: Poses, palette: Palette, count: int) -> np.ndarray:
    searcher, space, found = Searcher(poses, Effort(places=count // len(scenes), gate=0.1, verified=0.0)), patch_space(GRID), []
    for scene in scenes:
        pyramid = _pyramid(scene)
        frames = frames_of(pyramid.cells, poses, searcher.propose(pyramid.cells, palette)[0])
        descriptors = np.zeros((len(frames), DESCRIPTOR_BYTES), np.uint8)
        for frame, descriptor in zip(frames, descriptors, strict=True):
            describe_frame(pyramid.pictures, frame, space, descriptor)
        found.append(descriptors)
    return np.concatenate(found)
