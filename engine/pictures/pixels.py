"""Cutting, shrinking and compressing BGR pictures."""

import cv2
import numpy as np

from ..boxes import Box

_CONTEXT = 0.35  # of a box's longer side, shown on each side of it


def cut_out(image: np.ndarray, box: Box) -> np.ndarray:
    x, y, width, height = box
    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
    return image[top:bottom, left:right]


def surroundings(image: np.ndarray, box: Box) -> tuple[np.ndarray, int, int]:
    """Return the part of a picture around a box, with its left and top."""
    x, y, width, height = box
    margin = _CONTEXT * max(width, height)
    left = int(np.clip(x - margin, 0, image.shape[1] - 1))
    top = int(np.clip(y - margin, 0, image.shape[0] - 1))
    right, bottom = max(round(x + width + margin), left + 1), max(round(y + height + margin), top + 1)
    return image[top:bottom, left:right], left, top


def shrunk(image: np.ndarray, longest: int) -> np.ndarray:
    """Return a picture with no side longer than this: the same one, if it is small enough."""
    zoom = longest / max(image.shape[:2])
    if zoom >= 1:
        return image
    return cv2.resize(image, [max(round(side * zoom), 1) for side in image.shape[1::-1]], interpolation=cv2.INTER_AREA)


def encode_jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
