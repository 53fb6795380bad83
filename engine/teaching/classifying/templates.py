"""The alignment's template of each view, and how its descriptor changes as the view is misplaced."""

import numpy as np

from ...search.layout import BLOCK, GRID, MOVES, NODE_BYTES, Templates, in_bytes
from ...search.patches import describe_patch, patch_space
from ..discriminant import filtered, support_weights
from ..imagery.sprites import Sprite
from ..imagery.variants import Appearances, Painter, wobbles
from ..settings import TeachingSettings
from .mining import Examples

_NUDGES = np.array([0.14, 0.14, 0.06] * 2)  # of each entry of the affine map, by which its effect is measured
_NUDGED = 6  # variants on which it is measured
_DAMPING = 0.03  # of the view's own squared strength: a move that the descriptor hardly shows is not made


def fit_templates(variants: np.ndarray, slopes: np.ndarray, origin: np.ndarray, precision: np.ndarray) -> Templates:
    """Solve descriptor - origin = match * (mean - origin + slopes @ move) by generalised least squares.

    `origin` is clutter's mean descriptor, and `precision` the inverse of its covariance at each frequency.
    """
    rows = np.concatenate([(variants.mean(axis=0, dtype=np.float32) - origin)[None], slopes])
    solved = _solved(rows, precision)
    products = solved @ rows.T
    square = products[0, 0] + 1e-3
    directions = np.linalg.solve(products + np.diag([1e-3, *[_DAMPING] * MOVES]) * square, solved)
    directions[0] = solved[0] / square
    return Templates(*in_bytes(directions[None], origin), np.sqrt([square], dtype=np.float32))


def refine_match(
    templates: Templates, examples: Examples, origin: np.ndarray, precision: np.ndarray, settings: TeachingSettings
) -> None:
    """Replace the template's first row by one that its hardest negatives match less."""
    count = len(examples.positives)
    signed = np.concatenate([examples.positives - origin, origin - examples.negatives])
    solved = _solved(signed, precision)
    products = solved @ signed.T
    usual, strength = products.diagonal().mean() + 1e-3, templates.strengths[0]
    matches = products[:, :count].mean(axis=1) / (strength * np.sqrt(usual))
    weights = support_weights(products / usual, matches, count, settings.penalty) / np.sqrt(usual)
    weights[:count] += 1 / (count * strength)
    length = np.sqrt(weights @ products @ weights) + 1e-6
    reached = max((products[:count] @ weights).mean() / length, 1e-3)
    direction = weights @ solved / (length * np.sqrt(reached * settings.template_strength))
    templates.directions[0, 0], templates.lines[0, 0] = in_bytes(direction, origin)


def _solved(rows: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return filtered(rows.reshape(-1, GRID, GRID, NODE_BYTES), precision).reshape(rows.shape)


def slopes_of(sprite: Sprite, painter: Painter, random: np.random.Generator) -> np.ndarray:
    """Return (MOVES, DESCRIPTOR_BYTES): how the descriptor changes with each entry of the affine map."""
    nudges = np.concatenate([np.diag(_NUDGES), -np.diag(_NUDGES)]).reshape(-1, 2, 3) + np.eye(2, 3)
    repeated = Appearances(*(np.concatenate([rows] * len(nudges)) for rows in painter.appearances(_NUDGED, random)))
    nudged = _described(sprite, np.repeat(nudges, _NUDGED, axis=0), repeated, painter, GRID)
    more, less = nudged.reshape(2, MOVES, _NUDGED, -1).mean(axis=2, dtype=np.float32)
    return ((more - less) / (2 * _NUDGES[:, None])).astype(np.float32)


def aligned_variants(
    sprite: Sprite, count: int, painter: Painter, grid: int, random: np.random.Generator
) -> np.ndarray:
    """Return descriptors of the view in other light, and as misplaced as it may still be once it is aligned."""
    moves = np.concatenate([wobbles(count, 4, 0.05, 0.03, random), random.normal(0, 0.02, (count, 2, 1))], axis=2)
    return _described(sprite, moves, painter.appearances(count, random), painter, grid)


def _described(sprite: Sprite, moves: np.ndarray, appearances: Appearances, painter: Painter, grid: int) -> np.ndarray:
    """`moves` (n, 2, 3) say where the object lies in the patch's unit square."""
    warps, side = BLOCK * (grid - 1) * moves, BLOCK * (grid + 1)
    warps[:, :, 2] += side / 2
    space, descriptors = patch_space(grid), np.zeros((len(moves), grid * grid * NODE_BYTES), np.uint8)
    aspect = np.float32(sprite.aspect)
    for patch, descriptor in zip(painter.paint(sprite, warps, appearances, (side, side)), descriptors, strict=True):
        describe_patch(patch.ravel(), aspect, space, descriptor)
    return descriptors
