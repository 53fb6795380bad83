"""Keeps a broker's retained messages equal to what `Presence` decides, and passes events on to it."""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from keepsight.engine import KeepsightError
from keepsight.stream.logs import log
from keepsight.stream.records import Record
from keepsight.stream.service import Context

from .bridge import PICTURE_SECONDS, Bridge
from .discovery import OFFLINE, ONLINE, Topics
from .presence import Presence
from .settings import MqttSettings

_PORT, _TLS_PORT = 1883, 8883
_KEEPALIVE_SECONDS = 15  # the broker sends the last will after one and a half times this
_LONGEST_RECONNECT_SECONDS = 10
_MOST_QUEUED = 1000  # messages kept for a broker that is away
_FAREWELL_SECONDS = 2.0
_CONNECT_SECONDS = 0.5  # a short replay may be over before the broker has answered
_AT_LEAST_ONCE = 1
_UPDATE_SECONDS = 0.1  # a burst of events is answered with one look at the tracks


def run_mqtt(settings: MqttSettings, context: Context) -> None:
    """Be the MQTT bridge of a pipeline."""
    bridge = Bridge("mqtt", context)
    presence = Presence(settings)
    broker = _Broker(settings, presence.topics, bridge)
    awaited: dict[str, tuple[str, float]] = {}  # by topic: a picture's path, and when to give up on it

    def fetch(paths: Mapping[str, str]) -> None:
        awaited.update({topic: (path, time.monotonic() + PICTURE_SECONDS) for topic, path in paths.items()})

    def update(changed: bool, last: bool = False) -> None:
        if changed:
            with suppress(KeepsightError):  # presence notices the silence
                presence.observe(context.control.status(), context.control.tracks(), time.monotonic())
                for subject in presence.take_strangers():
                    for visit in context.control.visits(1, source=subject.source, label=subject.label):
                        fetch(presence.recall(visit))
        for topic, (path, deadline) in list(awaited.items()):
            if jpeg := bridge.picture(path, deadline - time.monotonic() if last else 0):
                presence.pictures[topic] = jpeg
            if jpeg or time.monotonic() >= deadline:
                del awaited[topic]
        broker.retain(presence.messages(time.monotonic()))

    changed, updated = False, 0.0
    for delivery in bridge.deliveries("event", "status"):
        if delivery and delivery[0] == "event":
            broker.send_event(delivery[1])
            fetch(presence.note(delivery[1], time.monotonic()))
        changed |= delivery is not None
        if time.monotonic() - updated >= _UPDATE_SECONDS:
            update(changed)
            changed, updated = False, time.monotonic()
    broker.has_connected.wait(_CONNECT_SECONDS)
    update(changed, last=True)
    broker.leave()


class _Broker:
    """The connection. The client's own thread reconnects; its callbacks only leave notes for `retain`."""

    def __init__(self, settings: MqttSettings, topics: Topics, bridge: Bridge) -> None:
        self._settings = settings
        self.has_connected = threading.Event()
        self._topics = topics
        self._bridge = bridge
        self._birth_topic = f"{settings.discovery_prefix}/status"
        self._sent: dict[str, str | bytes | None] = {}
        self._resend = False
        self._found_sensors: SimpleQueue[str] = SimpleQueue()
        encrypted = settings.tls or settings.ca_file is not None
        port = settings.port or (_TLS_PORT if encrypted else _PORT)
        self._name = f"the MQTT broker at {settings.host}:{port}"

        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id=topics.node)
        client.username_pw_set(settings.username, settings.password.get_secret_value() if settings.password else None)
        if encrypted:
            client.tls_set(str(settings.ca_file) if settings.ca_file else None)
        client.will_set(topics.status, OFFLINE, _AT_LEAST_ONCE, retain=True)
        client.reconnect_delay_set(max_delay=_LONGEST_RECONNECT_SECONDS)
        client.max_queued_messages_set(_MOST_QUEUED)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._on_disconnect(reason)
        client.on_connect_fail = lambda _client, _data: bridge.fail(f"Cannot reach {self._name}. Still trying")
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.connect_async(settings.host, port, _KEEPALIVE_SECONDS)
        client.loop_start()

    def send_event(self, event: Record) -> None:
        if not self._publish(f"{self._settings.topic}/events", json.dumps(event), retain=False):
            self._bridge.fail(f"Dropped an event, as too many wait for {self._name}")
        self._bridge.mark_done(event["seq"])

    def retain(self, messages: Mapping[str, str | bytes]) -> None:
        """Send what has changed, and clear the topics of sensors that no longer exist."""
        if not messages or not self._client.is_connected():
            return
        if self._resend:
            self._resend = False
            self._sent = dict.fromkeys(self._sent)
        while not self._found_sensors.empty():
            self._sent.setdefault(self._found_sensors.get(), None)
        for topic in self._sent.keys() - messages.keys():
            if self._publish(topic, "", retain=True):
                del self._sent[topic]
        for topic, payload in messages.items():
            if self._sent.get(topic) != payload and self._publish(topic, payload, retain=True):
                self._sent[topic] = payload

    def leave(self) -> None:
        """A broker sends no last will after an orderly goodbye, so say it here, behind whatever is still queued."""
        with suppress(RuntimeError, ValueError):  # not connected, or the queue is full: the will has it covered
            farewell = self._client.publish(self._topics.status, OFFLINE, _AT_LEAST_ONCE, retain=True)
            farewell.wait_for_publish(_FAREWELL_SECONDS)
            if farewell.is_published():
                self._client.disconnect()

    def _publish(self, topic: str, payload: str | bytes, retain: bool) -> bool:
        return self._client.publish(topic, payload, _AT_LEAST_ONCE, retain).rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._bridge.fail(f"Refused by {self._name}: {reason}. Check `username` and `password`")
            return
        log.info("Connected to %s", self._name)
        self._resend = True
        self.has_connected.set()
        for topic in (self._birth_topic, self._topics.discovery("+", "+")):
            self._client.subscribe(topic)

    def _on_disconnect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._bridge.fail(f"Lost {self._name}. Still trying")

    def _on_message(self, message: MQTTMessage) -> None:
        if message.topic == self._birth_topic:
            self._resend |= message.payload == ONLINE.encode() and not message.retain
        elif message.retain:  # left by an earlier run, perhaps for an object that has been removed since
            self._found_sensors.put(message.topic)
