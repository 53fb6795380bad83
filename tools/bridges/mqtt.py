"""Keeps a broker's retained messages equal to what `Presence` decides, and passes events on to it."""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from queue import SimpleQueue

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from keepsight.engine import KeepsightError
from keepsight.stream.logs import Trouble, log
from keepsight.stream.records import Record
from keepsight.stream.service import Context

from .backlog import Backlog
from .destination import PICTURE_SECONDS, Destination, Failure
from .discovery import OFFLINE, ONLINE, Topics
from .presence import Presence
from .settings import MqttSettings

_PORT, _TLS_PORT = 1883, 8883
_KEEPALIVE_SECONDS = 15  # the broker sends the last will after one and a half times this
_LONGEST_RECONNECT_SECONDS = 10
_MOST_QUEUED = 1000  # messages that the broker has not confirmed yet
_ANSWER_SECONDS = 5.0
_FAREWELL_SECONDS = 1.0
_CONNECT_SECONDS = 0.5  # a short replay may be over before the broker has answered
_AT_LEAST_ONCE = 1
_UPDATE_SECONDS = 0.1  # a burst of events is answered with one look at the tracks


class Mqtt(Destination):
    """Presence hears of an event once the broker has it, so that an outage hides no alert from the sensors."""

    name = "the MQTT broker"
    kind = "mqtt"
    longest_pause = 0.5  # a try only looks at the connection, which has pauses of its own

    def __init__(self, settings: MqttSettings, context: Context, backlog: Backlog) -> None:
        self._context = context
        self._backlog = backlog
        self._presence = Presence(settings)
        self._broker = _Broker(settings, self._presence.topics)
        self._sent_events: SimpleQueue[Record] = SimpleQueue()
        self._awaited: dict[str, tuple[str, float]] = {}  # by topic: a picture's path, and when to give up on it
        self._leaving = threading.Event()

    def send(self, event: Record, jpeg: bytes) -> Failure | None:
        if not (failure := self._broker.send_event(event)):
            self._sent_events.put(event)
        return failure

    def keep(self) -> None:
        with closing(self._context.feed("status")) as heartbeats:
            while not self._leaving.is_set():
                self._update(changed=heartbeats.poll(_UPDATE_SECONDS) is not None)
        self._update(changed=True)
        deadline = time.monotonic() + _FAREWELL_SECONDS
        while self._awaited and time.monotonic() < deadline:
            time.sleep(_UPDATE_SECONDS)
            self._update(changed=False)
        self._broker.leave()

    def leave(self) -> None:
        self._leaving.set()

    def _update(self, changed: bool) -> None:
        presence, control = self._presence, self._context.control
        while not self._sent_events.empty():
            self._fetch(presence.note(self._sent_events.get(), time.monotonic()))
            changed = True
        if changed:
            with suppress(KeepsightError):  # presence notices the silence
                presence.observe(control.status(), control.tracks(), time.monotonic())
                for subject in presence.take_strangers():
                    for visit in control.visits(1, source=subject.source, label=subject.label):
                        self._fetch(presence.recall(visit))
        for topic, (path, deadline) in list(self._awaited.items()):
            if jpeg := self._backlog.picture(path):
                presence.pictures[topic] = jpeg
            if jpeg or time.monotonic() >= deadline:
                del self._awaited[topic]
        self._broker.retain(presence.messages(time.monotonic()))

    def _fetch(self, paths: Mapping[str, str]) -> None:
        self._awaited.update({topic: (path, time.monotonic() + PICTURE_SECONDS) for topic, path in paths.items()})


class _Broker:
    """The connection. The client's own thread reconnects; its callbacks only leave notes for `retain`."""

    def __init__(self, settings: MqttSettings, topics: Topics) -> None:
        self._settings = settings
        self._connected = threading.Event()
        self._topics = topics
        self._troubles = Trouble()
        self._problem = "it has not answered yet"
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
        client.on_connect_fail = lambda _client, _data: self._on_connect_fail()
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.connect_async(settings.host, port, _KEEPALIVE_SECONDS)
        client.loop_start()

    def send_event(self, event: Record) -> Failure | None:
        """Return None once the broker has confirmed it."""
        if not self._connected.wait(_CONNECT_SECONDS):
            return Failure(self._problem)
        with suppress(RuntimeError, ValueError):  # the connection has just gone, or the queue is full
            sending = self._client.publish(f"{self._settings.topic}/events", json.dumps(event), _AT_LEAST_ONCE)
            sending.wait_for_publish(_ANSWER_SECONDS)
            if sending.is_published():
                return None
        return Failure("it did not confirm a message")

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
            if self._publish(topic, ""):
                del self._sent[topic]
        for topic, payload in messages.items():
            if self._sent.get(topic) != payload and self._publish(topic, payload):
                self._sent[topic] = payload

    def leave(self) -> None:
        """A broker sends no last will after an orderly goodbye, so say it here, behind whatever is still queued."""
        with suppress(RuntimeError, ValueError):  # not connected, or the queue is full: the will has it covered
            farewell = self._client.publish(self._topics.status, OFFLINE, _AT_LEAST_ONCE, retain=True)
            farewell.wait_for_publish(_FAREWELL_SECONDS)
            if farewell.is_published():
                self._client.disconnect()

    def _publish(self, topic: str, payload: str | bytes) -> bool:
        return self._client.publish(topic, payload, _AT_LEAST_ONCE, retain=True).rc != MQTTErrorCode.MQTT_ERR_QUEUE_SIZE

    def _on_connect_fail(self) -> None:
        self._problem = "it cannot be reached"
        self._troubles.report(f"Cannot reach {self._name}. Still trying")

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._problem = f"it refused the login ({reason})"
            self._troubles.report(f"Refused by {self._name}: {reason}. Check `username` and `password`")
            return
        log.info("Connected to %s", self._name)
        self._resend = True
        self._connected.set()
        for topic in (self._birth_topic, self._topics.discovery("+", "+")):
            self._client.subscribe(topic)

    def _on_disconnect(self, reason: ReasonCode) -> None:
        if self._connected.is_set() and reason.is_failure:
            self._problem = "the connection was lost"
            self._troubles.report(f"Lost {self._name}. Still trying")
        self._connected.clear()

    def _on_message(self, message: MQTTMessage) -> None:
        if message.topic == self._birth_topic:
            self._resend |= message.payload == ONLINE.encode() and not message.retain
        elif message.retain:  # left by an earlier run, perhaps for an object that has been removed since
            self._found_sensors.put(message.topic)
