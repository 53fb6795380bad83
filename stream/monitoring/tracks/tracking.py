"""Which detection belongs to which track, and when a track begins and ends."""

import math
from collections.abc import Callable, Iterable, Sequence

from keepsight.engine import Detection
from keepsight.engine.boxes import centre_of, iou, size_of
from keepsight.engine.detection import suppress
from keepsight.engine.looks.comparing import CLEAR
from keepsight.engine.looks.look import Picture
from keepsight.engine.options import Thresholds

from ..settings import FAINTEST, TrackingSettings
from .bystanders import Bystanders
from .departed import Departed
from .place import DARK
from .track import MOMENT, SAME_PLACE, SETTLED, SURE, Frame, Presence, Track

_PROOF = 3.0  # evidence that confirms a track which has lasted: that of three detections at the threshold
_REACH = 0.5  # of its size: an object this far from where it was expected loses 1 in log odds
_REACH_PER_SECOND = 2.5
_SIZE_RATIO = 1.6  # likewise


class Tracking:
    def __init__(self, settings: TrackingSettings, thresholds: Thresholds) -> None:
        self.tracks: list[Track] = []
        self.thresholds = thresholds
        self.bystanders, self.departed = Bystanders(), Departed()
        self.now = 0.0
        self.candidates: list[Detection] = []
        """The last frame's detections that may be of an object."""
        self.unmatched: list[Detection] = []
        """Its detections that belong to no confirmed track."""
        self._settings = settings

    def advance(
        self, hypotheses: Iterable[Detection], seconds: float, picture: Picture | None, blind: bool = False
    ) -> list[Track]:
        """Take in a frame that stands for so many seconds. Return the confirmed tracks that have now left."""
        self.now += seconds
        frame = Frame(self.now, seconds, picture)
        detections = suppress(one for one in hypotheses if self.thresholds.admit(one, FAINTEST))
        self.candidates = [one for one in detections if not self._is_bystander(one, picture)]
        matches = self._associate(self.candidates, picture)
        taken = {id(detection) for detection in matches.values()}
        for detection in [one for one in self.candidates if id(one) not in taken and self.thresholds.admit(one)]:
            self.tracks.append(Track(detection, self.now))
            matches[self.tracks[-1]] = detection
        self.tracks += self.departed.returning(self.tracks, frame)
        for track in self.tracks:
            if found := matches.get(track):
                track.observe(found, self._margin(found), frame)
                track.confirmed |= frame.stands_alone or self._is_proven(track)
            else:
                self._miss(track, frame, blind)
        self.bystanders.witness(
            [track for track, found in matches.items() if self._margin(found) >= SURE], self.tracks, frame
        )
        taken = {id(detection) for track, detection in matches.items() if track.confirmed}
        self.unmatched = [one for one in detections if id(one) not in taken]
        left = self.remove(self._has_left)
        self.departed.add(left)
        return left

    def forget(self) -> None:
        """Forget what is known from other times, as after a jump within a file."""
        self.bystanders, self.departed = Bystanders(), Departed()

    def remove(self, condition: Callable[[Track], bool]) -> list[Track]:
        """Forget the tracks that meet a condition, and return the confirmed ones among them."""
        removed = [track for track in self.tracks if condition(track)]
        self.tracks = [track for track in self.tracks if track not in removed]
        return [track for track in removed if track.confirmed]

    def is_shown(self, track: Track) -> bool:
        """Tell whether a track belongs in the frame's record. One that is in doubt is not listed beside a sure one."""
        rivals = (
            one for one in self.tracks if one.sure and one.label == track.label and one.presence is Presence.THERE
        )
        is_trusted = track.sure or (track.credit >= 0 and (track.evidence >= 2 * SURE or not any(rivals)))
        is_carried = not track.memory.looks and self.now - track.seen <= MOMENT
        return track.confirmed and is_trusted and (track.presence is Presence.THERE or is_carried)

    def _margin(self, detection: Detection) -> float:
        return min(_logit(detection.score) - _logit(self.thresholds.of(detection.label)), SURE)

    def _miss(self, track: Track, frame: Frame, blind: bool) -> None:
        if blind and track.rests:
            track.doubt(self.now, gone=0.0)
        else:
            track.miss(frame)
        if track.presence is Presence.UNKNOWN and frame.picture:
            limit = self._settings.dark_seconds if is_dark(frame.picture) else self._settings.hidden_seconds
            track.gone = 1.0 if limit is not None and self.now - track.since >= limit else track.gone
        # However long a picture stands for, it is enough by itself only if it leaves no doubt.
        track.missing += track.gone * min(frame.seconds, self._settings.leave_seconds)

    def _is_bystander(self, detection: Detection, picture: Picture | None) -> bool:
        own = (track for track in self.tracks if track.label == detection.label and track.confirmed)
        if self._margin(detection) >= SURE or any(
            iou(track.box(self.now), detection.box) > SAME_PLACE for track in own
        ):
            return False
        return picture is not None and self.bystanders.include(detection, picture)

    def _associate(self, detections: Sequence[Detection], picture: Picture | None) -> dict[Track, Detection]:
        """Pair greedily, the likeliest first. Confirmed tracks choose before the others."""
        candidates = [
            (not track.confirmed, -odds, number, index)
            for number, track in enumerate(self.tracks)
            for index, detection in enumerate(detections)
            if detection.label == track.label and (odds := self._odds(track, detection, picture)) > 0
        ]
        matches: dict[Track, Detection] = {}
        taken = set()
        for *_, number, index in sorted(candidates):
            if self.tracks[number] not in matches and index not in taken:
                matches[self.tracks[number]] = detections[index]
                taken.add(index)
        return matches

    def _odds(self, track: Track, detection: Detection, picture: Picture | None) -> float:
        """Return the log odds that a detection continues a track: from its score, its place and its look."""
        expected, margin = track.box(self.now), self._margin(detection)
        sizes = size_of(expected), size_of(detection.box)
        offset = (centre_of(detection.box) - centre_of(expected)) / max(sizes)
        way = (centre_of(expected) - track.set_out_from) / max(sizes)
        if track.presence is Presence.MISSING and abs(way) > 1 and (offset / way).real * abs(way) < -1:
            return -math.inf  # it lies well behind one that was lost on the move, as the next on a belt does
        if margin < 0 and not track.sure and track.credit < -self._settings.leave_seconds:
            return -math.inf  # low scores may come from what was behind it
        lost = 0.0 if track.rests and track.presence is Presence.THERE else min(self.now - track.located, SETTLED)
        reach = _REACH + _REACH_PER_SECOND * lost * (margin >= 0)
        odds = (
            CLEAR + margin - abs(offset / reach) ** 2 - (math.log(sizes[0] / sizes[1], _SIZE_RATIO) / (1 + lost)) ** 2
        )
        is_in_place = iou(expected, detection.box) > SAME_PLACE
        if detection is track.detection or (is_in_place and margin >= SURE):
            return odds + CLEAR
        if not picture or odds < -CLEAR:
            return odds
        if is_in_place and track.rests and track.presence is Presence.THERE:
            return odds  # the light may have changed since its last look, and its place has been judged meanwhile
        return odds + min(track.memory.resemblance(picture.look(detection.box)) - CLEAR / 2 * (margin < SURE), CLEAR)

    def _is_proven(self, track: Track) -> bool:
        """One detection is never enough, and two with high scores are."""
        lasted = self.now - track.born >= self._settings.confirm_seconds
        return track.evidence >= (_PROOF if lasted else 1 + SURE + 1e-6)

    def _has_left(self, track: Track) -> bool:
        return track.missing >= (self._settings.leave_seconds if track.confirmed else 2 * MOMENT)


def is_dark(picture: Picture) -> bool:
    """A lens that is covered gives a picture that is dark, or else flat."""
    return bool(picture.scene.mean() < DARK or picture.scene.std(axis=(0, 1)).max() < DARK / 10)


def _logit(score: float) -> float:
    return math.log((score + 1e-6) / (1 - score + 1e-6))
