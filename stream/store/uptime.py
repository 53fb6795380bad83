"""Which times of day count as recent, on a clock that may jump.

A board without a battery starts in the past and jumps years ahead when it finds a time server. By the clock alone, all
that it has stored is then too old. So age is counted in the time that the pipeline saw pass, on the monotonic clock.
"""

import math
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically

from .layout import DATABASE, UPTIME

Span = tuple[float, float]
"""From one Unix time to another."""

_UNSEEN_SHARE = 0.1  # of the kept time: the most that one stop of the pipeline or jump of the clock counts for
_DRIFT_SECONDS = 1.0  # between the two clocks, from one look to the next
_SAVE_SECONDS = 600.0  # seldom, to spare a memory card
_MOST_SPANS = 100


class _Stored(BaseModel, allow_inf_nan=False, defer_build=True):
    version: Literal[1] = 1
    spans: list[Span]


class Uptime:
    """The spans of the clock that make up a data folder's last `seconds`, the newest first."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self._path = folder / UPTIME
        self._seconds = seconds
        self._looked: float | None = None
        self._saved = -math.inf
        self.spans: list[Span] = []
        with suppress(OSError):
            last_use = (folder / DATABASE).stat().st_mtime
            self.spans = [(last_use - seconds, last_use)]
        with suppress(OSError, ValidationError):
            self.spans = _Stored.model_validate_json(self._path.read_bytes()).spans

    def advance(self, now: float, monotonic: float) -> None:
        """Take in a reading of both clocks."""
        passed = 0.0 if self._looked is None else monotonic - self._looked
        self._looked = monotonic
        (start, end), *older = self.spans or [(now, now)]
        unseen, most = now - end - passed, _UNSEEN_SHARE * self._seconds
        if -_DRIFT_SECONDS <= unseen <= max(most, _DRIFT_SECONDS):
            spans = [(start, max(now, start)), *older]
        else:
            spans = [(now - passed, now), (start, end + passed + (most if unseen > 0 else 0)), *older]
            self._saved = -math.inf
        self.spans, left = [], self._seconds
        for start, end in spans[:_MOST_SPANS]:
            if left > 0:
                self.spans.append((max(start, end - left), end))
                left -= end - start
        if monotonic - self._saved >= min(_SAVE_SECONDS, most / 2):
            self._saved = monotonic
            self.save()

    def save(self) -> None:
        with suppress(KeepsightError):  # on a full disk, the time since the last saving counts as unseen
            write_atomically(self._path, _Stored(spans=self.spans).model_dump_json().encode())
