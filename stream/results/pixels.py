"""Fetching the pieces of a frame that monitoring looks at. The frame itself stays in capture."""

import math
import time
from functools import partial

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.looks.look import Sampler

from ..client.control import Control

_RETRY_SECONDS = 1.0


class Pixels:
    def __init__(self, capture: Control) -> None:
        self._capture = capture
        self._failed = -math.inf

    def of(self, source: str, frame: int) -> Sampler:
        return partial(self._sample, source, frame)

    def _sample(self, source: str, frame: int, window: Box, size: tuple[int, int]) -> np.ndarray:
        """What cannot be had is black, which tells nothing. A dead capture is not waited for each time."""
        try:
            if time.monotonic() - self._failed > _RETRY_SECONDS and (
                picture := self._capture.picture(source, frame, window=(window, size))
            ):
                return picture.image
        except KeepsightError:
            self._failed = time.monotonic()
        return np.zeros((size[1], size[0], 3), np.uint8)
