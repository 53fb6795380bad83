"""Decides which retained MQTT messages should stand: the sensors, their pictures, availability and discovery."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from keepsight.stream.records import Record, is_unix_time

from .discovery import OFFLINE, ONLINE, Subject, Topics, subjects
from .settings import MqttSettings

SETTLE_SECONDS = 2.0
"""How long a source runs before it is available, so that a parked van is found before anything says "off"."""

_LAYOUT = "name", "objects", "zone_ids"
_SILENT_SECONDS = 5.0  # heartbeats come every second
_LAST_SEEN_SECONDS = 60.0  # while an object stays; Home Assistant records every change
_SHORTEST_ALERT_SECONDS = 1.0  # so that a crossing, or a rule that clears at once, still turns its sensor on


@dataclass
class _Sensor:
    """A state that follows the truth only once that has held for a while, and a count that follows at once."""

    on: bool = False
    differs_since: float | None = None
    count: int = 0
    last_seen: float = -math.inf
    """Unix time."""

    def follow(self, truth: bool, delay: float, now: float) -> None:
        if truth == self.on:
            self.differs_since = None
            return
        if self.differs_since is None:
            self.differs_since = now
        if now - self.differs_since >= delay:
            self.on, self.differs_since = truth, None


class Presence:
    """Takes the pipeline's state and the time. Sensors hold their state while their source is down."""

    def __init__(self, settings: MqttSettings) -> None:
        self.topics = Topics(settings)
        self.pictures: dict[str, bytes] = {}
        """JPEGs by topic, which the caller fetches as `note` asks."""
        self._settings = settings
        self._status: Record = {}
        self._counts: Counter[Subject] = Counter()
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
        self._counts = Counter(
            Subject(track["source"], zone, track["label"]) for track in tracks for zone in (None, *track["zones"])
        )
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
        if event["type"] in ("new", "end", "alert"):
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
            count = self._counts[subject]
            if subject.source in settled:
                sensor.follow(count > 0, self._settings.on_delay if count else self._settings.off_delay, now)
                sensor.count = count
            else:
                sensor.differs_since = None
                sensor.on |= count > 0  # found as its source starts, so it has not just arrived
                sensor.count = max(sensor.count, count)
            messages.update(self._states(subject, sensor))
        for source in self._status["sources"]:
            name = source["name"]
            for rule, state in source["rules"].items():
                recent = now - self._alerted.get((name, rule), -math.inf) < _SHORTEST_ALERT_SECONDS
                messages.update(self._picture(self.topics.rule(name, rule, "image")))
                messages[self.topics.rule(name, rule)] = "ON" if state["active"] or recent else "OFF"
            messages[self.topics.source_status(name)] = ONLINE if name in settled else OFFLINE
        messages[self.topics.status] = ONLINE if alive else OFFLINE
        return messages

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
