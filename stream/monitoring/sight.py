"""Whether a camera's pictures show its view. An ordinary night and a quiet scene do."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine.looks.look import directions
from keepsight.engine.pictures.grey import is_grey

from .nudges import shift_between, shifted_view
from .tracks.place import DARK

FROZEN = "its picture is frozen"
COVERED = "it is covered, or its light has gone out"
TURNED = "it has been turned away, or something blocks its view"
SMEARED = "its picture is grey and smeared"
UNCLEAR = ""
"""Too dark to say. This neither raises an alert nor clears one."""

_LOOK_SECONDS = 1.0
_RENEW_SECONDS = 10.0  # a view that fades over longer than this is dusk
_NEW_VIEW_SECONDS = 86_400.0  # after which a camera is taken to have been turned on purpose
_MOST_VIEWS = 8
_SAME_VIEW = 0.07  # cosine of two pictures' details. Unrelated ones reach 0.04
_PLAIN_VIEW = 0.3
_FARTHEST_NUDGE = 0.25  # of the frame
_OTHER_LIGHT = 1.5  # as a ratio of brightness
_EDGE = 12  # grey levels
_FEW_EDGES = 0.015  # of the picture
_OVERLAY = 8  # rows at the top and the bottom, where cameras print their name and the time
_REPEATED = 8  # grey levels by which no cell changes while an encoder repeats one picture
_LEAST_NOISE = 0.2  # grey levels in the mean. Such repeats reach 0.15, and noise of one level gives 0.5
_LOST_FRAME = np.full(3, 125), np.full(3, 131)  # the grey with which a decoder stands in for a frame that it lacks


class _View(NamedTuple):
    thumbnail: np.ndarray
    details: np.ndarray
    brightness: float
    grey: bool
    edges: float

    @classmethod
    def of(cls, thumbnail: np.ndarray) -> "_View":
        edges = directions(thumbnail)[1]
        details = (edges - cv2.blur(edges, (9, 9)))[_OVERLAY:-_OVERLAY].ravel()
        tones = cv2.blur(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY), (3, 3))[_OVERLAY:-_OVERLAY]
        steps = cv2.morphologyEx(tones, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        details /= np.linalg.norm(details) + 1e-6
        brightness = math.exp(np.log1p(tones, dtype=np.float32).mean())  # a plain mean takes floodlights for day
        return cls(thumbnail, details, brightness, is_grey(thumbnail), float((steps > _EDGE).mean()))

    def is_lit_like(self, other: "_View") -> bool:
        return self.grey == other.grey and abs(math.log(self.brightness / other.brightness, _OTHER_LIGHT)) < 1


class Sight:
    def __init__(self) -> None:
        self.cause: str | None = None
        """Why the last picture does not show the view, if it does not."""
        self.is_plain = False
        """The last picture was compared with the view, and plainly showed it."""
        self._views: list[_View] = []  # one for each light, the latest last
        self._last: _View | None = None
        self._view_cause: str | None = None
        self._clock, self._looked, self._renewed, self._lost = 0.0, -math.inf, -math.inf, math.inf
        self._changed: np.ndarray | None = None
        self._grey_share = 1.0

    def take(self, thumbnail: np.ndarray, seconds: float, judge: bool = True) -> None:
        """Take in a frame that stands for so many seconds. Unless it is to be `judge`d, only a smear is noticed."""
        self._clock, self.is_plain = self._clock + seconds, False
        greys = cv2.inRange(thumbnail[::4], *_LOST_FRAME)
        grey_share = cv2.countNonZero(greys) / greys.size
        if grey_share > self._grey_share + 1 / 3:
            self.cause = SMEARED
            return
        self._grey_share, self.cause = grey_share, None
        if judge:
            if self._clock - self._looked >= _LOOK_SECONDS:
                self._looked = self._clock
                self._view_cause = self._look(thumbnail, is_still=seconds > _RENEW_SECONDS)
            is_frozen = self._is_frozen(thumbnail)
            self.cause = FROZEN if is_frozen and self._view_cause is None else self._view_cause

    def _is_frozen(self, thumbnail: np.ndarray) -> bool:
        """A sensor's noise makes each picture new, however quiet the scene."""
        if (
            self._changed is not None
            and cv2.norm(thumbnail, self._changed, cv2.NORM_INF) <= _REPEATED
            and cv2.norm(thumbnail, self._changed, cv2.NORM_L1) <= _LEAST_NOISE * thumbnail.size
        ):
            return True
        self._changed = thumbnail
        return False

    def _look(self, thumbnail: np.ndarray, is_still: bool) -> str | None:
        """`is_still` says that the last picture is so long ago that night may have fallen since."""
        change = cv2.norm(thumbnail, self._last.thumbnail, cv2.NORM_INF) if self._last else math.inf
        if change <= _REPEATED and self._view_cause is None:
            return None
        last, self._last = self._last, (view := _View.of(thumbnail))
        known = self._views[-1] if self._views else None
        if view.edges < _FEW_EDGES:
            is_sudden = known is not None and known.edges > 3 * _FEW_EDGES and not is_still
            if is_sudden or (view.brightness > 2 * DARK and (known is None or known.edges > 3 * _FEW_EDGES)):
                return COVERED
            self._renew(view)
            return UNCLEAR
        likeness = self._likeness(view) if known else 1.0
        is_other_light = known and (
            known.edges < _FEW_EDGES or known.grey != view.grey or (is_still and not view.is_lit_like(known))
        )
        is_steady = last is not None and float(last.details @ view.details) > _SAME_VIEW
        self._lost = min(self._lost, self._clock)
        is_on_purpose = self._view_cause == TURNED and self._clock - self._lost >= _NEW_VIEW_SECONDS
        if likeness > _SAME_VIEW or is_other_light or is_on_purpose:
            self._lost, self.is_plain = math.inf, likeness > _PLAIN_VIEW
            self._renew(view)
            return None
        return TURNED if is_steady else UNCLEAR

    def _likeness(self, view: _View) -> float:
        likeness = max(float(known.details @ view.details) for known in self._views)
        if likeness < _PLAIN_VIEW:
            known = self._views[-1].thumbnail
            if abs(shift := shift_between(known, view.thumbnail)) < _FARTHEST_NUDGE:
                likeness = max(likeness, float(_View.of(shifted_view(known, shift)).details @ view.details))
        return likeness

    def _renew(self, view: _View) -> None:
        if self._clock - self._renewed >= _RENEW_SECONDS:
            self._renewed = self._clock
            self._views = [*(known for known in self._views if not known.is_lit_like(view)), view][-_MOST_VIEWS:]
