"""The MQTT topics, and the messages by which Home Assistant discovers them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote

from keepsight.stream.records import Record

from .settings import MqttSettings

ONLINE, OFFLINE = "online", "offline"

_READABLE_CHARACTERS = 40


class Subject(NamedTuple):
    """An object on a source, or in one of its zones."""

    source: str
    zone: str | None
    label: str


def subjects(source: Record, objects: Mapping[str, str]) -> dict[Subject, Subject]:
    """Return those of a source in the status, each under the same with ids in place of names, which outlasts them."""
    return {
        Subject(source["name"], zone_id, id): Subject(source["name"], zone, label)
        for zone, zone_id in {None: None, **source["zone_ids"]}.items()
        for id, label in objects.items()
        if label in source["objects"]
    }


class Topics:
    def __init__(self, settings: MqttSettings) -> None:
        self.status = f"{settings.topic}/status"
        self.node = _identifier(settings.topic)
        self._settings = settings

    def discovery(self, component: str, object_id: str) -> str:
        return f"{self._settings.discovery_prefix}/{component}/{self.node}/{object_id}/config"

    def source_status(self, source: str) -> str:
        return self._below(source, "status")

    def subject(self, subject: Subject, *more: str) -> str:
        place = ("objects",) if subject.zone is None else ("zones", subject.zone)
        return self._below(subject.source, *place, subject.label, *more)

    def rule(self, source: str, rule: str, *more: str) -> str:
        return self._below(source, "rules", rule, *more)

    def configs(self, source: Record, objects: Mapping[str, str]) -> dict[str, str]:
        """Return the discovery messages of a source in the status, by topic. `objects` holds labels by id."""
        name = source["name"]
        device = {"identifiers": [f"{self.node}_{_identifier(name)}"], "name": name, "manufacturer": "Keepsight"}
        shared = {"device": device, "origin": {"name": "Keepsight"}}
        messages = {}
        for component, names, config in self._entities(source, objects):
            config |= {"unique_id": f"{self.node}_{_identifier(*names)}"} | shared
            messages[self.discovery(component, _identifier(*names))] = json.dumps(config)
        return messages

    def _entities(
        self, source: Record, objects: Mapping[str, str]
    ) -> Iterator[tuple[str, tuple[str | None, ...], Record]]:
        """Yield each one's component, the ids that make its own, and its keys. Joined objects keep those of both."""

        def available(own: str) -> Record:
            """Not for a picture or a time, which is as true as ever while nothing can be seen."""
            topics = self.status, self.source_status(source["name"]), own
            return {"availability": [{"topic": topic} for topic in topics], "availability_mode": "all"}

        for ids, one in subjects(source, objects).items():
            name = one.label if one.zone is None else f"{one.label} in {one.zone}"
            presence = {"name": name, "device_class": "occupancy", "state_topic": self.subject(one)}
            yield "binary_sensor", ids, presence | available(self.subject(one, "status"))
            count = {"name": f"{name} count", "state_class": "measurement", "state_topic": self.subject(one, "count")}
            yield "sensor", (*ids, "count"), count | available(self.subject(one, "status"))
            if one.zone is None:
                seen = {"name": f"{name} last seen", "state_topic": self.subject(one, "last_seen")}
                yield "sensor", (*ids, "last seen"), seen | {"device_class": "timestamp"}
                yield "image", (*ids, "image"), _image(name, self.subject(one, "image"))
        for rule, state in source["rules"].items():
            names = source["name"], None, None, "rule", state["id"]
            alert = {"name": f"{rule} alert", "state_topic": self.rule(source["name"], rule)}
            yield "binary_sensor", names, alert | available(self.rule(source["name"], rule, "status"))
            yield "image", (*names, "image"), _image(f"{rule} alert", self.rule(source["name"], rule, "image"))

    def _below(self, source: str, *levels: str) -> str:
        return "/".join([self._settings.topic, "sources", *(quote(level, safe="") for level in (source, *levels))])


def _image(name: str, topic: str) -> Record:
    return {"name": f"{name} picture", "image_topic": topic, "content_type": "image/jpeg"}


def _identifier(*names: str | None) -> str:
    """Return an id of the few characters that Home Assistant allows, and distinct for distinct names."""
    readable = re.sub(r"[^a-zA-Z0-9]+", "_", " ".join(filter(None, names)))[:_READABLE_CHARACTERS]
    return f"{readable}_{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:8]}"
