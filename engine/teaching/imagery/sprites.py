"""A view cut out along its mask, and the map that says where on it a point lies."""

from typing import NamedTuple

import cv2
import numpy as np

from ...search.layout import OUTLINE, SWATCH
from ..material import Crop

SIZES = np.array([48, 34, 24, 17, 12])  # samples, the root of the rectangle's area, of a sprite's ever blurrier copies
_SLANTED = 0.8  # of the box's area: a tilted rectangle that holds the mask in less fits the object better
_RIM = 2  # transparent samples around each copy


class Sprite(NamedTuple):
    """Positions on the object are given in the unit square around 0, which stands for a rectangle that holds it."""

    warp: np.ndarray  # (2, 3) from the unit square to the crop's pixels
    outline: np.ndarray  # (OUTLINE, 2) points whose bounds, as taught, are the user's box
    copies: np.ndarray  # (SIZES, rows, columns, 4) BGRA, colour multiplied by alpha, each from the top left
    maps: np.ndarray  # (SIZES, 2, 3) from the unit square to each copy's pixel numbers

    @property
    def shape(self) -> np.ndarray:
        """The linear part of `warp`, scaled to unit area."""
        return self.warp[:, :2] / np.sqrt(np.linalg.det(self.warp[:, :2]))

    @property
    def aspect(self) -> float:
        return float(np.linalg.norm(self.warp[:, 0]) / np.linalg.norm(self.warp[:, 1]))


def turn(degrees: float | np.ndarray) -> np.ndarray:
    """Return (..., 2, 2) rotations."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([np.stack([cos, -sin], axis=-1), np.stack([sin, cos], axis=-1)], axis=-2)


def sprite_of(crop: Crop) -> Sprite:
    x, y, width, height = crop.box
    hull = cv2.convexHull(cv2.findNonZero(crop.mask))[:, 0].astype(np.float64)
    hull = (hull - hull.min(axis=0)) / np.maximum(np.ptp(hull, axis=0), 1) * (width, height) + (x, y)
    centre, sides, degrees = cv2.minAreaRect(hull.astype(np.float32))
    if not min(sides) >= 2 or sides[0] * sides[1] > _SLANTED * width * height:
        centre, sides, degrees = (x + width / 2, y + height / 2), (width, height), 0
    warp = np.column_stack([turn(degrees) * sides, centre])
    directions = turn(np.arange(OUTLINE) * 360 / OUTLINE)[:, :, 0]
    outline = (hull[(directions @ hull.T).argmax(axis=1)] - centre) @ np.linalg.inv(warp[:, :2]).T

    pixels = np.dstack([crop.picture * (crop.mask[..., None] > 0), crop.mask])
    zooms = SIZES / np.sqrt(sides[0] * sides[1])
    shapes = np.maximum(np.rint(np.outer(zooms, crop.mask.shape)), 1).astype(int)
    copies = np.zeros((len(SIZES), *(shapes[0] + 2 * _RIM), 4), np.uint8)
    maps = np.zeros((len(SIZES), 2, 3), np.float32)
    for number, (rows, columns) in enumerate(shapes):
        copies[number, _RIM : _RIM + rows, _RIM : _RIM + columns] = cv2.resize(
            pixels, (columns, rows), interpolation=cv2.INTER_AREA
        )
        maps[number] = warp * [[columns / pixels.shape[1]], [rows / pixels.shape[0]]]
        maps[number, :, 2] += _RIM - 0.5
    return Sprite(warp, outline.astype(np.float32), copies, maps)


def square_of(sprite: Sprite, copy: int, side: int, spanned: int) -> np.ndarray:
    """Return `side` by `side` samples of a copy, of which the unit square spans so many."""
    to_unit = np.array([[1, 0, (1 - side) / 2], [0, 1, (1 - side) / 2], [0, 0, spanned]]) / spanned
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(sprite.copies[copy], sprite.maps[copy] @ to_unit, (side, side), flags=flags)


def swatch_of(sprite: Sprite) -> np.ndarray:
    """Return the unit square as a small BGRA picture."""
    return cv2.cvtColor(square_of(sprite, int(np.abs(SIZES - SWATCH).argmin()), SWATCH, SWATCH), cv2.COLOR_mRGBA2RGBA)
