"""A view at its angles and sizes, and the parts that are chosen for each (Mahamud 2002, 6.2)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...search.histograms import cell_histograms, windows_of
from ...search.layout import (
    AS_TAUGHT,
    BLOCK,
    CELL_BYTES,
    FALLEN,
    LONGEST_LATTICE,
    MIRRORED,
    PARTS,
    POSE_SIZES,
    WINDOW,
    Poses,
)
from ...search.pyramid import STEP
from ..imagery.sprites import Sprite, turn
from ..imagery.variants import Painter, wobbles
from ..settings import TeachingSettings

_MARGIN = 2  # blocks around an object in the picture of a variant
_RIM = 0.5  # blocks by which a lattice is wider than its object, at the least, to hold the silhouette
_SHIFT = 2.0  # samples: half a block, the most by which the grid of windows can miss a part
_ZOOM = 0.1  # logarithm of the size: half the step between poses, and a little more
_TILT = 0.05
_CROWDING = 1.5  # how fast a candidate loses worth as chosen parts cover it


class Posed(NamedTuple):
    poses: Poses
    variants: np.ndarray  # (parts, n, WINDOW_BYTES): each part's class
    lattices: list[np.ndarray]  # (rows, columns, CELL_BYTES): how each pose's cells differ from clutter, on average


class Painted(NamedTuple):
    """The variants of one pose."""

    cells: np.ndarray  # (n, rows, columns, CELL_BYTES)
    outline: np.ndarray  # (OUTLINE, 2) in the pictures' samples
    before: np.ndarray  # row and column of the block before the centre
    area: np.ndarray  # the integral of the object's area, at the top left corner of each block
    places: np.ndarray  # (windows, 2) row and column of those that lie on the object


def angles_for(rotation: float, settings: TeachingSettings) -> np.ndarray:
    """Each angle serves half a step to either side."""
    each_way = math.ceil(max(rotation, settings.least_rotation) / settings.angle_step - 0.5)
    steps = np.arange(-each_way, each_way + 1)[: round(360 / settings.angle_step)]
    return steps[np.argsort(np.abs(steps), kind="stable")] * settings.angle_step


def plan_for(rotation: float, settings: TeachingSettings) -> list[tuple[int, int, np.ndarray]]:
    """Return the kind, size and (2, 2) map of each pose. Those that were not asked for lack the smallest size."""
    angles = angles_for(rotation, settings)
    plan = [(AS_TAUGHT, size, turn(angle)) for angle in angles for size in POSE_SIZES]
    others = [(MIRRORED, turn(angle) * (-1, 1)) for angle in angles_for(0, settings) if settings.mirrored]
    others += [(FALLEN, turn(angle)) for angle in settings.fallen if abs(angle) > np.abs(angles).max()]
    return plan + [(kind, size, move) for kind, move in others for size in POSE_SIZES[1:]]


def paint_pose(
    sprite: Sprite, warp: np.ndarray, painter: Painter, settings: TeachingSettings, random: np.random.Generator
) -> Painted:
    """`warp` (2, 2) takes the sprite's unit square to samples."""
    count, outline = settings.part_variants, sprite.outline @ warp.T
    before = np.ceil(np.abs(outline).max(axis=0) / BLOCK).astype(int) + _MARGIN
    centre, (columns, rows) = BLOCK * (before + 0.5), 2 * before + 1
    warps = np.zeros((count, 2, 3))
    warps[:, :, :2] = wobbles(count, settings.angle_step / 2, _ZOOM, _TILT, random) @ warp
    warps[:, :, 2] = centre + random.uniform(-_SHIFT, _SHIFT, (count, 2))
    pictures = painter.paint(sprite, warps, painter.appearances(count, random), (BLOCK * rows, BLOCK * columns))
    cells = cell_histograms(pictures.reshape(-1, *pictures.shape[2:])).reshape(count, rows, columns, -1)
    area = _area_before(outline + centre, rows, columns)
    return Painted(cells, outline + centre, before[::-1], area, _candidates(_covered(area, WINDOW), settings.coverage))


