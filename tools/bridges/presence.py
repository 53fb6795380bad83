"""Decides which retained MQTT messages should stand: the sensors, their pictures, availability and discovery."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from keepsight.stream.records import Record, is_unix_time

from .discovery import OFFLINE, ONLINE, Subject, Topics, subjects
from .settings import MqttSettings

SETTLE_SECONDS = 2.0
"""How long a source runs before it is available, so that a parked van is found before anything says "off"."""

DOUBT_SECONDS = 5.0
"""How long it cannot be told whether an object is there before it is unavailable. A passer-by covers it for less."""

_LAYOUT = "name", "objects", "zone_ids"
_SILENT_SECONDS = 5.0  # heartbeats come every second
_LAST_SEEN_SECONDS = 60.0  # while an object stays; Home Assistant records every change
_SHORTEST_ALERT_SECONDS = 1.0  # so that a crossing, or a rule that clears at once, still turns its sensor on


@dataclass
class _Delayed:
    """A state that follows the truth only once that has held for a while."""

    on: bool = False
    differs_since: float | None = None

    def follow(self, truth: bool, delay: float, now: float) -> None:
        if truth == self.on:
            self.differs_since = None
            return
        if self.differs_since is None:
            self.differs_since = now
        if now - self.differs_since >= delay:
            self.on, self.differs_since = truth, None


@dataclass
class _Sensor(_Delayed):
    """Its count follows at once."""

    count: int = 0
    last_seen: float = -math.inf
    """Unix time."""


class Presence:
    """Takes the pipeline's state and the time. Sensors hold their state while they are unavailable."""

    def __init__(self, settings: MqttSettings) -> None:
        self.topics = Topics(settings)
        self.pictures: dict[str, bytes] = {}
        """JPEGs by topic, which the caller fetches as `note` asks."""
        self._settings = settings
        self._status: Record = {}
        self._counts: Counter[Subject] = Counter()
        self._seen: set[Subject] = set()
        self._unknown: set[Subject] = set()
        self._doubts: dict[str, _Delayed] = {}  # by the topic of a sensor's own availability
        self._heard = 0.0
        self._online_since: dict[str, float] = {}
        self._sensors: dict[Subject, _Sensor] = {}
        self._lasting: dict[Subject, Subject] = {}
        self._illustrated: set[str] = set()
        self._known: set[Subject] = set()
        self._alerted: dict[tuple[str, str], float] = {}
        self._layout: list[object] = []
        self._configs: dict[str, str] = {}

    def observe(self, status: Record, tracks: list[Record], now: float) -> None:
        sources, objects = status["sources"], status["model"]["objects"]
        since = self._online_since if status["run"] == self._status.get("run") else {}
        self._online_since = {each["name"]: since.get(each["name"], now) for each in sources if each["online"]}
        earlier = {lasting: self._sensors[one] for lasting, one in self._lasting.items()}
        self._lasting = {lasting: one for each in sources for lasting, one in subjects(each, objects).items()}
        self._sensors = {
            one: replace(earlier.get(lasting, _Sensor())) for lasting, one in reversed(self._lasting.items())
        }
        self._status, self._heard = status, now
        self._counts = Counter(_subjects_of(tracks))
        self._seen = set(_subjects_of(track for track in tracks if not track["hidden"]))
        unknown = (one | {"source": each["name"]} for each in sources for one in each["unknown"])
        self._unknown = set(_subjects_of(unknown)) - self._seen
        for track in tracks:
            self._see(track, 0 if track["hidden"] else _LAST_SEEN_SECONDS)
        layout: list[object] = [objects, *([each[key] for key in _LAYOUT] + [*each["rules"]] for each in sources)]
        if layout != self._layout:
            self._layout = layout
            configs = (self.topics.configs(each, objects) for each in sources)
            self._configs = {topic: config for own in configs for topic, config in own.items()}

    def note(self, event: Record, now: float) -> dict[str, str]:
        """Take in an event, and return the paths of the pictures that it brings, by topic."""
        topics = []
        if event["type"] == "alert":
            self._alerted[event["source"], event["rule"]] = now
            topics.append(self.topics.rule(event["source"], event["rule"], "image"))
        if event["type"] == "end":
            self._see(event, 0)
        if event["type"] in ("new", "end", "alert") and "label" in event:
            topics.append(self.topics.subject(Subject(event["source"], None, event["label"]), "image"))
        return self._paths(event, topics)

    def take_strangers(self) -> list[Subject]:
        """Return the objects that have come to be known since the last call. The store may have seen them before."""
        known, self._known = self._known, {one for one in self._sensors if one.zone is None}
        return list(self._known - known)

    def recall(self, visit: Record) -> dict[str, str]:
        """Like `note`, for an object's last stored visit. What has happened since the start takes precedence."""
        self._see(visit | {"last_seen": visit["seen_until"]}, 0)
        topic = self.topics.subject(Subject(visit["source"], None, visit["label"]), "image")
        return {} if topic in self._illustrated else self._paths(visit, [topic])

    def messages(self, now: float) -> dict[str, str | bytes]:
        """Return each topic's payload, in the order in which to send them: a state comes before its availability."""
        if not self._status:
            return {}
        alive = now - self._heard < _SILENT_SECONDS and self._status["state"] == "running"
        settled = {name for name, since in self._online_since.items() if alive and now - since >= SETTLE_SECONDS}
        messages: dict[str, str | bytes] = dict(self._configs)
        for subject, sensor in self._sensors.items():
            messages.update(self._follow(subject, sensor, subject.source in settled, now))
        for source in self._status["sources"]:
            name = source["name"]
            for rule, state in source["rules"].items():
                on = state["active"] or now - self._alerted.get((name, rule), -math.inf) < _SHORTEST_ALERT_SECONDS
                messages.update(self._picture(self.topics.rule(name, rule, "image")))
                messages[self.topics.rule(name, rule)] = "ON" if on else "OFF"
                topic = self.topics.rule(name, rule, "status")
                in_doubt = self._doubt(topic, state["unknown"] and not on, on or name not in settled, now)
                messages[topic] = OFFLINE if in_doubt else ONLINE
            messages[self.topics.source_status(name)] = ONLINE if name in settled else OFFLINE
        messages[self.topics.status] = ONLINE if alive else OFFLINE
        self._doubts = {topic: doubt for topic, doubt in self._doubts.items() if topic in messages}
        return messages

    def _follow(self, subject: Subject, sensor: _Sensor, settled: bool, now: float) -> dict[str, str | bytes]:
        count, topic = self._counts[subject], self.topics.subject(subject, "status")
        was_in_doubt = self._doubts.get(topic, _Delayed()).on
        in_doubt = self._doubt(topic, subject in self._unknown, subject in self._seen or not settled, now)
        if not settled:
            sensor.differs_since = None
            sensor.on |= count > 0  # found as its source starts, so it has not just arrived
            sensor.count = max(sensor.count, count)
        elif count or not in_doubt:
            delay = self._settings.on_delay if count else self._settings.off_delay
            came_or_went_unseen = was_in_doubt and count != sensor.count
            sensor.follow(count > 0, 0 if came_or_went_unseen else delay, now)
            sensor.count = count
        return dict(self._states(subject, sensor)) | {topic: OFFLINE if in_doubt else ONLINE}

    def _doubt(self, topic: str, unknown: bool, at_once: bool, now: float) -> bool:
        """Tell whether a sensor is unavailable. When the light returns, what is there has yet to be found."""
        doubt = self._doubts.setdefault(topic, _Delayed(on=unknown))
        doubt.follow(unknown, 0 if at_once else DOUBT_SECONDS if unknown else SETTLE_SECONDS, now)
        return doubt.on

    def _paths(self, event: Record, topics: list[str]) -> dict[str, str]:
        self._illustrated.update(topics)
        path: str = event.get("last_snapshot") or event.get("snapshot", "")
        return dict.fromkeys(topics, path) if path else {}

    def _see(self, visit: Record, least_step: float) -> None:
        sensor = self._sensors.get(Subject(visit["source"], None, visit["label"]), _Sensor())
        moment = visit["last_seen"] if is_unix_time(visit["last_seen"]) else time.time()
        if moment - sensor.last_seen >= least_step:
            sensor.last_seen = moment

    def _states(self, subject: Subject, sensor: _Sensor) -> Iterator[tuple[str, str | bytes]]:
        yield from self._picture(self.topics.subject(subject, "image"))
        yield self.topics.subject(subject), "ON" if sensor.on else "OFF"
        yield self.topics.subject(subject, "count"), str(sensor.count)
        if math.isfinite(sensor.last_seen):
            moment = datetime.fromtimestamp(sensor.last_seen, UTC)
            yield self.topics.subject(subject, "last_seen"), moment.isoformat(timespec="seconds")

    def _picture(self, topic: str) -> list[tuple[str, bytes]]:
        return [(topic, self.pictures[topic])] if topic in self.pictures else []


def _subjects_of(tracks: Iterable[Record]) -> Iterator[Subject]:
    return (Subject(track["source"], zone, track["label"]) for track in tracks for zone in (None, *track["zones"]))
