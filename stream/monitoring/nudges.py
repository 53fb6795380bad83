"""Following a camera that has been nudged, so that zones, lines and places stay on the scene."""

import math

import cv2
import numpy as np

from keepsight.engine.looks.look import directions

from .planning.changes import changed_cells
from .settings import Areas, Polygon

_MUCH = 0.1  # of the picture; while less has changed, the camera has not moved
_SAME_VIEW = 0.3  # cosine of two pictures' edges, in whatever light
_IN_LINE = 0.7  # the same, above which no shift would fit much better
_BETTER = 0.1  # by which a shift must raise it
_RENEW_SECONDS = 10.0
_LOST_SECONDS = 60.0  # after which another view is taken to be the new one


class Nudges:
    """Shifts are in shares of the frame, as x + iy. Each is measured from a picture that is known to be the view."""

    def __init__(self) -> None:
        self.anchor: np.ndarray | None = None
        self.anchor_shift = 0j
        """How far the view has moved since the anchor."""
        self.shifts: dict[Polygon, complex] = {}
        """Of each area, by its points as they were drawn."""
        self._last: np.ndarray | None = None
        self._looked, self._anchored, self._lost_since = -math.inf, -math.inf, math.inf

    def take(self, thumbnail: np.ndarray, now: float, pause: float) -> complex:
        """Return how far the view has just moved. A frame within `pause` seconds of the last is passed over."""
        if now - self._looked < pause:
            return 0j
        self._looked = now
        if self.anchor is None:
            self.anchor, self._anchored = thumbnail, now
        if self._last is not None and changed_cells(self._last, thumbnail).mean() < _MUCH:
            return 0j
        self._last = thumbnail
        shift, edges = self.anchor_shift, _edges(thumbnail)
        if (fit := self._fit(shift, edges)) < _IN_LINE:
            measured = shift_between(self.anchor, thumbnail)
            if (other := self._fit(measured, edges)) > max(fit + _BETTER, _SAME_VIEW):
                shift, fit = measured, other
        moved, self.anchor_shift = shift - self.anchor_shift, shift
        self.shifts = {points: own + moved for points, own in self.shifts.items()}
        self._lost_since = math.inf if fit > _SAME_VIEW else min(self._lost_since, now)
        if (fit > _SAME_VIEW and now - self._anchored >= _RENEW_SECONDS) or now - self._lost_since >= _LOST_SECONDS:
            self.anchor, self.anchor_shift, self._anchored, self._lost_since = thumbnail, 0j, now, math.inf
        return moved

    def follow(self, areas: Areas) -> Areas:
        """Return areas where they now lie. One that is new or changed was drawn on the view as it is."""
        drawn = *areas.zones.values(), *areas.ignore, *areas.lines.values()
        self.shifts = {points: self.shifts.get(points, 0j) for points in drawn}
        zones, lines = ({id: self._moved(points) for id, points in own.items()} for own in (areas.zones, areas.lines))
        return areas.model_copy(
            update={"zones": zones, "ignore": tuple(map(self._moved, areas.ignore)), "lines": lines}
        )

    def as_drawn(self, points: Polygon) -> Polygon:
        """Return an area's points as they were drawn, given where they now lie."""
        return next((drawn for drawn in self.shifts if self._moved(drawn) == points), points)

    def _moved(self, points: Polygon) -> Polygon:
        """What reached the frame's edge still does."""

        def along(share: float, shift: float) -> float:
            return share if share in (0, 1) else min(max(share + shift, 0.0), 1.0)

        return tuple((along(x, self.shifts[points].real), along(y, self.shifts[points].imag)) for x, y in points)

    def _fit(self, shift: complex, edges: np.ndarray) -> float:
        assert self.anchor is not None
        known = _edges(shifted_view(self.anchor, shift))
        return float(np.vdot(known, edges) / math.sqrt(np.vdot(known, known) * np.vdot(edges, edges) + 1e-6))


def _edges(thumbnail: np.ndarray) -> np.ndarray:
    return directions(cv2.resize(thumbnail, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))[1]


def shift_between(before: np.ndarray, now: np.ndarray) -> complex:
    height, width = now.shape[:2]
    first, second = (np.linalg.norm(directions(one)[1], axis=2) for one in (before, now))
    (right, down), _ = cv2.phaseCorrelate(first, second, cv2.createHanningWindow((width, height), cv2.CV_32F))
    return complex(right / width, down / height)


def shifted_view(thumbnail: np.ndarray, shift: complex) -> np.ndarray:
    height, width = thumbnail.shape[:2]
    warp = np.array([[1, 0, shift.real * width], [0, 1, shift.imag * height]])
    return cv2.warpAffine(thumbnail, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
