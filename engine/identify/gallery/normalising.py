"""Aligning a crop to the gallery's typical one, and turning it into a vector that light and contrast leave alone."""

import cv2
import numpy as np

from ..maps import DIRECTIONS, SIDE, map_colours, map_edges, pool

MARGIN = 6
"""The farthest that alignment moves a crop, in pixels of its SIDE."""

TEMPLATE_SIDE = SIDE - 2 * MARGIN

VARIANTS = ((False, 1.0), (True, 1.0), (False, 1.1), (True, 0.91))
"""Whether it is mirrored, and its scale, for each form of a photo that the distance learns to take as the same."""

ENROLLED_VARIANTS = 2
"""A photo is enrolled as it is and mirrored, which stands in for a view from the other side."""

_ROUNDS = 2  # of aligning all crops to their mean, which sharpens the mean
_BLUR = 1.5  # pixels; the template is to hold the layout, not anyone's details
_EDGE_CELLS = 8
_SHADE_CELLS = 12
_HUE_CELLS = 6
_SHADE_WEIGHT = 0.3  # length of that part of the vector, where the edges' is one
_HUE_WEIGHT = 3.0  # most hues are faint
_SLIGHTEST_CONTRAST = 1.0  # grey levels

VECTOR_SIZE = _EDGE_CELLS**2 * DIRECTIONS + _SHADE_CELLS**2 + _HUE_CELLS**2 * 2


def fit_template(crops: np.ndarray) -> np.ndarray:
    """Return the middle of the mean of these standard crops, in grey, after aligning them to it."""
    template = _middle_of_mean(crops)
    for _ in range(_ROUNDS):
        template = _middle_of_mean(np.array([align(crop, template) for crop in crops]))
    return template


def align(crop: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Shift a standard crop to where it correlates best with the template."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    _, _, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(grey, template, cv2.TM_CCOEFF_NORMED))
    padded = cv2.copyMakeBorder(crop, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    return padded[top : top + SIDE, left : left + SIDE]


def vector_of(crop: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Return (VECTOR_SIZE,): the aligned crop's edges, its shades at mean zero and variance one, and its hues."""
    aligned = align(crop, template)
    grey = cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY)
    edges = map_edges(grey, _EDGE_CELLS)
    shades = pool(grey[..., None].astype(np.float32), _SHADE_CELLS)
    shades = (shades - shades.mean()) / (shades.std() + _SLIGHTEST_CONTRAST)
    hues = map_colours(aligned, _HUE_CELLS)[..., 1:]
    parts = (edges, 1.0), (shades, _SHADE_WEIGHT), (hues, _HUE_WEIGHT)
    return np.concatenate([part.ravel() * (weight / part.size**0.5) for part, weight in parts])


def variants_of(crop: np.ndarray, template: np.ndarray, count: int) -> np.ndarray:
    """Return (count, VECTOR_SIZE): the vectors of the crop's first so many VARIANTS."""
    vectors = []
    for mirrored, scale in VARIANTS[:count]:
        zoom = cv2.getRotationMatrix2D(((SIDE - 1) / 2, (SIDE - 1) / 2), 0, scale)
        zoomed = cv2.warpAffine(crop, zoom, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        vectors.append(vector_of(cv2.flip(zoomed, 1) if mirrored else zoomed, template))
    return np.array(vectors)


def _middle_of_mean(crops: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(crops.mean(axis=0, dtype=np.float32), cv2.COLOR_BGR2GRAY)
    return np.ascontiguousarray(cv2.GaussianBlur(grey, (0, 0), _BLUR)[MARGIN:-MARGIN, MARGIN:-MARGIN])
