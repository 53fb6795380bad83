"""Pause, step, seek and speed: when a file's next frame is due."""

import threading
import time
from typing import Literal

from ..wire.requests import Playback

_MOST_LATENESS = 1.0  # seconds; a reader that falls further behind does not race to catch up


class PlaybackClock:
    """Set by the capture loop, obeyed by a reader's thread."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self.paused = False
        self._steps = 0
        self._seek: float | None = None
        self._look_again = False
        self._stopped = False
        self._anchor: tuple[float, float] | None = None  # a wall time, and the file's clock at that time
        self._changed = threading.Condition()

    def command(self, playback: Playback) -> None:
        with self._changed:
            if playback.paused is not None or playback.step:
                self.paused = playback.step or bool(playback.paused)
            if playback.speed is not None:
                self.speed = playback.speed
            if playback.seek is not None:
                self._seek = playback.seek
            self._steps = (1 if playback.seek is not None else self._steps + playback.step) if self.paused else 0
            self._anchor = None
            self._changed.notify()

    def look_again(self) -> None:
        """Have the frame on which the file is paused searched again."""
        with self._changed:
            self._look_again = self.paused
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def take_seek(self) -> float | None:
        with self._changed:
            seek, self._seek = self._seek, None
            return seek

    def wait_for(self, clock: float) -> Literal["play", "again", "seek", "stop"]:
        """Wait until the frame at `clock` is due, or something else is to be done."""
        with self._changed:
            while not self._stopped:
                if self._seek is not None:
                    return "seek"
                if self._steps:
                    self._steps -= 1
                    return "play"
                if self._look_again:
                    self._look_again = False
                    return "again"
                delay = None if self.paused else self._delay(clock)
                if delay is not None and delay <= 0:
                    return "play"
                self._changed.wait(delay)
        return "stop"

    def _delay(self, clock: float) -> float:
        now = time.monotonic()
        if self._anchor and self.speed:
            delay = self._anchor[0] + (clock - self._anchor[1]) / self.speed - now
            if delay > -_MOST_LATENESS:
                return min(delay, threading.TIMEOUT_MAX)
        self._anchor = now, clock
        return 0.0
