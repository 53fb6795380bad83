"""Following objects from frame to frame. A track is confirmed by high scores and sustained by low ones."""

from collections.abc import Callable, Iterable, Sequence

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, centre_of, iou, scaled, size_of
from keepsight.engine.detection import suppress
from keepsight.engine.options import Thresholds

from ..settings import FAINTEST, TrackingSettings
from .motion import Motion, blend
from .occlusion import Place, Thumbnail, Verdict

_CERTAIN = 0.5  # of the way from the threshold to 1; such a score needs only one more frame to back it up
_FEWEST_HITS = 3
_DOUBT_SECONDS = 0.2  # an unconfirmed track is forgotten after this long unseen
_CARRY_SECONDS = 0.13  # a confirmed one is still listed for this long
_SCORE_SECONDS = 0.15
_FAINT_SECONDS = 10.0  # low scores alone keep a track no longer; they may come from what was behind the object
_TRUST = 2.0  # seconds of doubt that a second of clear sightings makes up for
_FAINT_OVERLAP = 0.3
_REACH = 0.8  # how far an object may be from where it was expected, in its own sizes
_REACH_PER_SECOND = 5.0
_SIZE_RATIO = 1.6
_SIZE_RATIO_PER_SECOND = 2.0
_REST_RADIUS = 0.15  # of the object's size
_REST_SECONDS = 1.0
_AWAY_OVERLAP = 0.3  # with less, an object is not at its place
_AWAY_HITS = 3
_JUDGE_SECONDS = 0.4  # between two looks at the place of an object that is not detected
_HIDDEN_SECONDS = 0.6  # covered for less, an object is not worth calling hidden
_HIDDEN_REACH = 1.5
_WAY_BACK = 1.5  # of the object's size; one that turns up this far behind a lost traveller is the next in line


class Track:
    """Times are on the tracker's own clock, which stands still while the source does."""

    def __init__(self, detection: Detection, now: float, thumbnail: Thumbnail | None) -> None:
        self.label = detection.label
        self.score = detection.score
        self.detection = detection
        self.first_box = detection.box
        self.confirmed = False
        self.hits = 1
        self.born = self.seen = self.seen_clearly = now
        self.trust = 0.0  # seconds for which it may still be listed without a clear sighting
        self.credit = 0.0  # seconds for which an unchanged place may still stand in for a detection
        self.missing = 0.0  # seconds that count towards its leaving
        self.is_missing = False
        self.in_view = True
        """It is detected, or its place is seen to be unchanged."""
        self.hidden = False
        self._covered = 0.0  # seconds
        self._motion = Motion(detection.box)
        self._place: Place | None = None  # where it last came to rest
        self._hits_elsewhere = 0
        self._verdict: Verdict | None = None
        self._judged = now
        self._set_out_from = centre_of(detection.box)
        self._pause_at(detection.box, now, thumbnail)

    def box(self, now: float) -> Box:
        return self._motion.box(now - self.seen)

    def is_unchanged(self) -> bool:
        """Tell whether only the look of its place says that it is there."""
        return self.in_view and self._verdict is not None

    def is_conjectured(self) -> bool:
        """Tell whether it has been hidden for longer than it was seen, as a false detection may be for ever."""
        return self.hidden and self._covered > self.credit

    def has_passed(self, box: Box) -> bool:
        """Tell whether it was lost on the move, and a box lies well back along the way that it came."""
        last = self._motion.box()
        way, least = centre_of(last) - self._set_out_from, _WAY_BACK * size_of(last)
        return (
            self.is_missing and abs(way) > least and ((centre_of(last) - centre_of(box)) / way).real * abs(way) > least
        )

    def observe(
        self, detection: Detection, now: float, seconds: float, clear: bool, thumbnail: Thumbnail | None
    ) -> None:
        self._motion.observe(detection.box, now - self.seen)
        self.score += blend(now - self.seen, _SCORE_SECONDS) * (detection.score - self.score)
        fresh = detection is not self.detection  # an answer that is kept for a still place is only one sighting
        self.detection, self.seen, self._judged, self._verdict = detection, now, now, None
        self.missing, self._covered, self.is_missing, self.in_view, self.hidden = 0.0, 0.0, False, True, False
        if clear:
            self.hits += fresh
            self.seen_clearly = now
            self.credit += seconds
            self._follow_rest(now, thumbnail)

    def miss(self, now: float, seconds: float, thumbnail: Thumbnail | None, settings: TrackingSettings) -> None:
        """Count the time against it, unless the look of its place explains why it is not detected."""
        if self._place and thumbnail and self.confirmed and now - self._judged >= _JUDGE_SECONDS:
            self._judged, self._verdict = now, self._place.judge(thumbnail.image)
            if self._verdict is not Verdict.EMPTY:
                self._motion = Motion(thumbnail.in_pixels(self._place.box))
        if self._verdict is Verdict.UNCHANGED:
            self.credit = max(self.credit - seconds, 0.0)
        limits = {Verdict.COVERED: settings.hidden_seconds, Verdict.DARK: settings.dark_seconds}
        covered = self._verdict in limits and self._covered < limits[self._verdict]
        self.in_view = self._verdict is Verdict.RELIT or (self._verdict is Verdict.UNCHANGED and self.credit > 0)
        self.is_missing = not (covered or self.in_view)
        if self.in_view:
            self.missing, self._covered, self.hidden = 0.0, 0.0, False
        elif covered:
            # Passers-by only slow the count down, or on a busy floor nothing would ever leave.
            self.missing, self._covered = max(self.missing - seconds, 0.0), self._covered + seconds
            self.hidden = self._covered >= _HIDDEN_SECONDS
        else:
            self.missing += seconds

    def rescale(self, across: float, down: float) -> None:
        box = scaled(self._motion.box(), across, down)
        self._motion, self._paused_at, self._set_out_from = Motion(box), centre_of(box), centre_of(box)

    def _follow_rest(self, now: float, thumbnail: Thumbnail | None) -> None:
        """A place is kept until the object is seen to be elsewhere, since a box wanders as something covers it."""
        box = self.box(now)
        if abs(centre_of(box) - self._paused_at) > _REST_RADIUS * size_of(box):
            self._pause_at(box, now, thumbnail)
        elif thumbnail:
            self._next_place.remember(thumbnail.image, thumbnail.in_shares(box), now)
            if now - self._paused_since >= _REST_SECONDS:
                self._place, self._set_out_from = self._next_place, self._paused_at
        if self._place and thumbnail:
            away = iou(thumbnail.in_pixels(self._place.box), box) < _AWAY_OVERLAP
            self._hits_elsewhere = self._hits_elsewhere + 1 if away else 0
            if self._hits_elsewhere >= _AWAY_HITS:
                self._place = None

    def _pause_at(self, box: Box, now: float, thumbnail: Thumbnail | None) -> None:
        self._paused_at, self._paused_since, self._next_place = centre_of(box), now, Place()
        if thumbnail:
            self._next_place.remember(thumbnail.image, thumbnail.in_shares(box), now)


