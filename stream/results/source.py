"""One source inside results: its monitor, with the counts of its frames and the pictures that its events name."""

import time
from collections import deque
from collections.abc import Callable

from keepsight.engine.looks.look import Sampler

from ..monitoring.monitor import Monitor
from ..monitoring.planning.stillness import LONGEST_REST_SECONDS
from ..monitoring.recollection import Corrections
from ..monitoring.tracks.visit import Visit, explain
from ..records import Record
from ..settings import PipelineSettings
from ..wire.link import Bookmark, Notice, Searched
from .counts import Counts
from .media import Media

_MOST_NEAR_MISSES = 8
_RATE_SECONDS = 3.0
_MOST_ARRIVALS = 100


class MonitoredSource:
    """`pictures` has capture make snapshots and the pictures of alerts."""

    def __init__(self, name: str, settings: PipelineSettings, next_track: Callable[[], int], pictures: bool) -> None:
        self.name, self.live = name, settings.is_live(name)
        self.monitor = Monitor(name, settings.tracking, next_track)
        self.corrections = Corrections(self.monitor)
        self.media = Media(self.monitor, pictures, clips=settings.data is not None and settings.storage.clips)
        self.counts = Counts(settings.drops_frames(name))
        self.published: dict[int, list[Record]] = {}
        """Of each open track, its `new` event and its last `update`."""
        self._failure: str | None = None
        self._is_camera = settings.sources[name].url is not None
        self._searched_at = self._waited_at = time.monotonic()
        self._dropped = 0  # by the last frame that was searched
        self._error: str | None = None
        self._has_picture = False
        self._arrivals: deque[float] = deque(maxlen=_MOST_ARRIVALS)

    def add_frame(self, searched: Searched, sampler: Sampler | None) -> Record:
        """Take in the next frame, and return its record."""
        self._failure, self._has_picture = None, True
        if not searched.again:
            self.counts.frames += 1
            self._arrivals.append(time.monotonic())
        self._error = searched.error
        if not searched.error:
            self._searched_at, self._dropped = time.monotonic(), self.counts.totals().dropped
        record = self.monitor.add_frame(searched, sampler)
        self.media.follow(searched)
        return record

    def add_notice(self, notice: Notice) -> None:
        if notice.type == "cut":
            self.monitor.cut()
        elif (notice.type, notice.reason) != (self.monitor.state, self._failure):
            self._failure, self._has_picture = notice.reason, False
            self.monitor.set_state(notice.type, notice.reason)

    def wait(self, has_workers: bool) -> None:
        """Tell the monitor of a live source why no frames are being searched, if none are. Call it often."""
        now, state = time.monotonic(), self.monitor.state
        seconds, silent, self._waited_at = now - max(self._waited_at, self._searched_at), now - self._searched_at, now
        if state == "offline":
            cause = f"it is offline ({self._failure})"
        elif not self.live or state == "finished" or silent < _RATE_SECONDS:
            return
        elif not has_workers or self._error or self.counts.totals().dropped > self._dropped:
            cause, silent = "nothing searches its frames", silent if self._is_camera else 0.0  # stills are seldom
        elif self._is_camera and silent > 2 * LONGEST_REST_SECONDS:
            cause = "it sends no pictures"
        else:
            return
        self.monitor.wait(cause, seconds, silent, time.time())

    def take_events(self) -> list[Record]:
        """Without a picture, what happens to a live source happens now."""
        now = {"time": time.time()} if self.live and not self._has_picture else {}
        events = map(self.media.illustrate, self.monitor.take_events())
        return [event if "track" in event else event | now for event in events]

    def note_published(self, event: Record) -> None:
        if event["type"] in ("new", "update"):
            self.published[event["track"]] = [*self.published.get(event["track"], [])[:1], event]
        elif event["type"] == "end":
            self.published.pop(event["track"], None)

    def endings(self) -> list[Record]:
        """Return the events that would end the open tracks if this process died now."""
        return [ending | self.media.paths(ending) for ending in self.monitor.endings()]

    def described(self, visit: Visit, times: Record | None = None) -> Record:
        """Return an open track as a client is told of it."""
        fields = {"source": self.name} | visit.fields() | (times or {})
        return self.monitor.assignment.names.named(fields | self.media.paths(fields))

    def detail(self) -> Record | None:
        """Return the last frame's record with all that a viewer can show about it."""
        monitor = self.monitor
        if not (last := monitor.last):
            return None
        detections = [
            explain(visit.track.detection) | self.described(visit) | {"seen": visit.track.seen == monitor.tracking.now}
            for visit in monitor.shown()
        ]
        return monitor.moment() | {
            "width": last.width,
            "height": last.height,
            "position": last.position,
            "detections": detections,
            "near_misses": [explain(one) for one in monitor.tracking.unmatched[:_MOST_NEAR_MISSES]],
            "hidden": [self.described(visit) for visit in monitor.visits.values() if visit.hidden],
        }

    def bookmark(self) -> Bookmark:
        start = Bookmark(counts=self.counts.totals(), zones=self.monitor.zone_bounds())
        if not (last := self.monitor.last):
            return start
        reached = {"frame": last.frame + 1, "clock": last.clock, "position": last.position}
        return start.model_copy(update=reached | {"finished": self.monitor.state == "finished"})

    def describe(self, reported: Record) -> Record:
        """Return the source's entry in the status, given what capture last said about it."""
        monitor, now = self.monitor, time.monotonic()
        areas, names = monitor.areas, monitor.assignment.names
        recent = [arrival for arrival in self._arrivals if now - arrival < _RATE_SECONDS]
        return {
            "name": self.name,
            "online": monitor.state == "online",
            "state": "waiting for a keyframe" if reported.get("awaits_keyframe") else monitor.state,
            "reason": self._failure,
            "live": self.live,
            "resting": reported.get("resting", False),
            **self.counts.describe(),
            "fps": round((len(recent) - 1) / (recent[-1] - recent[0]), 1) if len(set(recent)) > 1 else 0.0,
            "width": monitor.last.width if monitor.last else None,
            "height": monitor.last.height if monitor.last else None,
            "tracks": len(monitor.visits),
            "unknown": [names.named(one, self.name) for one in monitor.unknown()],
            "objects": list(monitor.assignment.labels),
            "zones": names.by_name("zone", self.name, areas.zones),
            "zone_ids": names.by_name("zone", self.name, {id: id for id in areas.zones}),
            "ignore": areas.ignore,
            "lines": names.by_name("line", self.name, areas.lines),
            "rules": monitor.judge.describe(),
            "playback": reported.get("playback"),
        }
