"""Boxes, captions and zones, drawn on a picture at a size that suits it."""

import colorsys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from keepsight.engine.conversion import sighting
from keepsight.engine.pictures.view import AnyPicture, as_bgr

from .lettering import lettering

Colour = tuple[int, int, int]
"""Blue, green and red."""

_ZONE_COLOUR = (235, 235, 235)
_SATURATION = 0.65  # light enough for black text
_SIDES_PER_LINE = 400  # a line is this much thinner than the picture's longer side
_SIDES_PER_LETTER = 55
_SMALLEST_LETTER = 12  # pixels
_PADDING = 3  # pixels around a caption


def label_colour(label: str) -> Colour:
    """Return a bright colour that depends only on the label."""
    hue = zlib.crc32(label.encode(errors="replace")) % 360 / 360
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, _SATURATION, 1.0))
    return blue, green, red


def draw(image: AnyPicture, tracks: Iterable[Any]) -> np.ndarray:
    """Return a BGR copy of the picture, with a captioned box for each track.

    `image` is any picture that `Detector.detect` takes. Detections, events and the entries of a frame record do in
    place of tracks. A label always gets the same colour.
    """
    drawn = as_bgr(image).copy()
    for found in filter(None, map(sighting, tracks)):
        track = None if found.track is None else f"#{found.track}"
        words = found.label, track, found.identity, f"{found.score:.2f}"
        draw_box(drawn, found.box, " ".join(filter(None, words)), label_colour(found.label))
    return drawn


def draw_box(image: np.ndarray, box: Sequence[float], caption: str, colour: Colour) -> None:
    """Draw a box in place, with its caption above it unless that is empty."""
    x, y, width, height = box
    cv2.rectangle(image, (round(x), round(y)), (round(x + width) - 1, round(y + height) - 1), colour, _thickness(image))
    if caption:
        draw_caption(image, caption, (x, y), colour)


def draw_zones(image: np.ndarray, zones: Mapping[str, Sequence[Sequence[float]]]) -> None:
    """Outline named polygons in place. Their corners are fractions of the picture's width and height."""
    for name, polygon in zones.items():
        corners = np.round(np.array(polygon) * image.shape[1::-1]).astype(np.int32)
        cv2.polylines(image, [corners], True, _ZONE_COLOUR, _thickness(image), cv2.LINE_AA)
        draw_caption(image, name, corners[corners[:, 1].argmin()], _ZONE_COLOUR)


def draw_caption(image: np.ndarray, text: str, corner: Sequence[float], colour: Colour) -> None:
    """Write black on a coloured tab whose bottom left is at `corner`, or as near as the picture allows."""
    size = max(max(image.shape[:2]) // _SIDES_PER_LETTER, _SMALLEST_LETTER)
    ink = np.pad(lettering(text, size), _PADDING)[: image.shape[0], : image.shape[1]]
    height, width = ink.shape
    left = int(np.clip(round(corner[0]), 0, image.shape[1] - width))
    top = int(np.clip(round(corner[1]) - height, 0, image.shape[0] - height))
    image[top : top + height, left : left + width] = (1 - ink[..., None] / 255) * colour


def _thickness(image: np.ndarray) -> int:
    return max(round(max(image.shape[:2]) / _SIDES_PER_LINE), 1)
