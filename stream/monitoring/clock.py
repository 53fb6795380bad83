"""How much of a source's time was watched. Time that nobody watched is no evidence of anything."""

import statistics
from collections import deque

from .planning.stillness import LONGEST_REST_SECONDS

_NO_GAP = 1.0  # seconds between two frames that are never a gap
_GAP = 4.0  # times the usual step
_REMEMBERED_STEPS = 5


class Clock:
    """A gap in the frames counts only as one usual step, whatever its cause. For stills, a step may be an hour."""

    def __init__(self) -> None:
        self.last: float | None = None
        """The source's clock at the last frame, or None after a known break."""
        self._before_break: float | None = None
        self._steps: deque[float] = deque(maxlen=_REMEMBERED_STEPS)

    def advance(self, clock: float, after_rest: bool, alone: bool = False) -> float:
        """Return the seconds that a frame stands for. Before a still that is `alone`, a break is a gap like another."""
        is_break, last = self.last is None, self._before_break if alone else self.last
        self.last = self._before_break = clock
        if last is None:
            return 0.0
        step = max(clock - last, 0.0)
        usual = statistics.median_low(self._steps or [0.0 if is_break else step])
        self._steps.append(step)
        return step if step <= max(_GAP * usual, 2 * LONGEST_REST_SECONDS if after_rest else _NO_GAP) else usual
