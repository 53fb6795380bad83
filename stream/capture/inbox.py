"""Where a source's reader leaves its frames for the capture loop."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..monitoring.planning.changes import Glance
from ..wire.link import FrameCounts, Notice

_READ_AHEAD = 3  # frames of a file
_CLOCK_TOLERANCE = 1e-3  # seconds; containers round their timestamps


@dataclass(eq=False)
class CapturedFrame:
    """One decoded frame. The fields mean what they do in `Searched`."""

    frame: int
    time: float
    clock: float
    image: np.ndarray
    position: float | None = None
    again: bool = False
    after_rest: bool = False
    late: bool = False
    """It is from the packets that a camera catches up on."""
    alone: bool = False
    when_done: Callable[[], object] | None = None
    """To be called once results has dealt with it."""
    glance: Glance = field(init=False)

    def __post_init__(self) -> None:
        self.glance = Glance(self.image)


class RateCap:
    """Picks frames so that at most `fps` a second remain."""

    def __init__(self, fps: float | None) -> None:
        self._period = 1 / fps if fps else 0.0
        self._due = -math.inf

    def admits(self, clock: float) -> bool:
        if clock + _CLOCK_TOLERANCE < self._due:
            return False
        # Keeping to the schedule, unless it is far behind, lets frames jitter without being skipped for it.
        on_schedule = clock - self._due < 2 * self._period
        self._due = (self._due if on_schedule else clock) + self._period
        return True


class Inbox:
    """The reader of files waits for room. A camera's never waits: the newest frame pushes out the oldest."""

    def __init__(
        self, live: bool, wake: Callable[[], object], observe: Callable[[CapturedFrame], object] | None = None
    ) -> None:
        self.live = live
        self.room = 1 if live else _READ_AHEAD
        self.is_in_demand: Callable[[], bool] = lambda: True
        """Whether anyone has a use for the frames of a still picture."""
        self._wake = wake
        self._observe = observe
        self._items: deque[CapturedFrame | Notice] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._read = self._dropped = self._skipped = 0
        self._next_frame: int | None = None

    def counts(self) -> FrameCounts:
        with self._changed:
            return FrameCounts(read=self._read, dropped=self._dropped, skipped=self._skipped)

    def wants_every_frame(self) -> bool:
        """Tell a camera's reader whether to decode a still picture: not while the last frame waits for a worker."""
        return not self._items and self.is_in_demand()

    def put(self, captured: CapturedFrame, patience: float = 0.0) -> None:
        """A live source's frame may wait for `patience` seconds before it pushes another out."""
        if self._observe:
            self._observe(captured)
        with self._changed:
            if not self.live:
                self._changed.wait_for(lambda: len(self._items) < self.room or self._closed)
            elif not captured.again:
                if patience > 0:
                    self._changed.wait_for(lambda: not self._items or self._closed, patience)
                frames = [item for item in self._items if isinstance(item, CapturedFrame)]
                for stale in frames[: max(len(frames) + 1 - self.room, 0)]:
                    self._items.remove(stale)
                    self._dropped += not stale.again
            self._items.append(captured)
            if not captured.again:
                skipped = 0 if self._next_frame is None else max(captured.frame - self._next_frame, 0)
                self._read, self._skipped = self._read + skipped + 1, self._skipped + skipped
                self._next_frame = captured.frame + 1
        self._wake()

    def announce(self, notice: Notice) -> None:
        with self._changed:
            self._items.append(notice)
            if notice.type == "cut":  # the frames that a seek jumps over are not read
                self._next_frame = None
        self._wake()

    def take(self, frames: bool, late_frames: bool = True) -> CapturedFrame | Notice | None:
        """Return the next item, unless it is a kind of frame that is not wanted now."""
        with self._changed:
            if self.live and not frames:
                self._drop_frames_that_hide_a_notice()
            if not self._items:
                return None
            if isinstance(item := self._items[0], CapturedFrame) and not (frames and (late_frames or not item.late)):
                return None
            self._changed.notify()
            return self._items.popleft()

    def close(self) -> None:
        """Release a reader that is waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _drop_frames_that_hide_a_notice(self) -> None:
        """A camera's going offline must be told even while no worker is free for its last frame."""
        if any(isinstance(item, Notice) and item.type == "offline" for item in self._items):
            while isinstance(self._items[0], CapturedFrame):
                self._dropped += not self._items[0].again
                self._items.popleft()
