"""How a box and its surroundings look."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box

SIDE, RIM = 48, 12
"""A look's pixels across its box, and beyond each edge."""
WHOLE = SIDE + 2 * RIM
CELL = 6
SCENE_SIZE = 16, 12
BLOCKS = WHOLE // RIM
"""Along a side of a look. The outer ones are its surroundings."""
MIDDLE = np.pad(np.outer(*[np.hanning(BLOCKS)[1:-1]] * 2), 1)
"""How much each block counts towards the thing. It seldom fills its box, so the corners count least."""
AROUND = MIDDLE == 0
INSIDE = np.s_[RIM // CELL : -RIM // CELL, RIM // CELL : -RIM // CELL]
"""The cells of the box."""

_BLACK = 8  # grey levels added before a logarithm, or noise would decide in the dark
_NOISE = 0.5  # grey levels a pixel; a gentler slope is no edge
_FAINTEST_SLOPE = 0.002  # of the brightness, a pixel
_NEARBY = 9, 9  # pixels against which an edge's strength is measured
_TEXTURE = 7, 7  # pairs of pixels over which edges that all run one way are a texture, not a detail
_FLAT = 0.02  # spread below which a pattern is noise
_MOST_SAMPLES = 4  # along each side of one pixel of a look
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + _BLACK)

Sampler = Callable[[Box, tuple[int, int]], np.ndarray]
"""Returns the BGR pixels of a window of one frame, at a width and height."""


