"""A crop as a small grid of cells, each with its edges in eight directions and its colour."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ..errors import KeepsightError

SIDE = 64
"""Every crop is resized to this many pixels each way, whatever its shape."""

CELLS = 24
DIRECTIONS = 8
COLOURS = 3

_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_MIRRORED_DIRECTIONS = (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS
_TUNING = 0.8  # cosine of the widest angle at which an edge still answers a direction
_TUNED_COMPASS = (np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(DIRECTIONS, -_TUNING)]) / (1 - _TUNING)).astype(
    np.float32
)
_CELL_SPREAD = 0.45  # standard deviation of a cell's window, in cells
_FAINTEST_WEIGHT = 1e-4  # smaller weights are dropped, as denormal floats are slow
_FAINTEST_EDGES = 0.1  # keeps a blank crop from being scaled up without limit
_NEUTRAL = np.array([0, 128, 128], np.float32)  # black, in 8-bit Lab
_COLOUR_UNITS = np.array([255, 64, 64], np.float32)  # lightness counts for less than hue, as the light changes it


class Maps(NamedTuple):
    """`edges` is (CELLS, CELLS, DIRECTIONS), of mean square one; `colours` is (CELLS, CELLS, COLOURS), scaled Lab."""

    edges: np.ndarray
    colours: np.ndarray


def standard_crop(image: np.ndarray) -> np.ndarray:
    """Return a grey, BGR or BGRA crop as SIDE by SIDE pixels of BGR."""
    if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim in (2, 3) and image.size):
        raise KeepsightError("a crop must be a uint8 array with pixels in it, as OpenCV gives it")
    planes = np.atleast_3d(image)
    if planes.shape[2] not in (1, 3, 4):
        raise KeepsightError(f"a crop has {planes.shape[2]} channels; give grey, BGR or BGRA")
    small = cv2.resize(planes[..., :COLOURS], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if small.ndim == 2 else small


def map_crop(crop: np.ndarray) -> Maps:
    """Describe a standard crop."""
    return Maps(map_edges(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), CELLS), map_colours(crop, CELLS))


def map_colours(crop: np.ndarray, cells: int) -> np.ndarray:
    """Return each cell's lightness, from 0 to 1, and its two hues, which are 0 for grey."""
    return (pool(cv2.cvtColor(crop, cv2.COLOR_BGR2Lab).astype(np.float32), cells) - _NEUTRAL) / _COLOUR_UNITS


def map_edges(grey: np.ndarray, cells: int) -> np.ndarray:
    """Return the rectified derivatives in each direction, pooled into cells. The root keeps faint edges in play."""
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    slopes = np.stack([across.ravel(), down.ravel(), cv2.magnitude(across, down).ravel()], axis=1)
    answers = np.maximum(slopes @ _TUNED_COMPASS, 0).reshape(*grey.shape, DIRECTIONS)
    pooled = pool(answers, cells)
    return np.sqrt(pooled / (pooled.mean() + _FAINTEST_EDGES))


def mirror_edges(edges: np.ndarray) -> np.ndarray:
    """Return the edge maps (..., rows, columns, DIRECTIONS) of the mirror images."""
    return np.ascontiguousarray(edges[..., ::-1, _MIRRORED_DIRECTIONS])


def pool(planes: np.ndarray, cells: int) -> np.ndarray:
    """Average square float32 `planes` (side, side, channels) under a Gaussian window for each cell."""
    side = len(planes)
    windows = _windows(side, cells)
    return windows @ (windows @ planes.reshape(side, -1)).reshape(cells, side, -1)


@cache
def _windows(side: int, cells: int) -> np.ndarray:
    offsets = (np.arange(side) + 0.5) * cells / side - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-0.5 * (offsets / _CELL_SPREAD) ** 2)
    weights[weights < _FAINTEST_WEIGHT] = 0
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
