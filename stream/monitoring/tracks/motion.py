"""Smoothing a box over time, and guessing where it has gone."""

import math

from keepsight.engine.boxes import Box, centre_of, size_of

_STILL_SECONDS = 0.12  # time constant of the position while it only jitters
_JITTER = 0.12  # of the box's size; a larger surprise is real motion, and is followed at once
_SIZE_SECONDS = 0.08
_VELOCITY_SECONDS = 0.08
_COAST_SECONDS = 0.2  # an unseen object is taken to slow down over this time


def blend(seconds: float, constant: float) -> float:
    """Return the weight of a new reading in an exponential average, so that the frame rate does not matter."""
    return 1 - math.exp(-seconds / constant)


class Motion:
    """A constant-velocity filter whose gain rises with the surprise: steady at rest, without lag on the move."""

    def __init__(self, box: Box) -> None:
        self._centre = centre_of(box)
        self._width, self._height = box[2:]
        self._velocity = 0j

    def box(self, seconds: float = 0.0) -> Box:
        """Return where the box should be this long after it was last seen."""
        centre = self._expected(seconds)
        return centre.real - self._width / 2, centre.imag - self._height / 2, self._width, self._height

    def observe(self, box: Box, seconds: float) -> None:
        """Take in a detection that comes this long after the one before."""
        expected = self._expected(seconds)
        surprise = centre_of(box) - expected
        gain = min(blend(seconds, _STILL_SECONDS) + (abs(surprise) / (_JITTER * size_of(box))) ** 2, 1)
        centre = expected + gain * surprise
        velocity = (centre - self._centre) / seconds if seconds else self._velocity
        self._velocity += blend(seconds, _VELOCITY_SECONDS) * (velocity - self._velocity)
        self._centre = centre
        weight = blend(seconds, _SIZE_SECONDS)
        self._width += weight * (box[2] - self._width)
        self._height += weight * (box[3] - self._height)

    def _expected(self, seconds: float) -> complex:
        return self._centre + self._velocity * _COAST_SECONDS * blend(seconds, _COAST_SECONDS)
