"""Variants of a view: moved, turned, tilted, blurred and relit, on other backgrounds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...kernels.kernel import bare_kernel
from ...kernels.simd import cast, lane, load, maximum, minimum, rearranger, store
from ...search.blocks import LUMA
from ...search.layout import SPARE
from .clutter import BACKDROP
from .sprites import SIZES, Sprite, turn

_NOISE = 1 << 14
_left, _right = rearranger(range(4)), rearranger(range(4, 8))


@dataclass(frozen=True)
class Lighting:
    """Standard deviations of what varies. More makes a model general, and less able to tell look-alikes apart."""

    exposure: float = 0.3  # of the logarithm of the whole picture's gain
    dimming: float = 0.2  # its mean below zero: cameras that watch see less light than those that teach
    light: float = 0.2  # of the logarithm of the object's own gain
    cast: float = 0.07  # of the logarithm of each channel's gain
    saturation: float = 0.2  # of its logarithm
    tone: float = 0.3  # bend of the tone curve
    slope: float = 0.3  # change of gain from one side of the object to the other
    blur: float = 1.0  # in half octaves
    noise: float = 2.5  # grey levels


class Appearances(NamedTuple):
    """What one variant looks like, a row each."""

    backdrops: np.ndarray  # (n, 3) number, top and left
    gains: np.ndarray  # (n, 2, 4) of the backdrop's and the object's channels
    effects: np.ndarray  # (n, 6) saturation, tone, slope along x and y, noise and blur


class Painter:
    """Paints variants on one set of backdrops."""

    def __init__(self, backdrops: np.ndarray, lighting: Lighting, random: np.random.Generator) -> None:
        self._backdrops, self._lighting = backdrops, lighting
        self._noise = random.standard_normal(_NOISE).astype(np.float32)

    def appearances(self, count: int, random: np.random.Generator) -> Appearances:
        """Draw the backdrops and light of this many variants."""
        spread, normal = self._lighting, random.standard_normal((count, 11))
        places = random.integers(0, (len(self._backdrops), BACKDROP, BACKDROP), (count, 3))
        gains = np.zeros((count, 2, 4), np.float32)
        gains[:, :, :3] = np.exp(spread.exposure * normal[:, :1] - spread.dimming + spread.cast * normal[:, 1:4])[
            :, None
        ]
        gains[:, 1] *= np.exp(spread.light * normal[:, 4:5])
        effects = normal[:, 5:] * (
            spread.saturation,
            spread.tone,
            spread.slope,
            spread.slope,
            spread.noise,
            spread.blur,
        )
        effects[:, 0], effects[:, 4:] = np.exp(effects[:, 0] - spread.saturation / 2), np.abs(effects[:, 4:])
        return Appearances(places, gains, effects.astype(np.float32))

    def paint(self, sprite: Sprite, warps: np.ndarray, appearances: Appearances, shape: tuple[int, int]) -> np.ndarray:
        """Return (n, rows, columns, 3). `warps` (n, 2, 3) map the sprite's unit square to each picture."""
        sizes = np.sqrt(np.abs(np.linalg.det(warps[:, :, :2])))
        copies = np.clip(
            np.rint(2 * np.log2(SIZES[0] / sizes) - 0.7 + appearances.effects[:, 5]), 0, len(SIZES) - 1
        ).astype(np.int64)
        inverse = np.linalg.inv(warps[:, :, :2])
        back = np.concatenate([inverse, inverse @ (0.5 - warps[:, :, 2:])], axis=2).astype(np.float32)
        pictures = np.empty(len(warps) * shape[0] * shape[1] * 3 + SPARE, np.uint8)
        paint(sprite.copies, sprite.maps, copies, back, appearances, self._backdrops, self._noise, shape, pictures)
        return pictures[:-SPARE].reshape(len(warps), *shape, 3)


def wobbles(count: int, degrees: float, zoom: float, tilt: float, random: np.random.Generator) -> np.ndarray:
    """Return (n, 2, 2) maps near the identity: turned and zoomed uniformly within these bounds, and tilted."""
    stretch, shear = random.normal(0, tilt, (2, count))
    tilts = np.stack([1 + stretch, shear, shear, 1 - stretch], axis=1).reshape(count, 2, 2)
    return np.exp(random.uniform(-zoom, zoom, (count, 1, 1))) * turn(random.uniform(-degrees, degrees, count)) @ tilts


@bare_kernel
def paint(
    copies: np.ndarray,
    maps: np.ndarray,
    chosen: np.ndarray,
    back: np.ndarray,
    appearances: Appearances,
    backdrops: np.ndarray,
    noise: np.ndarray,
    shape: tuple[int, int],
    pictures: np.ndarray,
) -> None:
    """Lay a sprite's `chosen` copy over a backdrop. `back` maps a picture's pixel numbers to the unit square."""
    rows, columns, at = copies.shape[1], copies.shape[2], 0
    one, zero = np.float32(1), np.float32(0)
    for number in range(len(back)):
        to_unit, to_copy, effects = back[number], maps[chosen[number]], appearances.effects[number]
        backdrop, top, left = (
            appearances.backdrops[number, 0],
            appearances.backdrops[number, 1],
            appearances.backdrops[number, 2],
        )
        ambient, light = load(appearances.gains, 8 * number, 4), load(appearances.gains, 8 * number + 4, 4)
        for row in range(shape[0]):
            for column in range(shape[1]):
                behind = (backdrop * BACKDROP + (top + row) % BACKDROP) * BACKDROP + (left + column) % BACKDROP
                colour = cast(load(backdrops, 4 * behind, 4), np.float32) * ambient
                u = to_unit[0, 0] * np.float32(column) + to_unit[0, 1] * np.float32(row) + to_unit[0, 2]
                v = to_unit[1, 0] * np.float32(column) + to_unit[1, 1] * np.float32(row) + to_unit[1, 2]
                x, y = (
                    to_copy[0, 0] * u + to_copy[0, 1] * v + to_copy[0, 2],
                    to_copy[1, 0] * u + to_copy[1, 1] * v + to_copy[1, 2],
                )
                if 0 <= x < columns - 1 and 0 <= y < rows - 1:
                    corner = 4 * ((chosen[number] * rows + int(y)) * columns + int(x))
                    upper = cast(load(copies, corner, 8), np.float32)
                    pair = upper + (cast(load(copies, corner + 4 * columns, 8), np.float32) - upper) * (y - np.floor(y))
                    front = _left(pair) + (_right(pair) - _left(pair)) * (x - np.floor(x))
                    grey = lane(front, 0) * LUMA[0] + lane(front, 1) * LUMA[1] + lane(front, 2) * LUMA[2]
                    lit = (
                        ((front - grey) * effects[0] + grey) * light * max(one + effects[2] * u + effects[3] * v, zero)
                    )
                    colour = colour * (one - lane(front, 3) / np.float32(255)) + lit
                colour = minimum(colour, 255)
                colour += colour * (255 - colour) * (effects[1] / np.float32(255))
                colour += noise[(row * shape[1] + column + top * BACKDROP + left) % _NOISE] * effects[4]
                store(pictures, at, cast(minimum(maximum(colour, 0), 255), np.uint8))
                at += 3
