"""One thing that is followed from frame to frame, and the evidence that it is there."""

import math
from enum import Enum, auto
from typing import NamedTuple

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, centre_of, iou, scaled, size_of
from keepsight.engine.looks.comparing import Comparison
from keepsight.engine.looks.look import Picture
from keepsight.engine.looks.memory import Memory

from ..planning.plan import STILLS_SECONDS
from .motion import Motion, blend
from .place import Place

MOMENT = 0.13
"""Seconds for which a sighting stands: a track is listed for so long after it, and gets no other look."""
SETTLED = 1.0
"""Seconds after which a box that has not moved is at rest. Frames twice as far apart show no movement."""
SURE = 3.0
"""Log odds by which a score must pass its threshold, for the detector's word alone to be enough."""
SAME_PLACE = 0.5
"""The IoU from which two boxes are one."""
JUDGE_SECONDS = 0.4
"""Between two looks at a place."""

_FOLLOW_SECONDS = 4.0  # for which looks alone follow a thing that moves, after a sure detection
_TRUSTED_SECONDS = 600.0  # of clear detections, which count as a sure one
_REST_RADIUS = 0.15  # of the object's size


class Presence(Enum):
    THERE = auto()
    UNKNOWN = auto()
    """It is covered, or the picture cannot tell."""
    MISSING = auto()
    """The evidence that it has gone is adding up."""


class Frame(NamedTuple):
    """A frame that stands for so many `seconds`. `now` counts only the time that was watched."""

    now: float
    seconds: float
    picture: Picture | None

    @property
    def in_step(self) -> bool:
        return self.seconds <= 2 * SETTLED

    @property
    def stands_alone(self) -> bool:
        return self.seconds > STILLS_SECONDS


