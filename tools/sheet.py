"""Contact sheets: small captioned pictures with boxes on them, in rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine.boxes import Box
from keepsight.engine.pictures.pixels import surroundings
from keepsight.stream.media.lettering import lettering
from keepsight.stream.media.overlay import Colour

_SIDE = 240  # pixels of a tile's picture
_GAP = 4
_LETTER = 14
_LINE = 19
_PAPER = 32
_COLUMNS = 6


class Mark(NamedTuple):
    box: Box
    colour: Colour
    thickness: int = 2


def tile(image: np.ndarray, marks: Iterable[Mark], caption: Sequence[str], around: Box | None = None) -> np.ndarray:
    """Return a BGR picture, or the part of it `around` a box, at a tile's size and with lines of text below."""
    left = top = 0
    if around is not None:
        image, left, top = surroundings(image, around)
    scale = _SIDE / max(image.shape[:2])
    height, width = (max(round(side * scale), 1) for side in image.shape[:2])
    picture = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    for (x, y, box_width, box_height), colour, thickness in marks:
        corner = round((x - left) * scale), round((y - top) * scale)
        opposite = round((x - left + box_width) * scale) - 1, round((y - top + box_height) * scale) - 1
        cv2.rectangle(picture, corner, opposite, colour, thickness)
    paper = np.full((_SIDE + _GAP + _LINE * len(caption), _SIDE, 3), _PAPER, np.uint8)
    paper[_SIDE - height : _SIDE, :width] = picture
    for count, line in enumerate(caption):
        ink = lettering(line, _LETTER)[:_LINE, :_SIDE, None]
        paper[_SIDE + _GAP + count * _LINE :][: ink.shape[0], : ink.shape[1]] = np.maximum(ink, _PAPER)
    return np.pad(paper, ((_GAP, _GAP), (_GAP, _GAP), (0, 0)), constant_values=_PAPER)


def sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Lay tiles of one size out in rows."""
    columns = min(len(tiles), max(_COLUMNS, round(len(tiles) ** 0.5)))
    filled = [*tiles, *[np.full_like(tiles[0], _PAPER)] * (-len(tiles) % columns)]
    return np.vstack([np.hstack(filled[first : first + columns]) for first in range(0, len(filled), columns)])
