"""Numbers and times for a file's frames, whatever its timestamps are like."""

import math

_LONGEST_GAP = 10.0  # seconds; in a format whose clock may be reset, a longer gap is a reset and not a pause


class Timeline:
    """Gives frames, in the order shown, numbers from 0 and times that start at 0 and always rise.

    A frame whose timestamp is missing, goes back or follows a reset of the clock comes one period after the last.
    """

    def __init__(self, rate: float, clock_may_reset: bool) -> None:
        self._period = 1 / rate
        self._longest_gap = _LONGEST_GAP if clock_may_reset else math.inf
        self._offset: float | None = None
        self._last_stamp = -math.inf
        self.count = 0
        self.time = -self._period

    def begin_at(self, stamp: float) -> None:
        """Count times from this timestamp, where the frames to come are not the file's first."""
        self._offset = -stamp

    def advance(self, stamp: float | None) -> tuple[int, float]:
        """Return the number and the time of the next frame, whose timestamp is `stamp` seconds."""
        expected = self.time + self._period
        if stamp is None or stamp == self._last_stamp:
            self.time = expected
        else:
            if self._offset is None or not 0 < stamp + self._offset - self.time <= self._longest_gap:
                self._offset = expected - stamp
            self.time = stamp + self._offset
            self._last_stamp = stamp
        self.count += 1
        return self.count - 1, round(self.time, 6)
