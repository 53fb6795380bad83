"""Finding the object in a whole photo that was taken to show it."""

import cv2
import numpy as np

from .._detection import Box
from .._errors import KeepsightError
from .._view import View, as_bgr, given_mask
from .masks import grab_cut, largest_solid

_WORKING_SIDE = 200  # pixels along the photo's longer side
_BORDER = 0.04  # of each side: the rim that is taken to be background
_RIM_COLOURS = 12
_ROUNDS = 4
_LEAST_AREA = 0.004  # of the photo
_LEAST_CONTRAST = 6  # in Lab units; less is noise


def locate_object(photo: np.ndarray) -> tuple[Box, np.ndarray]:
    """Return the box and mask of the largest thing near the middle whose colours are not those of the photo's rim."""
    picture = as_bgr(photo)
    mask = given_mask(View(photo, "photo"))
    if mask is None:
        zoom = _WORKING_SIDE / max(picture.shape)
        size = max(round(picture.shape[1] * zoom), 8), max(round(picture.shape[0] * zoom), 8)
        found = _foreground(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
        mask = (cv2.resize(found.astype(np.uint8) * 255, picture.shape[1::-1]) >= 128).astype(np.uint8) * 255
    if np.count_nonzero(mask) < _LEAST_AREA * mask.size:
        raise KeepsightError(
            "no object stands out; photograph it on a plain surface with room around it, or give a box"
        )
    x, y, width, height = cv2.boundingRect(mask)
    return (x, y, width, height), mask


def _foreground(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    x, y = np.abs(np.linspace(-1, 1, width)), np.abs(np.linspace(-1, 1, height))[:, None]
    rim = np.maximum(x, y) > 1 - 2 * _BORDER
    lab = cv2.cvtColor(cv2.blur(picture, (3, 3)), cv2.COLOR_BGR2LAB) * np.array([0.4, 1, 1], np.float32)
    cv2.setRNGSeed(0)
    criteria = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    colours = cv2.kmeans(lab[rim], _RIM_COLOURS, np.empty(0, np.int32), criteria, 1, cv2.KMEANS_PP_CENTERS)[2]
    strangeness = np.linalg.norm(lab[:, :, None] - colours, axis=3).min(axis=2)
    strangeness = cv2.blur(strangeness, (5, 5)) * np.exp(-(x**2 + y**2))
    if strangeness.max() < _LEAST_CONTRAST:
        return np.zeros((height, width), bool)
    levels = (255 * np.sqrt(strangeness / strangeness.max())).astype(np.uint8)
    likely = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1]
    likely = largest_solid(cv2.morphologyEx(likely, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)))
    labels = np.where(rim, cv2.GC_BGD, np.where(likely, cv2.GC_PR_FGD, cv2.GC_PR_BGD)).astype(np.uint8)
    return largest_solid(grab_cut(picture, labels, _ROUNDS))
