"""Telling a grey picture from one in colour."""

import cv2
import numpy as np

GLANCE = 6_000  # pixels to which a picture is shrunk first, which averages noise away

_COLOURED = 7  # grey levels by which a channel must differ from the tint
_STRAY = 0.001  # share of such pixels that a grey picture may have


def is_grey(image: np.ndarray) -> bool:
    """Whether a BGR picture has no colour but an even tint, as a camera's night mode gives."""
    while image.size > 3 * GLANCE and min(image.shape[:2]) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    tint = np.add(cv2.mean(image)[:3], 1e-3)
    off_tint = cv2.transform(image.astype(np.float32), np.eye(3) - tint[:, None] / tint.sum())
    return bool(np.count_nonzero(np.abs(off_tint) > _COLOURED) <= _STRAY * image.size / 3)
