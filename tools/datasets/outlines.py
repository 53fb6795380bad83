"""Objects' masks, from polygons, run lengths and pictures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from keepsight.engine.boxes import Box, bounds_of
from keepsight.engine.limits import MOST_PIXELS

from .labelled import LabelledObject, Outline, Size

_FRACTION_BITS = 4  # polygons are drawn to a sixteenth of a pixel
_FARTHEST = 1e6  # pixels; corners beyond would overflow
_LONGEST_RUN_BITS = 35


def polygon_object(label: str, polygons: Sequence[np.ndarray]) -> LabelledObject:
    """Return the object that these polygons, each of shape (corners, 2), make up together."""
    return LabelledObject(label, bounds_of(np.concatenate(polygons).tolist()), outline=polygon_outline(polygons))


def turned_corners(box: Box, degrees: float) -> np.ndarray:
    """Return the corners of a box that is turned clockwise about its centre."""
    x, y, width, height = box
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (width / 2, height / 2)
    return np.round(offsets @ [(cosine, sine), (-sine, cosine)] + (x + width / 2, y + height / 2), 6)


def turned(found: LabelledObject, degrees: float) -> LabelledObject:
    """Apply an angle that was exported beside the unturned box. A mask is exported as it lies, and needs none."""
    if not degrees or found.outline is not None:
        return found
    return replace(polygon_object(found.label, [turned_corners(found.box, degrees)]), ignore=found.ignore)


def polygon_outline(polygons: Sequence[np.ndarray]) -> Outline | None:
    """Return None for a polygon that only repeats the box: a mask estimated inside it is better."""
    if len(polygons) == 1 and all(len(set(values)) <= 2 for values in polygons[0].T):
        return None
    return partial(_fill, polygons)


def _fill(polygons: Sequence[np.ndarray], size: Size) -> np.ndarray:
    mask = np.zeros(size[::-1], np.uint8)
    for polygon in polygons:  # one by one: drawn together, their overlap would be a hole
        centres = np.clip(polygon - 0.5, -_FARTHEST, _FARTHEST)
        cv2.fillPoly(mask, [np.round(centres * 2**_FRACTION_BITS).astype(np.int32)], 255, shift=_FRACTION_BITS)
    return mask


def run_length_outline(counts: Sequence[int] | str, size: Size) -> Outline:
    """Read COCO's run lengths: down each column in turn, first of background, then of the object, and so on."""
    if size[0] * size[1] > MOST_PIXELS:
        raise ValueError(f"it has more than {MOST_PIXELS / 1e6:.0f} megapixels")
    runs = _unpack(counts) if isinstance(counts, str) else list(counts)
    if min(runs, default=0) < 0 or sum(runs) != size[0] * size[1]:
        raise ValueError(f"its run lengths do not add up to {size[0]}x{size[1]} pixels")
    values = (np.arange(len(runs)) % 2 * 255).astype(np.uint8)
    return lambda _: np.ascontiguousarray(np.repeat(values, runs).reshape(size).T)


def _unpack(text: str) -> list[int]:
    """Each letter, less 48, holds five bits of a signed number, lowest first, and a sixth if more follow.

    From the fourth on, a number is the difference from the run two before.
    """
    runs: list[int] = []
    value = bits = 0
    for letter in text:
        code = ord(letter) - ord("0")
        value |= (code & 0b11111) << bits
        bits += 5
        if bits > _LONGEST_RUN_BITS:
            raise ValueError("its run lengths are damaged")
        if not code & 0b100000:
            value -= (1 << bits) if code & 0b10000 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs


def placed_outline(patch: np.ndarray, left: int, top: int) -> Outline:
    """Return the outline that is a BGR picture's bright pixels, with its corner at this place."""
    mask = np.where(patch.any(axis=2), np.uint8(255), np.uint8(0))
    shift = np.array([[1.0, 0, left], [0, 1, top]])
    return lambda size: cv2.warpAffine(mask, shift, size, flags=cv2.INTER_NEAREST)
