"""The log odds that two looks show the same thing.

As in chapter 3 of Mahamud's thesis, they are a weighted sum of a few elementary likenesses. As in Jain et al., the
weights depend on properties of the pair: whether the thing has moved, and whether the light has changed.
`benchmarks/looks.py` fits them.
"""

import json
import math
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from .look import AROUND, BLOCKS, INSIDE, MIDDLE, Look

CLEAR = 2.0
"""Log odds from which a comparison is taken as an answer."""

LIKENESSES = "edges", "details", "slopes", "hue pattern", "tone pattern", "hues", "colours"
CONTEXT = "bias", "colourfulness", "surroundings", "darkness"
SITUATIONS = "at rest in the same light", "at rest in other light", "on the move"
WEIGHTS_FILE = Path(__file__).with_name("weights.json")


_OTHER_LIGHT = 0.2  # change in log brightness, at which the light is 1/e the same
_STORED = json.loads(WEIGHTS_FILE.read_bytes())
_WEIGHTS = np.array([[_STORED[situation][name] for name in LIKENESSES + CONTEXT] for situation in SITUATIONS])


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
        first, second = self.earlier.features.edges, self.later.features.edges
        return np.stack([_by_block(product) for product in (first * second, first * first, second * second)])

    @cached_property
    def surroundings(self) -> float:
        """The cosine of the edges around the two."""
        return float(self.earlier.features.around @ self.later.features.around)

    @cached_property
    def likenesses(self) -> list[float]:
        before, now = self.earlier.features, self.later.features
        hues = cv2.norm(before.hues, now.hues, cv2.NORM_L1) / now.hues.size
        colours = np.vdot(self.changes, MIDDLE) / MIDDLE.sum() / before.contrast
        return [*map(float, map(np.dot, before.patterns, now.patterns)), -math.sqrt(hues), -math.sqrt(colours)]

    def terms(self) -> np.ndarray:
        """Return what the weights apply to: for each of the situations, the likenesses and then the context."""
        looks = self.earlier, self.later
        colourfulness = math.sqrt(
            min(cv2.norm(look.features.hues, cv2.NORM_L1) for look in looks) / self.later.features.hues.size
        )
        if self._moved:
            return np.outer([0, 0, 1], [*self.likenesses, 1, colourfulness, 0, 0])
        darkness = math.log(256) - min(look.colours[INSIDE].mean() for look in looks)
        context = 1, colourfulness, self.surroundings, darkness
        return np.outer([self.same_light, 1 - self.same_light, 0], [*self.likenesses, *context])


def light_change(first: Look, second: Look) -> float:
    return _median(np.abs(first.light - second.light))


def colour_change(first: Look, second: Look) -> np.ndarray:
    return _by_block(cv2.absdiff(first.colours, second.colours))


def _by_block(values: np.ndarray) -> np.ndarray:
    """Return each block's mean over its rows, columns and channels."""
    return cv2.resize(values.reshape(len(values), -1), (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
