"""Drawing the pictures of alerts, and of objects as they were last seen."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box

from ..wire.link import AlertPicture
from .pixels import shrunk

SNAPSHOT_SIDE = 1280

_YELLOW = (60, 220, 255)
_WHITE = (255, 255, 255)


def boxed(image: np.ndarray, boxes: Iterable[Box], label: str = "") -> np.ndarray:
    """Return a copy of a frame, at a snapshot's size, with boxes on it."""
    from ..media.overlay import draw_box  # Pillow would slow the start of a pipeline that makes no pictures

    picture = shrunk(image, SNAPSHOT_SIDE).copy()
    for box in boxes:
        draw_box(picture, [value * picture.shape[1] / image.shape[1] for value in box], label, _YELLOW)
    return picture


def alert_picture(image: np.ndarray, request: AlertPicture, folder: Path) -> np.ndarray:
    """Return the frame of an alert. An earlier picture, if it is still kept, goes above it or on its left."""
    from keepsight.engine.pictures.photos import read_photo

    from ..media.overlay import draw_caption, draw_zones

    picture = boxed(image, request.boxes, request.label)
    height, width = picture.shape[:2]
    draw_zones(picture, request.outlines)
    draw_caption(picture, request.caption, (0, height), _WHITE)
    if request.earlier:
        path, caption = request.earlier
        with suppress(KeepsightError):
            earlier = cv2.resize(read_photo(folder / path), (width, height))
            draw_caption(earlier, caption, (0, height), _WHITE)
            return np.concatenate([earlier, picture], axis=0 if width > height else 1)
    return picture
