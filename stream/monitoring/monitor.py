"""One source's monitor: from searched frames to records and events. `run`, `find` and `Tracker` all drive it."""

import math
from collections.abc import Callable

import numpy as np

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, bounds_of, inside
from keepsight.engine.looks.look import Picture, Sampler
from keepsight.engine.names import id_of

from ..records import Record
from .clock import Clock
from .lines import Crossing, LineMap
from .nudges import Nudges
from .planning.cache import HypothesisCache
from .planning.plan import STILLS_SECONDS, THUMBNAIL_SHAPE, Observation, Target
from .rules.judging import RuleJudge, Sighting
from .settings import TrackingSettings
from .setup import Assignment
from .sight import COVERED, FROZEN, SMEARED, TURNED, UNCLEAR, Sight
from .tracks.targets import targets_of
from .tracks.track import JUDGE_SECONDS, Presence, Track
from .tracks.tracking import Tracking, is_dark
from .tracks.visit import Visit, rounded
from .zones import ZoneMap

_AGAIN_STEP = 0.1  # seconds that another look at a paused frame counts for
_LONE_STILL = 2 * STILLS_SECONDS  # the least that one counts for in tracking, though no time was watched before it
_SMALLEST_JUMP = 1.0  # seconds


class Monitor:
    """It has no clock of its own: all times come with the frames. Its events hold ids, for `Names` to name."""

    def __init__(self, name: str, settings: TrackingSettings, next_track: Callable[[], int]) -> None:
        self.name = name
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
        self.nudges, self.sight = Nudges(), Sight()
        self._was_waiting = False
        self.picture: Picture | None = None
        self.size: tuple[int, int] | None = None
        """The frame's width and height, in which all boxes are."""
        self._map_areas()
        self._hypothesis_cache = HypothesisCache()
        self._first_seen: dict[Track, float] = {}
        self._clock = Clock()
        self._has_seen_anything = False  # a start in the dark is no absence
        self._step = 0.0  # seconds between the last two frames
        self._events: list[Record] = []

    def take_events(self) -> list[Record]:
        events, self._events = self._events, []
        return events

    def add_frame(self, observed: Observation, sampler: Sampler | None = None) -> Record:
        """Take in the next frame, and return its record. Without its pixels, only the detections count."""
        self.set_state("online")
        self._fit_to((observed.width, observed.height))
        self._follow_the_clock(observed)
        self.last, self._step = observed, self._clock.advance(observed.clock, observed.after_rest, observed.alone)
        if observed.error:
            return self.moment() | {"detections": [], "error": observed.error}
        hypotheses = self._hypothesis_cache.complete(observed.plan, observed.hypotheses)
        self.picture = None
        if sampler:
            thumbnail = np.frombuffer(observed.thumbnail, np.uint8).reshape(THUMBNAIL_SHAPE)
            self._watch_sight(thumbnail, observed)
            if self.sight.cause == SMEARED:
                return self.moment() | {"detections": []}
            self._follow_the_camera(picture := Picture(sampler, thumbnail, observed.width, observed.height))
            self.picture = picture
        self.hypotheses = [
            one for one in hypotheses if one.label in self.assignment.labels and not self._zone_map.ignores(one.box)
        ]
        self.advance(_AGAIN_STEP if observed.again else self._step)
        return self.moment() | {"detections": [visit.detection() for visit in self.shown()]}

    def advance(self, seconds: float) -> None:
        """Let the last frame stand for so many seconds."""
        assert self.last
        weight = max(seconds, _LONE_STILL) if self.last.alone else seconds
        blind = self.sight.cause in (COVERED, TURNED)
        self._end(self.tracking.advance(self.hypotheses, weight, self.picture, blind), "left")
        self._first_seen = {track: self._first_seen.get(track, self.last.time) for track in self.tracking.tracks}
        self.sightings = [self._follow(track, self.last) for track in self.tracking.tracks if track.confirmed]
        self._has_seen_anything |= bool(self.visits) or not (self.picture and is_dark(self.picture))
        if self._has_seen_anything:
            self._events += map(self._dated, self.judge.advance(self.sightings, seconds, self.last.time))

    def wait(self, cause: str, seconds: float, since_last_frame: float, time: float) -> None:
        """Take in so many more seconds in which no frame was searched, and why."""
        self._was_waiting = True
        events = self.judge.watch_sight(cause, seconds, time, since_last_frame)
        self._events += [self._dated(event) | {"time": time} for event in events]

    def unknown(self) -> list[Record]:
        """Return the `label` and `zones` of each object of which it cannot be told whether it is there."""
        if not self._has_seen_anything:
            return [{"label": id, "zones": list(self.areas.zones)} for id in self.assignment.names.objects]
        return [{key: one.fields[key] for key in ("label", "zones")} for one in self.sightings if one.fields["hidden"]]

    def set_state(self, state: str, reason: str | None = None) -> None:
        """Take in that the source is `online`, `offline` or `finished`."""
        if state == "finished":
            self.end_all("finished")
        if state != self.state:
            self.state, self._clock.last = state, None
            self._events.append(self._dated({"type": state} | ({"reason": reason} if reason else {})))

    def cut(self) -> None:
        """Take in a jump within a file, across which nothing can be followed."""
        self.end_all("interrupted")
        self.judge.restart()
        self.tracking.forget()
        self._clock.last = None

    def end_all(self, reason: str, condition: Callable[[Track], bool] = lambda _: True) -> None:
        self._end(self.tracking.remove(condition), reason)

    def assign(self, assignment: Assignment) -> None:
        """Watch for this from now on. Tracks go on under their objects' present names, unless those are left out."""
        before, self.assignment = self.assignment, assignment
        self.tracking.thresholds, names = assignment.thresholds, assignment.names.objects
        renamed = {label: names[id_of(before.names.objects, label)] for label in before.labels}
        witnesses = self.tracking.bystanders.witnesses
        self.tracking.bystanders.witnesses = {renamed.get(label, label): one for label, one in witnesses.items()}
        for track in *self.tracking.tracks, *self.tracking.departed.tracks:
            visit, label = self.visits.get(track), track.label
            track.label = names[visit.object] if visit else renamed[label]
            if visit and track.label != label:
                self._emit("update", visit)
        self.end_all("removed", lambda track: track.label not in assignment.labels)
        self.tracking.departed.tracks = [one for one in self.tracking.departed.tracks if one.label in assignment.labels]
        self._map_areas()
        for visit in self.visits.values():
            if assignment.areas.lines != before.areas.lines:
                visit.line_sides.clear()
            if change := visit.move_to(self._zone_map.zones_of(visit.box, visit.zones)):
                self._emit("update", visit, change)
        self._events += map(self._dated, self.judge.set_rules(assignment.rules, assignment.names))

    def challenge(self) -> None:
        """Give a changed model the last word on what the detector has been finding."""
        for track in self.visits:
            if track.seen == self.tracking.now and self.tracking.thresholds.admit(track.detection):
                track.challenged = self.tracking.now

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
        return targets_of(self.tracking, self._clock.last or 0.0, self._step)

    def zone_bounds(self) -> list[Box]:
        return [bounds_of(corners) for corners in self.areas.zones.values()]

    def _map_areas(self) -> None:
        self.areas, size = self.nudges.follow(self.assignment.areas), self.size or (1, 1)
        self._zone_map, self._line_map = ZoneMap(self.areas, *size), LineMap(self.areas.lines, *size)

    def _fit_to(self, size: tuple[int, int]) -> None:
        before, self.size = self.size, size
        if size != before:
            self._map_areas()
        if before and size != before:
            followers: list[Track | Visit] = [
                *self.tracking.tracks,
                *self.tracking.departed.tracks,
                *self.visits.values(),
            ]
            for follower in followers:
                follower.rescale(size[0] / before[0], size[1] / before[1])

    def _watch_sight(self, thumbnail: np.ndarray, observed: Observation) -> None:
        """The first picture that shows a fault stands for no time, since the fault may have only just begun."""
        was_blind = bool(self.sight.cause)
        self.sight.take(thumbnail, self._step, judge=self.judge.watches_sight and not observed.again)
        if (self.sight.cause != UNCLEAR or self._was_waiting) and not observed.again:
            self._was_waiting = False
            seconds = self._step if was_blind or self.sight.cause == FROZEN else 0.0
            self._events += map(self._dated, self.judge.watch_sight(self.sight.cause or None, seconds, observed.time))

    def _follow_the_camera(self, picture: Picture) -> None:
        """Zones and lines must move in the very frame in which objects do. Places can wait for their next look."""
        placed = [track for track in (*self.tracking.tracks, *self.tracking.departed.tracks) if track.place]
        pause = 0.0 if self.nudges.shifts else JUDGE_SECONDS
        if (placed or not pause) and (
            shift := self.nudges.take(picture.thumbnail, self.tracking.now + self._step, pause)
        ):
            self._map_areas()
            for track in placed:
                track.move(complex(shift.real * picture.width, shift.imag * picture.height), picture)

    def _follow_the_clock(self, observed: Observation) -> None:
        """When a camera's time of day jumps, move the open tracks' times with it, so that their durations stay true."""
        if not (last := self.last) or observed.position is not None:
            return
        jump = (observed.time - last.time) - (observed.clock - last.clock)
        if abs(jump) > _SMALLEST_JUMP:
            self._first_seen = {track: seen + jump for track, seen in self._first_seen.items()}
            for visit in self.visits.values():
                visit.shift_times(jump)

    def _follow(self, track: Track, observed: Observation) -> Sighting:
        """Tell of what has become of a confirmed track, and return it as rules see it."""
        now, is_there = self.tracking.now, track.presence is Presence.THERE
        box = inside(track.box(now), observed.width, observed.height, least=1.0)
        is_missing, unseen = track.presence is Presence.MISSING, now - track.since
        if not (visit := self.visits.get(track)):
            if not is_there:  # it is known from before a restart
                fields = {
                    "track": track.number,
                    "label": self._id_of(track),
                    "box": rounded(box),
                    "hidden": not is_missing,
                }
                return Sighting(fields | {"zones": self._zone_map.zones_of(box)}, None, is_missing, conjectured=True)
            visit = self._begin(track, box, observed)
        was_hidden = visit.hidden
        visit.hidden = not is_there and (was_hidden or (not is_missing and unseen >= JUDGE_SECONDS))
        crossings: list[Crossing] = []
        if is_there:
            visit.see(observed.time)
        if not is_missing:
            visit.box, visit.score = box, track.score
            change = visit.move_to(self._zone_map.zones_of(box, visit.zones))
            crossings = self._line_map.follow(box, visit.line_sides) if is_there else []
            for crossing in crossings:
                self._emit("update", visit, change | crossing._asdict())
                change = {}
            if not crossings and (change or was_hidden != visit.hidden or visit.needs_update(now)):
                self._emit("update", visit, change)
        conjectured = visit.hidden and unseen > track.credit
        return Sighting(visit.fields(), visit.last_seen, is_missing, crossings, conjectured, track.is_bystander)

    def _id_of(self, track: Track) -> str:
        return id_of(self.assignment.names.objects, track.label)

    def _begin(self, track: Track, box: Box, observed: Observation) -> Visit:
        track.number = self.next_track()
        times = self._first_seen[track] if track.seen > -math.inf else observed.time, observed.time
        visit = self.visits[track] = Visit(track, track.number, self._id_of(track), track.score, box, *times)
        self._line_map.follow(track.first_box, visit.line_sides)  # it may have crossed before it was confirmed
        visit.move_to(self._zone_map.zones_of(box))
        self._emit("new", visit)
        return visit

    def _end(self, tracks: list[Track], reason: str) -> None:
        for track in tracks:
            if visit := self.visits.pop(track, None):
                self._emit("end", visit, visit.stay() | {"reason": reason})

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
