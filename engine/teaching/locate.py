"""Finding the object in a whole photo that was taken to show it."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box
from ..errors import KeepsightError
from ..pictures.view import View, as_bgr, given_mask
from .masks import cut_from_box, fitted_to, grab_cut, largest_solid
from .saliency import LEAST_AREA, colours_of, disc, edges_of, salient_regions

_CHOOSING_SIDE = 160  # pixels along the photo's longer side
_CUTTING_SIDE = 320
_FRAMING_SIDE = 64
_FRAMINGS = (0.45, 0.45), (0.65, 0.65), (0.88, 0.88), (0.4, 0.7), (0.7, 0.4), (0.55, 0.88), (0.88, 0.55)
"""Widths and heights of boxes in the middle of the photo, as shares of it, in which a subject is often framed."""
_UNSURE = 13  # pixels across the band along the chosen outline, in which the final cut may run
_ROUNDS = 2
_SURROUNDINGS = 15  # pixels across the band along an outline, whose outer half is compared with the inside
_ROOM = 0.02  # of the photo's side, that a whole object leaves to each edge
_BINS = 12  # of each colour channel
_BIN_WIDTHS = (10, 6, 6)


class Traits(NamedTuple):
    """What tells the subject of a photo from a shadow, a detail or a neighbour."""

    smallness: float  # the squared logarithm of its share of the photo
    off_centre: float  # in the photo's sides
    cut_off: float  # 1 if it touches the photo's edge, and 0 with room around it
    fill: float  # of its box
    distinctness: float  # 1 if it shares no colour with its surroundings
    outline: float  # the logarithm of the contrast along the faintest fifth of its outline
    unrest: float  # the logarithm of the contrast in its surroundings


_WEIGHTS = Traits(smallness=-0.35, off_centre=-20, cut_off=-12, fill=8, distinctness=5, outline=2, unrest=-2.5)
"""Log odds, fitted on the teaching pictures of the suites and rounded."""


def locate_object(photo: np.ndarray) -> tuple[Box, np.ndarray]:
    """Return the box and mask of the region that is likeliest to be the photo's subject."""
    mask = given_mask(View(photo, "photo"))
    if mask is None:
        mask = _subject(as_bgr(photo))
    if np.count_nonzero(mask) < LEAST_AREA * mask.size:
        raise KeepsightError(
            "no object stands out; photograph it on a plain surface with room around it, or give a box"
        )
    x, y, width, height = cv2.boundingRect(mask)
    return (x, y, width, height), mask


def _subject(photo: np.ndarray) -> np.ndarray:
    larger = _resized(photo, _CUTTING_SIDE)
    small = _resized(larger, _CHOOSING_SIDE)
    colours = colours_of(small)
    edges = edges_of(colours)
    if not (salient := list(salient_regions(colours, edges))):
        return np.zeros(photo.shape[:2], np.uint8)
    bins = np.clip((colours - colours.mean(axis=(0, 1))) / _BIN_WIDTHS + _BINS / 2, 0, _BINS - 1).astype(int)
    describe = partial(_traits, bins=bins @ [_BINS**2, _BINS, 1], edges=edges, nearby=cv2.dilate(edges, disc(5)))
    chosen = max([*salient, *_framed_regions(small)], key=lambda region: np.dot(_WEIGHTS, describe(region)))
    return fitted_to(photo, _cut_along(larger, fitted_to(larger, chosen)))


def _framed_regions(picture: np.ndarray) -> Iterator[np.ndarray]:
    """Yield what GrabCut finds in each usual framing. That can be a thing of many colours before a busy background."""
    tiny = _resized(picture, _FRAMING_SIDE)
    down, across = (np.abs(np.linspace(-1, 1, side)) for side in tiny.shape[:2])
    for width, height in _FRAMINGS:
        region = fitted_to(picture, cut_from_box(tiny, across / width, down[:, None] / height)) // 255
        if region.mean() > LEAST_AREA:
            yield region


def _traits(region: np.ndarray, bins: np.ndarray, edges: np.ndarray, nearby: np.ndarray) -> Traits:
    """`bins` is the number of each pixel's colour, and `nearby` the strongest of the `edges` around it.

    The photo's edge counts as an outline with nothing beyond it.
    """
    inside = region > 0
    around = cv2.dilate(region, np.ones((_SURROUNDINGS, _SURROUNDINGS), np.uint8)) > region
    outline = region > cv2.erode(region, disc(3), borderValue=(0,))
    left, top, width, height = np.divide(cv2.boundingRect(region), region.shape[::-1] * 2)
    own, other = (np.bincount(bins[pixels], minlength=_BINS**3) / (pixels.sum() or 1) for pixels in (inside, around))
    return Traits(
        smallness=math.log(inside.mean()) ** 2,
        off_centre=math.hypot(left + (width - 1) / 2, top + (height - 1) / 2),
        cut_off=max(1 - min(left, top, 1 - left - width, 1 - top - height) / _ROOM, 0),
        fill=inside.mean() / (width * height),
        distinctness=1 - np.sqrt(own * other).sum() if around.any() else 0,
        outline=math.log1p(np.quantile(nearby[outline], 0.2)),
        unrest=math.log1p(edges[around if around.any() else outline].mean()),
    )


def _cut_along(picture: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Move a rough outline to the nearest change of colour."""
    labels = np.select(
        [cv2.erode(rough, disc(_UNSURE)) > 0, rough > 0, cv2.dilate(rough, disc(_UNSURE)) > 0],
        [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
        cv2.GC_BGD,
    )
    return largest_solid(grab_cut(picture, labels.astype(np.uint8), _ROUNDS))


def _resized(picture: np.ndarray, longer: int) -> np.ndarray:
    size = [max(round(side * longer / max(picture.shape[:2])), 8) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
