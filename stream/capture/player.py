"""Reading a recording in its own thread: once or in a loop, at any speed, with pauses, steps and seeks."""

import threading
import time
from dataclasses import replace
from typing import Literal

from keepsight.engine import KeepsightError

from ..records import Record
from ..settings import PipelineSettings
from ..wire.link import Bookmark, Notice
from ..wire.requests import Playback
from .inbox import CapturedFrame, Inbox, RateCap
from .recordings import LazyFrame, open_recording

_MOST_LATENESS = 1.0  # seconds; a reader that falls further behind does not race to catch up

_LOOKS_AGAIN = 4  # enough for the tracker to confirm or drop an object on a paused frame
_SEEK_MARGIN = 2  # frames before the end, so that a seek to the very end still shows a picture
_TIME_DIGITS = 6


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


class Player:
    """Opens its recording at once, so that a bad file is refused before anything starts."""

    def __init__(self, name: str, settings: PipelineSettings, inbox: Inbox) -> None:
        self.playback_clock = PlaybackClock(speed=1.0 if settings.realtime else 0.0)
        self._name = name
        self._settings = settings
        self._inbox = inbox
        self._recording = open_recording(settings.sources[name])
        self._start, self._stop = settings.stretch(self._recording.began)
        self._cap = RateCap(settings.sources[name].max_fps or settings.max_fps)
        self._shown: CapturedFrame | None = None
        self._position = self._start
        self._next_frame, self._next_clock = 0, 0.0
        self._frame_offset, self._time_offset, self._clock_offset = 0, 0.0, 0.0
        if self._recording.duration is not None and self._start >= self._recording.duration > 0:
            raise KeepsightError(f"{name} is only {self._recording.duration:.1f} s long; give an earlier --start")

    def describe(self) -> Record:
        pace = {"paused": self.playback_clock.paused, "speed": self.playback_clock.speed}
        place = {"position": self._position, "duration": self._recording.duration, "began": self._recording.began}
        return {"playback": pace | place}

    def stop(self) -> None:
        self.playback_clock.stop()

    def read(self, bookmark: Bookmark) -> None:
        failure = None
        if not bookmark.finished:
            self._inbox.announce(Notice(source=self._name, type="online"))
            try:
                if not self._play(bookmark):
                    return
            except KeepsightError as error:
                failure = str(error)
        self._inbox.announce(Notice(source=self._name, type="finished", reason=failure))

    def _play(self, bookmark: Bookmark) -> bool:
        """Return False if stopped before the end."""
        resumed = bookmark.position is not None
        start = self._start if bookmark.position is None else bookmark.position + 1 / self._recording.rate / 2
        self._next_frame, self._next_clock = bookmark.frame, bookmark.clock + resumed / self._recording.rate
        outcome = self._pass(start, go_on=resumed)
        if outcome == "empty" and not resumed:
            raise KeepsightError(f"{self._name} has no frame to search; check the file, --start and --stop")
        while outcome != "stop":
            if (seek := self.playback_clock.take_seek()) is not None:
                self._inbox.announce(Notice(source=self._name, type="cut"))
                last = (self._recording.duration or seek) - _SEEK_MARGIN / self._recording.rate
                outcome = self._pass(max(min(seek, last), 0.0), sought=True)
            elif self._settings.loop:
                if (outcome := self._pass(self._start, go_on=True)) == "empty":
                    return True
            elif (outcome := self._wait(self._next_clock)) == "play":
                return True
        return False

    def _pass(self, start: float, go_on: bool = False, sought: bool = False) -> str:
        """Play from `start` to the end or an interruption. With `go_on`, numbers and times follow those before."""
        outcome = "empty"
        for lazy in self._recording.frames(start, self._stop):
            if outcome == "empty":
                self._clock_offset = self._next_clock - lazy.time
                if go_on:
                    self._frame_offset = self._next_frame - lazy.number
                    self._time_offset = self._clock_offset + self._start
            clock = lazy.time + self._clock_offset
            self._next_frame = lazy.number + self._frame_offset + 1
            self._next_clock = clock + 1 / self._recording.rate
            if self._cap.admits(clock) or sought:
                if (action := self._wait(clock)) != "play":
                    return action
                self._show(lazy, clock)
                if sought:
                    self.playback_clock.look_again()
                    sought = False
            outcome = "end"
        return outcome

    def _wait(self, clock: float) -> str:
        while (action := self.playback_clock.wait_for(clock)) == "again":
            if self._shown:
                for _ in range(_LOOKS_AGAIN):
                    self._inbox.put(replace(self._shown, again=True))
        return action

    def _show(self, lazy: LazyFrame, clock: float) -> None:
        if (image := lazy.to_pixels()) is not None:
            recorded = round(self._recording.began + lazy.time + self._time_offset, _TIME_DIGITS)
            moment = time.time() if self._inbox.live else recorded
            self._position = lazy.time
            self._shown = CapturedFrame(
                lazy.number + self._frame_offset, moment, clock, image, lazy.time, alone=lazy.alone
            )
            self._inbox.put(self._shown)
