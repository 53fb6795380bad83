"""One source's monitor: from searched frames to records and events. `run`, `find` and `Tracker` all drive it."""

from collections.abc import Callable, Mapping

import numpy as np

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, bounds_of, inside
from keepsight.engine.names import id_of

from ..records import Record
from .lines import Crossing, LineMap
from .planning.cache import HypothesisCache
from .planning.plan import THUMBNAIL_SHAPE, Observation, Target
from .rules.judging import RuleJudge, Sighting
from .settings import TrackingSettings
from .setup import Assignment
from .tracks.occlusion import Thumbnail, is_dark
from .tracks.targets import targets_of
from .tracks.tracking import Track, Tracking
from .tracks.visit import Visit
from .zones import ZoneMap

_LONGEST_STEP = 1.0  # seconds; a gap in the frames is no proof that an object was absent
_LONGEST_WATCHED = 30.0  # seconds between two live frames that still count towards a rule
_AGAIN_STEP = 0.1  # seconds that another look at a paused frame counts for
_FRAME_STEP = 0.04  # seconds that a keyframe counts for, after a rest
_SMALLEST_JUMP = 1.0  # seconds


class Monitor:
    """It has no clock of its own: all times come with the frames. Its events hold ids, for `Names` to name."""

    def __init__(
        self, name: str, settings: TrackingSettings, next_track: Callable[[], int], live: bool = False
    ) -> None:
        self.name = name
        self.live = live
        self.state = "connecting"
        self.assignment = Assignment()
        self.visits: dict[Track, Visit] = {}
        self.last: Observation | None = None
        self.hypotheses: list[Detection] = []
        self.tracking = Tracking(settings, self.assignment.thresholds)
        self.judge = RuleJudge(name, settle_seconds=settings.leave_seconds)
        self.sightings: list[Sighting] = []
        """What the rules were last shown."""
        self.next_track = next_track
        self._map_areas(1, 1)
        self._hypothesis_cache = HypothesisCache()
        self._first_seen: dict[Track, float] = {}
        self._clock: float | None = None
        self._has_seen_anything = False  # a start in the dark is no absence
        self._step = 0.0  # seconds between the last two frames
        self._events: list[Record] = []

    def take_events(self) -> list[Record]:
        events, self._events = self._events, []
        return events

    def add_frame(self, observed: Observation) -> Record:
        """Take in the next frame, and return its record."""
        self.set_state("online")
        self._fit_to(observed)
        self._follow_the_clock(observed)
        seconds = 0.0 if self._clock is None else max(observed.clock - self._clock, 0.0)
        rest = max(seconds - _FRAME_STEP, 0.0) if observed.after_rest else 0.0
        self._pass_at_rest(rest)
        self.last, self._clock, self._step = observed, observed.clock, seconds - rest
        record: Record = self.moment() | {"detections": []}
        if observed.error:
            return record | {"error": observed.error}
        self.hypotheses = [
            one
            for one in self._hypothesis_cache.complete(observed.plan, observed.hypotheses)
            if one.label in self.assignment.labels and not self._zone_map.ignores(one.box)
        ]
        step = _AGAIN_STEP if observed.again else min(self._step, _LONGEST_STEP)
        thumbnail = _thumbnail(observed)
        self._end(self.tracking.advance(self.hypotheses, step, thumbnail), "left")
        self._first_seen = {track: self._first_seen.get(track, observed.time) for track in self.tracking.tracks}
        crossings = {track: self._follow(track, observed) for track in self.tracking.tracks if track.confirmed}
        self._has_seen_anything = (
            self._has_seen_anything or bool(crossings) or not (thumbnail and is_dark(thumbnail.image))
        )
        if self._has_seen_anything:
            self._apply_rules(crossings, min(seconds, _LONGEST_WATCHED) if self.live else seconds, observed)
        record["detections"] = [visit.detection() for visit in self.shown()]
        return record

    def set_state(self, state: str, reason: str | None = None) -> None:
        """Take in that the source is `online`, `offline` or `finished`."""
        if state == "finished":
            self.end_all("finished")
        if state != self.state:
            self.state, self._clock = state, None
            self._events.append(self._dated({"type": state} | ({"reason": reason} if reason else {})))

    def cut(self) -> None:
        """Take in a jump within a file, across which nothing can be followed."""
        self.end_all("interrupted")
        self.judge.restart()

    def end_all(self, reason: str) -> None:
        self._end(self.tracking.remove(lambda _: True), reason)

    def assign(self, assignment: Assignment) -> None:
        """Watch for this from now on. Tracks go on under their objects' present names, unless those are left out."""
        before, self.assignment = self.assignment, assignment
        self.tracking.thresholds = assignment.thresholds
        for track in self.tracking.tracks:
            visit, label = self.visits.get(track), track.label
            track.label = assignment.names.objects[visit.object if visit else id_of(before.names.objects, label)]
            if visit and track.label != label:
                self._emit("update", visit)
        self._end(self.tracking.remove(lambda track: track.label not in assignment.labels), "removed")
        if self.last:
            self._map_areas(self.last.width, self.last.height)
        for visit in self.visits.values():
            if assignment.areas.lines != before.areas.lines:
                visit.line_sides.clear()
            if change := visit.move_to(self._zone_map.zones_of(visit.box, visit.zones)):
                self._emit("update", visit, change)
        self._events += map(self._dated, self.judge.set_rules(assignment.rules, assignment.names))

    def doubt(self) -> None:
        """Give a changed model the last word on what is there."""
        for visit in self.shown():
            visit.track.credit = 0.0

    def shown(self) -> list[Visit]:
        """Return the visits that belong in the last frame's record."""
        return [visit for track, visit in self.visits.items() if self.tracking.is_shown(track)]

    def set_identity(self, number: int, identity: str) -> bool:
        """Return False if the track is not open."""
        visit = self.visit(number)
        if visit and visit.identity != identity:
            visit.identity = identity
            self._emit("update", visit)
        return visit is not None

    def visit(self, number: int) -> Visit | None:
        return next((visit for visit in self.visits.values() if visit.number == number), None)

    def endings(self) -> list[Record]:
        """Return the events that would end the open tracks if this process died now."""
        return [self._event("end", visit, visit.stay() | {"reason": "interrupted"}) for visit in self.visits.values()]

    def targets(self) -> list[Target]:
        """Return the tracks, for the planner."""
        return targets_of(self.tracking, self._clock or 0.0, self._step)

    def zone_bounds(self) -> list[Box]:
        return [bounds_of(corners) for corners in self.assignment.areas.zones.values()]

    def _pass_at_rest(self, seconds: float) -> None:
        """Let the time in which the picture stood still pass with what the last frame showed."""
        if seconds and self.last:
            hypotheses = [one for one in self.hypotheses if one.label in self.assignment.labels]
            self._end(self.tracking.advance(hypotheses, seconds, _thumbnail(self.last)), "left")

    def _map_areas(self, width: int, height: int) -> None:
        self._zone_map, self._line_map = (
            ZoneMap(self.assignment.areas, width, height),
            LineMap(self.assignment.areas.lines, width, height),
        )

    def _fit_to(self, observed: Observation) -> None:
        if self.last and (self.last.width, self.last.height) == (observed.width, observed.height):
            return
        self._map_areas(observed.width, observed.height)
        if self.last:
            followers: list[Track | Visit] = [*self.tracking.tracks, *self.visits.values()]
            for follower in followers:
                follower.rescale(observed.width / self.last.width, observed.height / self.last.height)

    def _follow_the_clock(self, observed: Observation) -> None:
        """When a camera's time of day jumps, move the open tracks' times with it, so that their durations stay true."""
        if not (last := self.last) or observed.position is not None:
            return
        jump = (observed.time - last.time) - (observed.clock - last.clock)
        if abs(jump) > _SMALLEST_JUMP:
            self._first_seen = {track: seen + jump for track, seen in self._first_seen.items()}
            for visit in self.visits.values():
                visit.shift_times(jump)

    def _follow(self, track: Track, observed: Observation) -> list[Crossing]:
        box = inside(track.box(self.tracking.now), observed.width, observed.height, least=1.0)
        if track not in self.visits:
            self._begin(track, box, observed)
        visit = self.visits[track]
        detected = track.seen == self.tracking.now
        was_hidden, visit.hidden = visit.hidden, track.hidden
        if self.tracking.is_shown(track) or track.hidden or track.is_unchanged():
            visit.box, visit.score = box, track.score
        if track.in_view:
            visit.see(observed.time)
        elif not track.hidden:
            return []
        change = visit.move_to(self._zone_map.zones_of(box, visit.zones))
        crossings = self._line_map.follow(box, visit.line_sides) if detected else []
        for crossing in crossings:
            self._emit("update", visit, change | crossing._asdict())
            change = {}
        if not crossings and (change or was_hidden != visit.hidden or visit.needs_update(self.tracking.now)):
            self._emit("update", visit, change)
        return crossings

    def _begin(self, track: Track, box: Box, observed: Observation) -> None:
        object = id_of(self.assignment.names.objects, track.label)
        times = self._first_seen[track], observed.time
        visit = self.visits[track] = Visit(track, self.next_track(), object, track.score, box, *times)
        self._line_map.follow(track.first_box, visit.line_sides)  # it may have crossed before it was confirmed
        visit.move_to(self._zone_map.zones_of(box))
        self._emit("new", visit)

    def _end(self, tracks: list[Track], reason: str) -> None:
        for track in tracks:
            visit = self.visits.pop(track)
            self._emit("end", visit, visit.stay() | {"reason": reason})

    def _apply_rules(self, crossings: Mapping[Track, list[Crossing]], seconds: float, observed: Observation) -> None:
        self.sightings = [
            Sighting(visit.fields(), visit.last_seen, track.is_missing, crossings[track], track.is_conjectured())
            for track, visit in self.visits.items()
            if self.judge.rules
        ]
        self._events += map(self._dated, self.judge.advance(self.sightings, seconds, observed.time))

    def _dated(self, event: Record) -> Record:
        return {"type": event["type"]} | self.moment() | event

    def _emit(self, kind: str, visit: Visit, extra: Record | None = None) -> None:
        visit.note_published(self.tracking.now)
        self._events.append(self._event(kind, visit, extra or {}))

    def _event(self, kind: str, visit: Visit, extra: Record) -> Record:
        return {"type": kind} | self.moment() | visit.fields() | extra

    def moment(self) -> Record:
        frame, moment = (self.last.frame, self.last.time) if self.last else (0, 0.0)
        return {"source": self.name, "frame": frame, "time": moment}


def _thumbnail(observed: Observation) -> Thumbnail | None:
    if not observed.thumbnail:
        return None
    return Thumbnail(
        np.frombuffer(observed.thumbnail, np.uint8).reshape(THUMBNAIL_SHAPE), observed.width, observed.height
    )
