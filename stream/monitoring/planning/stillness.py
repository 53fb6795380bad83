"""Whether a camera's picture stands still, judged by its keyframes and by the sizes of the packets between them."""

from collections import deque

import cv2
import numpy as np

from .changes import Glance, changed_cells

LONGEST_REST_SECONDS = 5.0
"""A camera whose keyframes are farther apart is decoded in full, since an arrival would wait for the next."""

_HABIT_WEIGHT = 0.3  # of the newest keyframe; a place that has changed at two in a row is restless
_RESTLESS = 0.5
_NEARBY = np.ones((7, 7), np.uint8)  # a clock's next digit
_MOST_RESTLESS = 0.01  # of the picture, that may change at one keyframe
_WINDOW = 5  # packets whose sizes are added up
_SETTLING = 5  # packets after a keyframe, which an encoder may spend on refining it
_GROWTH = 1.6  # times the largest window of a still group, from which something may be moving
_LEAST_GROWTH = 400  # bytes
_REMEMBERED_GROUPS = 7
_ODD_ONE_IN = 4  # groups between like keyframes, in which something may have passed by all the same


class Stillness:
    """A small place that changes at every keyframe, such as a clock that the camera prints, does not count."""

    def __init__(self) -> None:
        self._last: Glance | None = None
        self._habit: np.ndarray = np.zeros(0, np.float32)
        self._sizes: list[int] = []
        self._usual_peaks: deque[int] = deque(maxlen=_REMEMBERED_GROUPS)
        self._limit = 0.0
        self._peak = 0

    def take_keyframe(self, glance: Glance) -> bool:
        """Tell whether a keyframe looks like the one before."""
        last, self._last = self._last, glance
        peak, self._peak, self._sizes = self._peak, 0, []
        if last is None or last.size != glance.size:
            self._habit = np.zeros(glance.cells.shape[:2], np.float32)
            self._usual_peaks.clear()
            return False
        changed = changed_cells(last.cells, glance.cells)
        still = changed.mean() <= _MOST_RESTLESS and not (changed & (self._habit < _RESTLESS)).any()
        cv2.accumulateWeighted(cv2.dilate(changed.view(np.uint8), _NEARBY), self._habit, _HABIT_WEIGHT)
        if still:
            self._usual_peaks.append(peak)
            usual = sorted(self._usual_peaks)[-1 - len(self._usual_peaks) // _ODD_ONE_IN]
            self._limit = _GROWTH * usual + _LEAST_GROWTH
        return bool(still)

    def take_packet(self, size: int) -> bool:
        """Tell whether a packet between keyframes is as small as they are while nothing moves."""
        self._sizes.append(size)
        if len(self._sizes) <= _SETTLING:
            return True
        window = sum(self._sizes[max(len(self._sizes) - _WINDOW, _SETTLING) :])
        self._peak = max(self._peak, window)
        del self._sizes[_SETTLING:-_WINDOW]
        return window <= self._limit
