"""Frozen frames and uploaded photos, held at full size while the user draws on them."""

import secrets
from collections import OrderedDict

import numpy as np
from pydantic import FiniteFloat

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box, grown
from keepsight.engine.pictures.pixels import cut_out, shrunk

LONGEST_SIDE = 2560
"""Pixels. A larger picture is shrunk: teaching uses far fewer, and a phone's photos would fill the memory."""

Shares = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
"""A box in shares of its picture's width and height, which is how the page gives and takes them."""

_MOST_BYTES = 400_000_000
_THUMBNAIL_SIDE = 240  # pixels


class HeldPictures:
    """Pictures by an unguessable key. Past a limit on their bytes, those unused for longest go."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._images: OrderedDict[str, np.ndarray] = OrderedDict()

    def hold(self, image: np.ndarray) -> str:
        key = secrets.token_hex(8)
        self._images[key] = image
        while len(self._images) > 1 and sum(held.nbytes for held in self._images.values()) > self._most_bytes:
            self._images.popitem(last=False)
        return key

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._images:
            raise KeepsightError("That picture is no longer kept; freeze or upload it again")
        self._images.move_to_end(key)
        return self._images[key]


def thumbnail(image: np.ndarray, box: Box) -> np.ndarray:
    """Return a small copy of all the pixels that a box touches."""
    return shrunk(cut_out(image, grown(box, 0.5)), _THUMBNAIL_SIDE)


def to_pixels(shares: Shares, image: np.ndarray) -> Box:
    """Return the part of a box that lies within the image."""
    size = np.array(image.shape[1::-1])
    x, y, width, height = shares
    corners = np.clip([(x, y), (x + width, y + height)], 0, 1) * size
    (left, top), (right, bottom) = corners.tolist()
    if min(right - left, bottom - top) < 1:
        raise KeepsightError("The box is empty or outside the picture; draw it again")
    return left, top, right - left, bottom - top


def to_shares(box: Box, image: np.ndarray) -> Shares:
    height, width = image.shape[:2]
    return float(box[0] / width), float(box[1] / height), float(box[2] / width), float(box[3] / height)
