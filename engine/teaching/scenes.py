"""A basis's clutter, ready to be searched and painted on."""

import copy
import functools
from typing import NamedTuple

import numpy as np

from ..search.histograms import windows_of
from ..search.pyramid import Pyramid
from .imagery.clutter import backdrops, clutter_strip, synthesise
from .imagery.variants import Painter
from .material import Clutter
from .settings import TeachingSettings

_LEVELS = 4  # of the pyramid, from which windows are drawn


class Scenes(NamedTuple):
    """The pictures one below the other, the user's own first."""

    pyramid: Pyramid
    painter: Painter

    def windows(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Draw windows from several levels."""
        levels = self.pyramid.maps()[:_LEVELS]
        places = [random.integers(0, np.subtract(level.shape[:2], 2), (count // _LEVELS, 2)) for level in levels]
        return np.concatenate([windows_of(level, *place.T) for level, place in zip(levels, places, strict=True)])


@functools.lru_cache(maxsize=1)
def scenes_of(clutter: tuple[Clutter, ...], settings: TeachingSettings) -> Scenes:
    """The last answer is kept, since a model is usually changed several times."""
    made, random = copy.deepcopy(_synthetic(settings.synthetic_scenes))
    strip = clutter_strip(clutter, made, random)
    return Scenes(pyramid_of(strip), Painter(backdrops(strip, random), settings.lighting, random))


@functools.cache
def _synthetic(count: int) -> tuple[list[np.ndarray], np.random.Generator]:
    """Return the pictures that every model shares, and the generator as they leave it."""
    random = np.random.default_rng(0)
    return [synthesise(random, vivid=number % 2 == 1) for number in range(count)], random


def pyramid_of(picture: np.ndarray) -> Pyramid:
    pyramid = Pyramid(picture.shape[0], picture.shape[1], 1)
    pyramid.resize(picture)
    pyramid.describe()
    return pyramid
