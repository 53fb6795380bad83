"""Arithmetic on boxes. Points are complex numbers, x + iy."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

Box = tuple[float, float, float, float]
"""x, y, width and height, in pixels."""


def size_of(box: Box) -> float:
    """Return the root of a box's area."""
    return math.sqrt(box[2] * box[3])


def centre_of(box: Box) -> complex:
    return complex(box[0] + box[2] / 2, box[1] + box[3] / 2)


def scaled(box: Box, across: float, down: float) -> Box:
    return float(box[0] * across), float(box[1] * down), float(box[2] * across), float(box[3] * down)


def shifted(box: Box, shift: complex) -> Box:
    return box[0] + shift.real, box[1] + shift.imag, box[2], box[3]


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + 2 * margin, box[3] + 2 * margin


def widened(box: Box, share: float) -> Box:
    """Return a box with a margin of this share of its size."""
    return grown(box, share * size_of(box))


def joined(first: Box, second: Box) -> Box:
    return bounds_of(corner for x, y, width, height in (first, second) for corner in ((x, y), (x + width, y + height)))


def bounds_of(corners: Iterable[Sequence[float]]) -> Box:
    across, down = zip(*corners, strict=True)
    return min(across), min(down), max(across) - min(across), max(down) - min(down)


def inside(box: Box, width: float, height: float, least: float = 0.0) -> Box:
    """Cut a box to a picture, leaving it at least this many pixels each way."""
    left, top = min(max(box[0], 0.0), width - least), min(max(box[1], 0.0), height - least)
    return left, top, max(min(box[0] + box[2], width) - left, least), max(min(box[1] + box[3], height) - top, least)


def shared_area(first: Box, second: Box) -> float:
    """Return the area that two boxes have in common."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0.0) * max(height, 0.0)


def iou(first: Box, second: Box) -> float:
    """Return the intersection of two boxes over their union."""
    both = shared_area(first, second)
    return both / (first[2] * first[3] + second[2] * second[3] - both) if both else 0.0


def overlaps(first: Sequence[Box], second: Sequence[Box]) -> "np.ndarray":
    """Return the IoU of each of the first boxes with each of the second."""
    import numpy as np  # a subscriber has boxes too, and starts without NumPy

    rows, columns = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    ends = np.minimum(rows[..., :2] + rows[..., 2:], columns[..., :2] + columns[..., 2:])
    shared = np.maximum(ends - np.maximum(rows[..., :2], columns[..., :2]), 0).prod(axis=2)
    return shared / (rows[..., 2:].prod(axis=2) + columns[..., 2:].prod(axis=2) - shared)