class Track:
    def __init__(self, detection: Detection, now: float, place: Place | None = None) -> None:
        """With a `place`, it is an object that was known there before, and is yet to be seen."""
        self.label, self.score, self.detection = detection.label, detection.score, detection
        self.first_box = detection.box
        self.number = 0
        """Of its visit, or of the one in which it was known before."""
        self.confirmed = self.sure = self.rests = place is not None
        self.place = place
        """Where it last came to rest. It `rests` there unless it has been seen to move since."""
        self.was_beside = False
        """It was in view beside one that the detector was sure of."""
        self.memory = Memory()
        self.presence = Presence.UNKNOWN if place else Presence.THERE
        self.born = self.located = self.since = now
        self.seen = -math.inf
        """When it was last detected. It is `located` by its looks too, and has had its presence `since`."""
        self.evidence = 0.0
        """Log odds from its recent detections that it is the object."""
        self.challenged = math.inf
        """When the model changed. Unless the detector then finds it again, its looks count for nothing."""
        self.credit = 0.0
        """Seconds for which its looks may stand in for the detector, unless that was once `sure` of it."""
        self.gone = 0.0
        """How well the last frame showed that it has gone, from 0 to 1."""
        self.missing = 0.0
        """That evidence added up, in seconds of a plain view."""
        self.set_out_from = self._paused_at = centre_of(detection.box)
        self._paused_since = now
        self._motion = Motion(detection.box)
        self._patience = MOMENT  # seconds for which looks alone may follow it
        self._looked = self._judged = -math.inf

    @property
    def is_bystander(self) -> bool:
        return self.was_beside and not self.sure

    def box(self, now: float) -> Box:
        return self._motion.box(now - self.located)

    def observe(self, detection: Detection, margin: float, frame: Frame) -> None:
        """Take in a detection whose score passes its threshold by this `margin`, in log odds."""
        now, fresh = frame.now, detection is not self.detection or self.seen < self.born
        self.score += blend(now - self.seen, MOMENT) * (detection.score - self.score)
        self.detection, self.seen, self.missing = detection, now, 0.0
        self.challenged = math.inf if now - self.challenged > SETTLED else self.challenged
        self._locate(detection.box, now)
        # An answer that is kept for a still place is only one sighting, and a first one may be chance.
        self._weigh(fresh * (min(margin, 1) if now == self.born else margin) + fresh * (margin >= 0))
        self.credit = max(self.credit, 0) + frame.seconds if margin >= 0 else self.credit - frame.seconds / 2
        self.sure |= margin >= SURE and (self.evidence > 2 * SURE or now - self.born >= SETTLED or frame.stands_alone)
        self.sure |= self.credit >= _TRUSTED_SECONDS and not self.was_beside
        self._patience = max(self._patience, _FOLLOW_SECONDS * (max(margin, 0) / SURE) ** 2)
        is_good = fresh and margin >= (SURE / 2 if self.sure else 0)
        if frame.picture and is_good and now - self._looked >= MOMENT:
            self.memory.keep(frame.picture.look(detection.box))
            self._looked = now
        self._follow_rest(margin, frame, fresh)

    def miss(self, frame: Frame) -> None:
        """Take in a frame in which the detector has not found it."""
        now, picture = frame.now, frame.picture if self.confirmed and self.challenged == math.inf else None
        self._weigh(-1.0 * self.confirmed)
        may_follow = not self.rests and frame.in_step and now - self.seen <= self._patience
        if picture and may_follow and (box := self.memory.follow(picture, self.box(now))):
            self._locate(box, now)
            self.missing = 0.0
        elif picture and self.place and (self.rests or iou(self.place.box, self.detection.box) > SAME_PLACE):
            if now - self._judged >= JUDGE_SECONDS or now - self.seen <= MOMENT:
                self._judge(self.place, picture, frame)
        else:
            self.doubt(now, gone=1.0)

    def doubt(self, now: float, gone: float) -> None:
        self._become(Presence.MISSING if gone else Presence.UNKNOWN, now)
        self.gone = gone

    def move(self, shift: complex, picture: Picture) -> None:
        """Follow a camera that has been nudged by so many pixels."""
        assert self.place
        self.place.move(shift, picture)
        if self.rests:
            self._motion, self._paused_at = Motion(self.place.box), centre_of(self.place.box)

    def rescale(self, across: float, down: float) -> None:
        self._motion = Motion(box := scaled(self._motion.box(), across, down))
        self._paused_at = self.set_out_from = centre_of(box)
        if self.place:
            self.place.box = scaled(self.place.box, across, down)

    def _weigh(self, odds: float) -> None:
        self.evidence = min(max(self.evidence + odds, -SURE), 3 * SURE)

    def _become(self, presence: Presence, now: float) -> None:
        if presence is not self.presence:
            self.presence, self.since, self.gone = presence, now, 0.0

    def _locate(self, box: Box, now: float) -> None:
        self._motion.observe(box, now - self.located)
        self.located = now
        self._become(Presence.THERE, now)

    def _judge(self, place: Place, picture: Picture, frame: Frame) -> None:
        odds, gone, new_look = place.judge(picture, frame.now, frame.stands_alone)
        seconds, self._judged = frame.now - max(self._judged, self.seen), frame.now
        if odds <= 0:
            return self.doubt(frame.now, gone)
        if not self.sure and self.memory.looks:
            # In the light in which the detector found it, it should do so again. Else this may be mere background.
            if Comparison(self.memory.looks[-1], picture.look(place.box)).same_light > 1 / 2:
                self.credit -= seconds
            if self.credit < 0:
                return self.doubt(frame.now, gone=1.0)
        if new_look:
            place.keep(new_look)
        self._motion, self.located, self.rests = Motion(place.box), frame.now, True
        self._become(Presence.THERE, frame.now)
        self.missing = 0.0

    def _follow_rest(self, margin: float, frame: Frame, fresh: bool) -> None:
        """Only a clear detection shows that it has moved, since a faint box wanders as something covers it."""
        box, now = self.box(frame.now), frame.now
        radius = _REST_RADIUS * size_of(box)
        if margin >= 0 and abs(centre_of(box) - self._paused_at) > radius:
            self._paused_at, self._paused_since, self.rests = centre_of(box), now, False
            self.was_beside = False
        settled = now - self._paused_since >= SETTLED or frame.stands_alone
        if settled and margin >= 0 and frame.picture and now - self._judged >= JUDGE_SECONDS:
            self._judged, self.set_out_from, self.rests = now, self._paused_at, True
            if not fresh and self.memory.resemblance(frame.picture.look(box)) < 0:
                return  # a change takes a few frames to be noticed, and the answer is from before it
            if not self.place or abs(centre_of(self.place.box) - centre_of(box)) > radius:
                self.place = Place(box, [frame.picture.look(box)])
            elif margin >= SURE or not self.sure:
                self.place.confirm(frame.picture)