class Tracking:
    def __init__(self, settings: TrackingSettings, thresholds: Thresholds) -> None:
        self.tracks: list[Track] = []
        self.now = 0.0
        self.unmatched: list[Detection] = []
        """The last frame's detections that belong to no confirmed track."""
        self._settings = settings
        self.thresholds = thresholds

    def advance(
        self, hypotheses: Iterable[Detection], seconds: float, thumbnail: Thumbnail | None = None
    ) -> list[Track]:
        """Take in a frame that comes this long after the last. Return the confirmed tracks that have now left."""
        self.now += seconds
        detections = suppress(one for one in hypotheses if self.thresholds.admit(one, FAINTEST))
        matches = self._associate(detections)
        for track in self.tracks:
            detection = matches.get(track)
            clear = detection is not None and self.thresholds.admit(detection)
            earned = _TRUST * seconds if clear else -seconds
            track.trust = min(max(track.trust + earned, 0), _FAINT_SECONDS)
            if detection:
                track.observe(detection, self.now, seconds, clear, thumbnail)
                track.confirmed = track.confirmed or self._is_proven(track)
            else:
                track.miss(self.now, seconds, thumbnail, self._settings)
        taken = {id(detection): track for track, detection in matches.items()}
        self.unmatched = [one for one in detections if id(one) not in taken or not taken[id(one)].confirmed]
        self.tracks += [
            Track(one, self.now, thumbnail) for one in detections if id(one) not in taken and self.thresholds.admit(one)
        ]
        return self.remove(self._has_left)

    def remove(self, condition: Callable[[Track], bool]) -> list[Track]:
        """Forget the tracks that meet a condition, and return the confirmed ones among them."""
        removed = [track for track in self.tracks if condition(track)]
        self.tracks = [track for track in self.tracks if track not in removed]
        return [track for track in removed if track.confirmed]

    def is_shown(self, track: Track) -> bool:
        """Tell whether a track belongs in the frame's record."""
        trusted = track.trust > 0 or track.seen_clearly == self.now
        return track.confirmed and trusted and self.now - track.seen <= _CARRY_SECONDS

    def _associate(self, detections: Sequence[Detection]) -> dict[Track, Detection]:
        """Pair greedily, the likeliest first. Confirmed tracks choose before the others."""
        candidates = [
            (not track.confirmed, cost, number, index)
            for number, track in enumerate(self.tracks)
            for index, detection in enumerate(detections)
            if detection.label == track.label and (cost := self._cost(track, detection)) is not None
        ]
        matches: dict[Track, Detection] = {}
        taken = set()
        for *_, number, index in sorted(candidates):
            if self.tracks[number] not in matches and index not in taken:
                matches[self.tracks[number]] = detections[index]
                taken.add(index)
        return matches

    def _cost(self, track: Track, detection: Detection) -> float | None:
        expected, unseen = track.box(self.now), self.now - track.seen
        overlap = iou(expected, detection.box)
        if not self.thresholds.admit(detection):
            if track.hidden or overlap < _FAINT_OVERLAP or self.now - track.seen_clearly > _FAINT_SECONDS:
                return None
            return 1 - overlap + _REACH
        unseen = min(unseen, self._settings.leave_seconds)
        sizes = size_of(expected), size_of(detection.box)
        distance = abs(centre_of(expected) - centre_of(detection.box)) / max(sizes)
        stays = track.hidden or track.is_unchanged()  # so one far away is another object
        reach = _HIDDEN_REACH if stays and not track.is_missing else _REACH + _REACH_PER_SECOND * unseen
        if distance > reach or max(sizes) > (_SIZE_RATIO + _SIZE_RATIO_PER_SECOND * unseen) * min(sizes):
            return None
        return None if track.has_passed(detection.box) else 1 - overlap + distance

    def _is_proven(self, track: Track) -> bool:
        threshold = self.thresholds.of(track.label)
        if track.hits > 1 and track.score >= threshold + _CERTAIN * (1 - threshold):
            return True
        return track.hits >= _FEWEST_HITS and self.now - track.born >= self._settings.confirm_seconds

    def _has_left(self, track: Track) -> bool:
        return track.missing >= self._settings.leave_seconds if track.confirmed else track.missing > _DOUBT_SECONDS
