"""Which pixels in a box are the object."""

import cv2
import numpy as np

from ..boxes import Box, size_of

_WORKING_SIDE = 72  # pixels, the root of the box's area, at which GrabCut runs
_ROUNDS = 2
_CORE = 0.2  # of the box's sides: the middle, which is taken to be the object
_LEAST_SPAN = 0.75  # of each side of a box: a mask that spans less has lost some of the object
_LEAST_FILL = 0.25  # of the box's area, likewise


def estimate_mask(picture: np.ndarray, box: Box) -> np.ndarray:
    """Return 255 on the object and 0 elsewhere: by GrabCut, or from the box's shape where that plainly fails."""
    zoom = _WORKING_SIDE / size_of(box)
    size = max(round(picture.shape[1] * zoom), 2), max(round(picture.shape[0] * zoom), 2)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    across = (np.arange(size[0]) + 0.5) * picture.shape[1] / size[0]
    down = (np.arange(size[1]) + 0.5)[:, None] * picture.shape[0] / size[1]
    x, y = np.abs(2 * (across - box[0]) / box[2] - 1), np.abs(2 * (down - box[1]) / box[3] - 1)
    inside = np.maximum(x, y) <= 1
    mask = cut_from_box(small, x, y) & inside
    rows, columns = mask.any(axis=1).sum() / (y <= 1).sum(), mask.any(axis=0).sum() / (x <= 1).sum()
    if min(rows, columns) < _LEAST_SPAN or mask.sum() < _LEAST_FILL * inside.sum():
        mask |= x**3 + y**3 <= 1
    return fitted_to(picture, mask)


def fitted_to(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return a mask in the picture's size, as 255 and 0."""
    smooth = cv2.resize((mask > 0) * np.uint8(255), picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return (smooth >= 128) * np.uint8(255)


def cut_from_box(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the object in a box. `x` and `y` are each pixel's distance from the centre, 1 at the box's edge."""
    labels = np.where(np.maximum(x, y) > 1, cv2.GC_BGD, cv2.GC_PR_FGD).astype(np.uint8)
    if (labels == cv2.GC_BGD).mean() < 0.05:  # a crop with no margin: only its corners can tell of the background
        labels[x**4 + y**4 > 1.3] = cv2.GC_BGD
    labels[x**2 + y**2 < _CORE**2] = cv2.GC_FGD
    return largest_solid(grab_cut(picture, labels, _ROUNDS))


def grab_cut(picture: np.ndarray, labels: np.ndarray, rounds: int) -> np.ndarray:
    """Return the foreground, the same on every run."""
    background = np.isin(labels, (cv2.GC_BGD, cv2.GC_PR_BGD))
    if min(background.sum(), (~background).sum()) >= 5:  # a pixel for each of the Gaussians that it fits
        cv2.setRNGSeed(0)
        cv2.grabCut(picture, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), rounds, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))


def largest_solid(mask: np.ndarray) -> np.ndarray:
    """Close the cracks, keep the largest piece, and fill its holes."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    pieces, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    solid = np.zeros_like(closed)
    if pieces:
        cv2.drawContours(solid, [max(pieces, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return solid.astype(bool)