def sample(image: np.ndarray, window: Box, size: tuple[int, int]) -> np.ndarray:
    """Return a window of a picture at another size. Beyond the picture, its edge goes on."""
    if window == (0, 0, *size) == (0, 0, *image.shape[1::-1]):
        return image.copy()
    factor = min(math.ceil(max(window[2] / size[0], window[3] / size[1]) / 2), _MOST_SAMPLES)
    width, height = size[0] * factor, size[1] * factor
    across, down = window[2] / width, window[3] / height
    warp = np.array([[across, 0, window[0] + (across - 1) / 2], [0, down, window[1] + (down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(image, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return pixels if factor == 1 else _shrunk(pixels, size)


def directions(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's slope in log brightness as x + iy, and the same with its angle doubled.

    Each is scaled by the slopes nearby, so that an edge counts as much in the dark as in the sun. With the angle
    doubled it is also the same whichever of its sides is the brighter, which changes with the light.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    tones = cv2.LUT(grey, LOGARITHMS)
    across, down = (cv2.Sobel(tones, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    steepness = cv2.magnitude(across, down)
    scale = cv2.blur(steepness, _NEARBY) + _NOISE / (grey + np.float32(_BLACK)) + _FAINTEST_SLOPE
    slopes = cv2.merge([across / scale, down / scale]).view(np.complex64)
    doubled = slopes * slopes * (scale / (steepness + np.float32(1e-6)))[..., None]
    return slopes.view(np.float32), doubled.view(np.float32)


class Features(NamedTuple):
    """`edges` is a map by pairs of pixels, and `hues` one by the box's cells.

    Each of the `patterns` has the length 1, so that a dot product is a cosine: the edges, their details, the slopes,
    the hues and the tones. `around` is the same for the edges of the rim.
    """

    edges: np.ndarray
    hues: np.ndarray
    contrast: float
    patterns: tuple[np.ndarray, ...]
    around: np.ndarray


@dataclass(frozen=True, eq=False)
class Look:
    """`pixels` are the box with its rim, and `scene` is the whole frame in miniature, which shows the light."""

    pixels: np.ndarray
    scene: np.ndarray

    def __deepcopy__(self, _: object) -> "Look":
        return self

    @cached_property
    def colours(self) -> np.ndarray:
        """The logarithm of each cell's blue, green and red."""
        return LOGARITHMS[_shrunk(self.pixels, (WHOLE // CELL,) * 2)]

    @cached_property
    def light(self) -> np.ndarray:
        return LOGARITHMS[self.scene]

    @cached_property
    def features(self) -> Features:
        slopes, doubled = directions(self.pixels)
        edges, colours = _shrunk(doubled, (WHOLE // 2,) * 2), self.colours[INSIDE]
        tones = colours.mean(axis=2, keepdims=True)
        hues = colours - tones
        maps = edges, edges - cv2.blur(edges, _TEXTURE), _shrunk(slopes, self.colours.shape[:2])
        directed = [_unit(one * _weights(len(one), True), _FLAT) for one in maps]
        coloured = [_unit(one - one.mean(axis=(0, 1)), one.size * _FLAT**2, alike=False) for one in (hues, tones)]
        around = _unit(edges * _weights(len(edges), False), _FLAT)
        return Features(edges, hues, float(tones.std()) + _FLAT, (*directed, *coloured), around)


class Picture:
    """A frame from which looks are cut, wherever its pixels are kept."""

    def __init__(self, sampler: Sampler, thumbnail: np.ndarray, width: int, height: int) -> None:
        self.sampler, self.thumbnail = sampler, thumbnail
        self.width, self.height = width, height
        self._looks: dict[Box, Look] = {}
        self._shrunk: dict[int, np.ndarray] = {}

    @classmethod
    def of(cls, image: np.ndarray) -> "Picture":
        height, width = image.shape[:2]
        return cls(partial(sample, image), cv2.resize(image, (4 * SCENE_SIZE[0], 4 * SCENE_SIZE[1])), width, height)

    @cached_property
    def scene(self) -> np.ndarray:
        return _shrunk(self.thumbnail, SCENE_SIZE)

    def look(self, box: Box) -> Look:
        if box not in self._looks:
            self._looks[box] = Look(self.around(box, RIM), self.scene)
        return self._looks[box]

    def shrunk(self, longest: int) -> tuple[np.ndarray, float]:
        """Return all of the frame with no side longer than this, and the zoom that gives that."""
        zoom = min(longest / max(self.width, self.height), 1)
        if longest not in self._shrunk:
            size = max(round(self.width * zoom), 1), max(round(self.height * zoom), 1)
            self._shrunk[longest] = self.sampler((0, 0, self.width, self.height), size)
        return self._shrunk[longest], zoom

    def around(self, box: Box, rim: int, side: int = SIDE) -> np.ndarray:
        """Return a box's pixels, `side` across, with a `rim` of so many more."""
        x, y, width, height = box
        share = rim / side
        window = x - share * width, y - share * height, (1 + 2 * share) * width, (1 + 2 * share) * height
        return self.sampler(window, (side + 2 * rim,) * 2)

    def align(self, look: Look, box: Box) -> Box:
        """Return the box, moved by up to a cell to where a look's edges lie best. The light does not matter."""
        wanted = directions(look.pixels)[1][RIM:-RIM, RIM:-RIM]
        return _best(cv2.matchTemplate(directions(self.around(box, CELL))[1], wanted, cv2.TM_CCORR), box, SIDE)

    def find(self, look: Look, box: Box) -> Box:
        """Return the box, moved by up to its own size and a little scaled, where a look of a moment ago lies best."""
        side = SIDE // 2
        around, middle = self.around(box, side, side), look.pixels[RIM:-RIM, RIM:-RIM]
        found = []
        for size in side, side - 2, side + 2:
            matches = cv2.matchTemplate(around, _shrunk(middle, (size, size)), cv2.TM_CCOEFF_NORMED)
            found.append((matches.max(), size / side, _best(matches, box, side)))
        _, growth, (x, y, width, height) = max(found)
        return x - width * (growth - 1) / 2, y - height * (growth - 1) / 2, width * growth, height * growth


@cache
def _weights(side: int, middle: bool) -> np.ndarray:
    blocks = np.sqrt(MIDDLE if middle else AROUND, dtype=np.float32)
    return np.kron(blocks, np.ones((side // BLOCKS,) * 2, np.float32))[..., None]


def _unit(values: np.ndarray, noise: float, alike: bool = True) -> np.ndarray:
    """Values with no more energy than `noise` have no pattern. Two such may count as `alike`."""
    return np.append(values, np.float32(alike * math.sqrt(noise))) / np.float32(
        math.sqrt(np.vdot(values, values) + noise)
    )


def _best(matches: np.ndarray, box: Box, side: int) -> Box:
    right, down = (place - len(matches) // 2 for place in cv2.minMaxLoc(matches)[3])
    return box[0] + right * box[2] / side, box[1] + down * box[3] / side, box[2], box[3]


def _shrunk(values: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA)
