"""What the tutor sees in a picture: the network's token for each patch, with that patch's colours.

The network was trained to overlook colour, which is often all that tells two plain objects apart.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box, widened
from .graph import PATCH, WIDTH
from .network import Network

_HUES = 12
_GREYS = 3
_COLOUR_WEIGHT = 0.5  # beside a token, whose length is 1
_COLOUR_SAMPLES = 4  # along a patch's side
_DARK = 30  # brightness below which a hue is mostly noise
_MOST_OVERSAMPLING = 6

FEATURES = WIDTH + _HUES + _GREYS + 1
"""Numbers that describe a patch. The last is always 1, so that a linear map needs no separate offset."""

_FRAME_PATCHES = 1200  # the cost of attention grows with the square of this
_CLOSE_PATCHES, _CLOSE_MARGIN = 100, 0.3  # margins are shares of the root of a box's area
_CROP_PATCHES, _CROP_MARGIN = 56, 0.08


class Grid(NamedTuple):
    """The (rows, columns, FEATURES) `patches` of a `window` of a picture, in half precision, since many are kept."""

    window: Box
    patches: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return self.patches.reshape(-1, FEATURES).astype(np.float32)

    def coverage(self, mask: np.ndarray) -> np.ndarray:
        """Return the share of each patch that a mask of the picture covers."""
        rows, columns = self.patches.shape[:2]
        return _cut(mask, self.window, (columns, rows)).ravel() / np.float32(255)


def whole_grid(network: Network, picture: np.ndarray, patches: int = _FRAME_PATCHES) -> Grid:
    window = 0, 0, picture.shape[1], picture.shape[0]
    return Grid(window, _patches(network, picture, window, patches)[1].astype(np.float16))


def close_grid(network: Network, picture: np.ndarray, box: Box, patches: int = _CLOSE_PATCHES) -> Grid:
    """Describe a box and its surroundings, finely enough to tell where an object in it ends."""
    window = widened(box, _CLOSE_MARGIN)
    return Grid(window, _patches(network, picture, window, patches)[1].astype(np.float16))


def descriptor(network: Network, picture: np.ndarray, box: Box) -> np.ndarray:
    """Return a unit vector for what lies in a box: equal parts of its token, its mean patch and its colours."""
    token, patches = _patches(network, picture, widened(box, _CROP_MARGIN), _CROP_PATCHES)
    down, across = (np.sqrt(np.hanning(length + 2)[1:-1]) for length in patches.shape[:2])
    mean = np.einsum("r,c,rcf->f", down, across, patches)
    parts = token, mean[:WIDTH], np.sqrt(mean[WIDTH:-1])
    return (np.concatenate([part / np.linalg.norm(part) for part in parts]) / math.sqrt(len(parts))).astype(np.float32)


def _patches(network: Network, picture: np.ndarray, window: Box, count: int) -> tuple[np.ndarray, np.ndarray]:
    zoom = math.sqrt(count / (window[2] * window[3]))
    columns, rows = (int(np.clip(round(side * zoom), 3, count // 3)) for side in window[2:])
    pixels = _cut(picture, window, (columns * PATCH, rows * PATCH))
    token, patches = network.describe(pixels)
    return token, np.dstack([patches, _COLOUR_WEIGHT * _colours(pixels), np.ones((rows, columns), np.float32)])


def _cut(picture: np.ndarray, window: Box, size: tuple[int, int]) -> np.ndarray:
    """Resample a window, which may reach beyond the picture."""
    x, y, width, height = window
    oversampling = min(math.ceil(width / size[0]), _MOST_OVERSAMPLING)
    large = size[0] * oversampling, size[1] * oversampling
    across, down = width / large[0], height / large[1]
    to_picture = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(picture, to_picture, large, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(warped, size, interpolation=cv2.INTER_AREA)


def _colours(pixels: np.ndarray) -> np.ndarray:
    """Return each patch's histogram: vivid pixels count by their hue, and dull ones by their brightness."""
    rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    size = columns * _COLOUR_SAMPLES, rows * _COLOUR_SAMPLES
    samples = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    blue, green, red = np.split(samples, 3, axis=2)
    chroma = red - (green + blue) / 2 + 1j * math.sqrt(0.75) * (green - blue)
    brightness = samples.max(axis=2, keepdims=True)
    vividness = np.minimum(2 * np.abs(chroma) / (brightness + _DARK), 1)
    to_hues = (np.angle(chroma) * _HUES / math.tau - np.arange(_HUES) + _HUES / 2) % _HUES - _HUES / 2
    to_greys = brightness / 255 * (_GREYS - 1) - np.arange(_GREYS)
    bins = [np.maximum(1 - np.abs(to_hues), 0) * vividness, np.maximum(1 - np.abs(to_greys), 0) * (1 - vividness)]
    return np.dstack(bins).reshape(rows, _COLOUR_SAMPLES, columns, _COLOUR_SAMPLES, -1).mean(axis=(1, 3))
