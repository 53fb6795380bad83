"""One source inside results: from searched frames to records, events and messages for capture. No I/O."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, bounds_of, inside

from ..monitoring.lines import Crossing, LineMap
from ..monitoring.planning.cache import HypothesisCache
from ..monitoring.rules.monitor import RuleMonitor, Sighting
from ..monitoring.tracks.occlusion import Thumbnail, is_dark
from ..monitoring.tracks.targets import targets_of
from ..monitoring.tracks.tracking import Track, Tracker
from ..monitoring.tracks.visit import Visit, explain
from ..monitoring.zones import ZoneMap
from ..settings import Areas, PipelineSettings, Rule
from ..wire.codec import Message, Record
from ..wire.link import THUMBNAIL_SHAPE, Bookmark, Notice, Searched, Target
from .counts import Counts
from .media import Media

_LONGEST_STEP = 1.0  # seconds; a gap in the frames is no proof that an object was absent
_LONGEST_WATCHED = 30.0  # seconds between two live frames that still count towards a rule
_AGAIN_STEP = 0.1  # seconds that another look at a paused frame counts for
_FRAME_STEP = 0.04  # seconds that a keyframe counts for, after a rest
_MOST_NEAR_MISSES = 8
_RATE_SECONDS = 3.0
_SMALLEST_JUMP = 1.0  # seconds
_MOST_ARRIVALS = 100


@dataclass
class Output:
    """What is waiting to be sent to subscribers, and to capture."""

    events: list[Record]
    for_capture: list[Message]


class TrackedSource:
    """`pictures` has capture make snapshots and the pictures of alerts."""

    def __init__(
        self, name: str, settings: PipelineSettings, next_track: Callable[[], int], pictures: bool = False
    ) -> None:
        self.name = name
        self.settings = settings
        """Replace them before `set_labels` if they name an object that has been renamed."""
        self.live = settings.is_live(name)
        self.state = "connecting"
        self.failure: str | None = None
        self.counts = Counts(self.live)
        self.areas = Areas()
        self.visits: dict[Track, Visit] = {}
        self.last: Searched | None = None
        self.tracker = Tracker(settings.tracking, lambda label: self.settings.threshold(name, label))
        self.monitor = RuleMonitor(name, settle_seconds=settings.tracking.leave_seconds)
        self._next_track = next_track
        self._labels: Collection[str] = ()
        self._media = Media(name, pictures, clips=settings.data is not None and settings.storage.clips)
        self._map_areas(1, 1)
        self._hypothesis_cache = HypothesisCache()
        self._hypotheses: list[Detection] = []
        self._first_seen: dict[Track, float] = {}
        self._clock: float | None = None
        self._has_seen_anything = False  # a start in the dark is no absence
        self._step = 0.0  # seconds between the last two frames
        self._arrivals: deque[float] = deque(maxlen=_MOST_ARRIVALS)
        self._events: list[Record] = []

    def take_output(self) -> Output:
        events, self._events = self._events, []
        return Output(events, self._media.take_messages())

    def add_frame(self, searched: Searched) -> Record:
        """Take in the next frame, and return its record."""
        self.add_notice(Notice(source=self.name, type="online"))
        self._fit_to(searched)
        self._follow_the_clock(searched)
        seconds = 0.0 if self._clock is None else max(searched.clock - self._clock, 0.0)
        rest = max(seconds - _FRAME_STEP, 0.0) if searched.after_rest else 0.0
        self._pass_at_rest(rest)
        self.last, self._clock, self._step = searched, searched.clock, seconds - rest
        record: Record = self._moment() | {"detections": []}
        if not searched.again:
            self.counts.frames += 1
            self._arrivals.append(time.monotonic())
        if searched.error:
            return record | {"error": searched.error}
        self._hypotheses = [
            one
            for one in self._hypothesis_cache.complete(searched.plan, searched.hypotheses)
            if one.label in self._labels and not self._zone_map.ignores(one.box)
        ]
        step = _AGAIN_STEP if searched.again else min(self._step, _LONGEST_STEP)
        thumbnail = _thumbnail(searched)
        self._end(self.tracker.advance(self._hypotheses, step, thumbnail), "left")
        self._first_seen = {track: self._first_seen.get(track, searched.time) for track in self.tracker.tracks}
        crossings = {track: self._follow(track, searched) for track in self.tracker.tracks if track.confirmed}
        self._has_seen_anything = (
            self._has_seen_anything or bool(crossings) or not (thumbnail and is_dark(thumbnail.image))
        )
        if self._has_seen_anything:
            self._apply_rules(crossings, min(seconds, _LONGEST_WATCHED) if self.live else seconds, searched)
        record["detections"] = [visit.detection() for _, visit in self._shown()]
        return record

    def add_notice(self, notice: Notice) -> None:
        """Take in a change of the source's state."""
        if notice.type in ("finished", "cut"):
            self.end_all("finished" if notice.type == "finished" else "interrupted")
        if notice.type == "cut":
            self.monitor.restart()
        if notice.type in (self.state, "cut"):
            return
        self.state, self._clock = notice.type, None
        self.failure = notice.reason
        self._events.append(self._dated({"type": notice.type} | ({"reason": notice.reason} if notice.reason else {})))

    def end_all(self, reason: str) -> None:
        self._end(self.tracker.remove(lambda _: True), reason)
        self._media.save_all()

    def set_labels(self, labels: Collection[str], renamed: Mapping[str, str]) -> None:
        """Follow a change of model. Tracks go on, but for those of objects that it no longer holds."""
        wanted = self.settings.sources[self.name].objects
        self._labels = [label for label in labels if wanted is None or label in wanted]
        for track in self.tracker.tracks:
            if self.tracker.is_shown(track):
                track.credit = 0.0  # the new model has the last word on what is there
            if track.label in renamed:
                track.label = renamed[track.label]
                if visit := self.visits.get(track):
                    visit.label = track.label
                    self._emit("update", visit)
        self.monitor.rename(renamed)
        self._end(self.tracker.remove(lambda track: track.label not in self._labels), "removed")

    def set_areas(self, areas: Areas) -> None:
        if areas.lines != self.areas.lines:
            for visit in self.visits.values():
                visit.line_sides.clear()
        self.areas = areas
        if self.last:
            self._map_areas(self.last.width, self.last.height)
            for visit in self.visits.values():
                if change := visit.move_to(self._zone_map.zones_of(visit.box)):
                    self._emit("update", visit, change)

    def set_rules(self, rules: Mapping[str, Rule]) -> None:
        """Give the rules that `place_rule` has placed on this source."""
        self._events += map(self._dated, self.monitor.set_rules(rules))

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

    def detail(self) -> Record | None:
        """Return the last frame's record with all that a viewer can show about it."""
        if not self.last:
            return None
        detections = [
            explain(track.detection) | visit.fields() | {"seen": track.seen == self.tracker.now}
            for track, visit in self._shown()
        ]
        near_misses = [explain(one) for one in self.tracker.unmatched[:_MOST_NEAR_MISSES]]
        picture = {"width": self.last.width, "height": self.last.height, "position": self.last.position}
        hidden = [visit.fields() for visit in self.visits.values() if visit.hidden]
        return self._moment() | picture | {"detections": detections, "near_misses": near_misses, "hidden": hidden}

    def targets(self) -> list[Target]:
        """Return the tracks, for the planner."""
        return targets_of(self.tracker, self._clock or 0.0, self._step)

    def zone_bounds(self) -> list[Box]:
        return [bounds_of(corners) for corners in self.areas.zones.values()]

    def bookmark(self) -> Bookmark:
        if not (last := self.last):
            return Bookmark(counts=self.counts.totals(), zones=self.zone_bounds())
        finished = self.state == "finished"
        return Bookmark(
            frame=last.frame + 1,
            clock=last.clock,
            position=last.position,
            counts=self.counts.totals(),
            finished=finished,
            zones=self.zone_bounds(),
        )

    def describe(self, reported: Record) -> Record:
        """Return the source's entry in the status, given what capture last said about it."""
        now = time.monotonic()
        recent = [arrival for arrival in self._arrivals if now - arrival < _RATE_SECONDS]
        return {
            "name": self.name,
            "online": self.state == "online",
            "state": "waiting for a keyframe" if reported.get("awaits_keyframe") else self.state,
            "reason": self.failure,
            "live": self.live,
            "resting": reported.get("resting", False),
            **self.counts.describe(),
            "fps": round((len(recent) - 1) / (recent[-1] - recent[0]), 1) if len(set(recent)) > 1 else 0.0,
            "width": self.last.width if self.last else None,
            "height": self.last.height if self.last else None,
            "tracks": len(self.visits),
            "objects": list(self._labels),
            "zones": self.areas.zones,
            "ignore": self.areas.ignore,
            "lines": self.areas.lines,
            "rules": self.monitor.describe(),
            "playback": reported.get("playback"),
        }

    def _pass_at_rest(self, seconds: float) -> None:
        """Let the time in which the picture stood still pass with what the last frame showed."""
        if seconds and self.last:
            hypotheses = [one for one in self._hypotheses if one.label in self._labels]
            self._end(self.tracker.advance(hypotheses, seconds, _thumbnail(self.last)), "left")

    def _shown(self) -> list[tuple[Track, Visit]]:
        return [(track, visit) for track, visit in self.visits.items() if self.tracker.is_shown(track)]

    def _map_areas(self, width: int, height: int) -> None:
        self._zone_map, self._line_map = ZoneMap(self.areas, width, height), LineMap(self.areas.lines, width, height)

    def _fit_to(self, searched: Searched) -> None:
        if self.last and (self.last.width, self.last.height) == (searched.width, searched.height):
            return
        self._map_areas(searched.width, searched.height)
        if self.last:
            followers: list[Track | Visit] = [*self.tracker.tracks, *self.visits.values()]
            for follower in followers:
                follower.rescale(searched.width / self.last.width, searched.height / self.last.height)

    def _follow_the_clock(self, searched: Searched) -> None:
        """When a camera's time of day jumps, move the open tracks' times with it, so that their durations stay true."""
        if not (last := self.last) or searched.position is not None:
            return
        jump = (searched.time - last.time) - (searched.clock - last.clock)
        if abs(jump) > _SMALLEST_JUMP:
            self._first_seen = {track: seen + jump for track, seen in self._first_seen.items()}
            for visit in self.visits.values():
                visit.shift_times(jump)

    def _follow(self, track: Track, searched: Searched) -> list[Crossing]:
        box = inside(track.box(self.tracker.now), searched.width, searched.height, least=1.0)
        if track not in self.visits:
            self._begin(track, box, searched)
        visit = self.visits[track]
        detected = track.seen == self.tracker.now
        was_hidden, visit.hidden = visit.hidden, track.hidden
        if self.tracker.is_shown(track) or track.hidden or track.is_unchanged():
            visit.box, visit.score = box, track.score
        if track.in_view:
            visit.see(searched.time, searched.clock)
        elif not track.hidden:
            return []
        change = visit.move_to(self._zone_map.zones_of(box, visit.zones))
        crossings = self._line_map.follow(box, visit.line_sides) if detected else []
        for crossing in crossings:
            self._emit("update", visit, change | crossing._asdict())
            change = {}
        if not crossings and (change or was_hidden != visit.hidden or visit.needs_update(self.tracker.now)):
            self._emit("update", visit, change)
        if detected:
            self._media.offer_snapshot(visit, track.detection.score, searched)
        return crossings

    def _begin(self, track: Track, box: Box, searched: Searched) -> None:
        times = self._first_seen[track], searched.time, searched.clock
        visit = self.visits[track] = Visit(self._next_track(), track.label, track.score, box, *times)
        self._media.begin(visit, searched)
        self._line_map.follow(track.first_box, visit.line_sides)  # it may have crossed before it was confirmed
        visit.move_to(self._zone_map.zones_of(box))
        self._emit("new", visit)

    def _end(self, tracks: list[Track], reason: str) -> None:
        for track in tracks:
            visit = self.visits.pop(track)
            self._media.end(visit, self.last.clock - track.missing if self.last and reason == "left" else None)
            self._emit("end", visit, visit.stay() | {"reason": reason})

    def _apply_rules(self, crossings: Mapping[Track, list[Crossing]], seconds: float, searched: Searched) -> None:
        sightings = [
            Sighting(visit.fields(), visit.last_seen, track.is_missing, crossings[track], track.is_conjectured())
            for track, visit in self.visits.items()
            if self.monitor.rules
        ]
        in_view = {visit.number: visit for track, visit in self.visits.items() if track.in_view}
        expected = {
            name: one.fields["box"]
            for name, rule in self.monitor.rules.items()
            for one in self.monitor.subjects(name, sightings)
            if rule.when == "absent" and one.fields["track"] in in_view
        }
        self._media.hold(list(in_view.values()), expected, searched.frame, self.tracker.now)
        for event in map(self._dated, self.monitor.advance(sightings, seconds, searched.time)):
            if event["type"] == "alert":
                boxes = [one.fields["box"] for one in self.monitor.subjects(event["rule"], sightings)]
                event |= self._media.illustrate(event, self.monitor.rules[event["rule"]], boxes, self.areas)
            self._events.append(event)

    def _dated(self, event: Record) -> Record:
        """Without a frame, a live source's event happens now."""
        moment = self._moment() | ({"time": time.time()} if self.live and self._clock is None else {})
        return {"type": event["type"]} | moment | event

    def _emit(self, kind: str, visit: Visit, extra: Record | None = None) -> None:
        visit.note_published(self.tracker.now)
        self._events.append(self._event(kind, visit, extra or {}))

    def _event(self, kind: str, visit: Visit, extra: Record) -> Record:
        return {"type": kind} | self._moment() | visit.fields() | extra

    def _moment(self) -> Record:
        frame, moment = (self.last.frame, self.last.time) if self.last else (0, 0.0)
        return {"source": self.name, "frame": frame, "time": moment}


def _thumbnail(searched: Searched) -> Thumbnail | None:
    if not searched.thumbnail:
        return None
    return Thumbnail(
        np.frombuffer(searched.thumbnail, np.uint8).reshape(THUMBNAIL_SHAPE), searched.width, searched.height
    )
