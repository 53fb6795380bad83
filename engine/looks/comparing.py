"""The log odds that two looks show the same thing.

As in chapter 3 of Mahamud's thesis, they are a weighted sum of a few elementary likenesses. As in Jain et al., the
weights depend on properties of the pair: whether the thing has moved, and whether the light has changed.
`benchmarks/looks.py` fits them.
"""

import json
import math
from functools import cached_property
from pathlib import Path

import numpy as np

from .look import CELL, RIM, WHOLE, Look

CLEAR = 2.0
"""Log odds from which a comparison is taken as an answer."""

LIKENESSES = "edges", "details", "slopes", "hues", "colours", "hue pattern", "tone pattern"
CONTEXT = "bias", "colourfulness", "surroundings", "darkness"
SITUATIONS = "at rest in the same light", "at rest in other light", "on the move"
WEIGHTS_FILE = Path(__file__).with_name("weights.json")

BLOCKS = WHOLE // RIM
"""Along a side of a look. The outer ones are its surroundings."""
MIDDLE = np.pad(np.outer(*[np.hanning(BLOCKS)[1:-1]] * 2), 1)
"""How much each block counts towards the thing. It seldom fills its box, so the corners count least."""
AROUND = MIDDLE == 0

_OTHER_LIGHT = 0.2  # change in log brightness, at which the light is 1/e the same
_FLAT = 0.02  # spread of hues or tones, below which their pattern is noise
_BOX = np.s_[RIM // CELL : -RIM // CELL, RIM // CELL : -RIM // CELL]
_WEIGHTS = np.array([list(row.values()) for row in json.loads(WEIGHTS_FILE.read_bytes()).values()])


class Comparison:
    """An earlier look beside a later one. Unless it has `moved`, they are of one place."""

    def __init__(self, earlier: Look, later: Look, moved: bool = False) -> None:
        self.earlier, self.later, self._moved = earlier, later, moved

    @cached_property
    def odds(self) -> float:
        return float(np.vdot(_WEIGHTS, self.terms()))

    @cached_property
    def changes(self) -> np.ndarray:
        """Each block's change in log brightness and colour."""
        return colour_change(self.earlier, self.later)

    @cached_property
    def same_light(self) -> float:
        """From 0 to 1. Medians are taken over the frame and over the surroundings, since a cover changes no light."""
        around = _median(self.changes[AROUND])
        return math.exp(-max(light_change(self.earlier, self.later), around) / _OTHER_LIGHT)

    @cached_property
    def edges(self) -> np.ndarray:
        """For each block, the product of the two looks' edges, and the square of each one's."""
        return _products(self.earlier.features.edges, self.later.features.edges)

    def terms(self) -> np.ndarray:
        """Return what the weights apply to: for each of the situations, the likenesses and then the context."""
        before, now = self.earlier.features, self.later.features
        hues = before.hues[_BOX], now.hues[_BOX]
        tones = [look.colours[_BOX].mean(axis=2) for look in (self.earlier, self.later)]
        terms = [
            cosine(self.edges, MIDDLE),
            cosine(_products(before.details, now.details), MIDDLE),
            cosine(_products(before.slopes, now.slopes), MIDDLE),
            -math.sqrt(np.abs(hues[0] - hues[1]).mean()),
            -math.sqrt(np.vdot(self.changes, MIDDLE) / MIDDLE.sum() / (tones[0].std() + _FLAT)),
            _correlation(*hues),
            _correlation(*tones),
            1.0,
            math.sqrt(min(np.abs(own).mean() for own in hues)),
        ]
        if self._moved:
            return np.outer([0, 0, 1], [*terms, 0, 0])
        darkness = math.log(256) - min(self.earlier.colours[_BOX].mean(), self.later.colours[_BOX].mean())
        return np.outer([self.same_light, 1 - self.same_light, 0], [*terms, cosine(self.edges, AROUND), darkness])


def cosine(products: np.ndarray, blocks: np.ndarray) -> float:
    """Return the cosine over some blocks, given their `Comparison.edges`. Two that have no edges are alike."""
    both, first, second = (products.reshape(3, -1) @ blocks.ravel()).tolist()
    return (both + _FLAT) / math.sqrt((first + _FLAT) * (second + _FLAT))


def light_change(first: Look, second: Look) -> float:
    return _median(np.abs(first.light - second.light))


def colour_change(first: Look, second: Look) -> np.ndarray:
    change = np.abs(first.colours - second.colours)
    return _block_sums(change) * BLOCKS**2 / change.size


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(axis=(0, 1)), second - second.mean(axis=(0, 1))
    spreads = (np.vdot(own, own) + own.size * _FLAT**2 for own in (first, second))
    return float(np.vdot(first, second) / math.sqrt(math.prod(spreads)))


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _block_sums(np.stack([first * second, first * first, second * second]))


def _block_sums(maps: np.ndarray) -> np.ndarray:
    """The last three axes are rows, columns and channels."""
    *others, rows, _, _ = maps.shape
    return maps.reshape(*others, BLOCKS, rows // BLOCKS, BLOCKS, -1).sum(axis=-3).sum(axis=-1)


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