def pose_view(
    sprite: Sprite,
    rotation: float,
    painter: Painter,
    clutter: tuple[np.ndarray, np.ndarray],
    settings: TeachingSettings,
    random: np.random.Generator,
) -> Posed:
    """`clutter` is the mean of clutter's windows and the inverse of their covariance. The first poses are upright."""
    plan = plan_for(rotation, settings)
    warps = np.array([size * move @ sprite.shape for _, size, move in plan], np.float32)
    offsets, extents, spans, variants, lattices = [], [], [], [], list[np.ndarray]()
    for warp in warps:
        painted = paint_pose(sprite, warp, painter, settings, random)
        mean = painted.cells.mean(axis=0, dtype=np.float32)
        first, lattice = _lattice(mean - clutter[0][:CELL_BYTES], painted.outline, painted.area)
        means = windows_of(mean, *painted.places.T) - clutter[0]
        chosen = painted.places[_choose(painted.places, np.sqrt(((means @ clutter[1]) * means).sum(axis=1)))]
        spans.append((sum(earlier[..., 0].size for earlier in lattices), *(first - painted.before), *lattice.shape[:2]))
        lattices.append(lattice)
        extents.append(np.maximum(np.ptp(painted.outline, axis=0), 1))
        offsets.append(chosen - painted.before)
        variants.append(windows_of(painted.cells, *chosen.T).swapaxes(0, 1))
    classes, first_view = np.ascontiguousarray(np.concatenate(variants)), np.zeros(len(plan), np.int32)
    poses = Poses(
        first_view,
        first_view,
        warps,
        np.array(extents, np.float32),
        np.array([size * STEP <= max(POSE_SIZES) for _, size, _ in plan]),
        np.array([kind for kind, _, _ in plan], np.uint8),
        np.array(spans, np.int32),
        np.concatenate(offsets).astype(np.int32, order="C"),
        np.rint(classes.mean(axis=1, dtype=np.float32)).astype(np.uint8),
    )
    return Posed(poses, classes, lattices)


def _area_before(outline: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return the integral of the object's area, at the top left corner of each block."""
    shape = np.zeros((BLOCK * rows + BLOCK, BLOCK * columns + BLOCK), np.uint8)
    cv2.fillConvexPoly(shape, np.rint(outline + BLOCK / 2 - 0.5).astype(np.int32), (1,))
    return cv2.integral(shape)[::BLOCK, ::BLOCK]


def _covered(area: np.ndarray, side: int) -> np.ndarray:
    """Return how much of the object lies in the square of this many blocks at each place."""
    return area[side:, side:] - area[:-side, side:] - area[side:, :-side] + area[:-side, :-side]


def _lattice(cells: np.ndarray, outline: np.ndarray, area: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of the cells that tile the object, and those cells; any that it does not touch is zero."""
    low, high = outline.min(axis=0)[::-1] / BLOCK, outline.max(axis=0)[::-1] / BLOCK
    counts = np.clip(np.ceil((high - low + _RIM) / 2), 1, LONGEST_LATTICE).astype(int)
    first = np.maximum(np.rint((low + high + 1) / 2 - counts).astype(int), 0)
    tiles = np.s_[first[0] : first[0] + 2 * counts[0] : 2, first[1] : first[1] + 2 * counts[1] : 2]
    touched = _covered(area, 2) > 0
    return first, cells[tiles] * touched[tiles][..., None]


def _candidates(covered: np.ndarray, coverage: float) -> np.ndarray:
    """Return the row and column of the windows that lie best on the object; at least twice PARTS of them."""
    enough = min(coverage * covered.max(), np.sort(covered, axis=None)[-min(2 * PARTS, covered.size)])
    return np.argwhere(covered >= enough)


def _choose(places: np.ndarray, worth: np.ndarray) -> list[int]:
    """Choose greedily the windows that lie farthest from clutter and overlap least.

    The search skips every second window, as on a chessboard. Parts therefore alternate between odd and even places,
    so that half of them are searched wherever the object lies.
    """
    overlaps = np.maximum(1 - np.abs(places[:, None] - places) / WINDOW, 0).prod(axis=2)
    parities, crowding, chosen = places.sum(axis=1) % 2, np.zeros(len(places)), list[int]()
    for _ in range(PARTS):
        value = worth * np.exp(-_CROWDING * crowding)
        if chosen:
            value[parities == parities[chosen[-1]]] *= 0.5
        chosen.append(int(value.argmax()))
        crowding += overlaps[chosen[-1]] ** 2
    return chosen
