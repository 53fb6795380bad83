"""A subscription that notices what it has missed, and fetches it."""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Collection

import zmq

from ..logs import Trouble, log
from ..records import WIRE_VERSION, Record
from ..wire.codec import Malformed, receive, topic, unpack_record
from ..wire.endpoints import reached_through
from ..wire.keys import Key
from ..wire.requests import MOST_EVENTS
from ..wire.sockets import MILLISECONDS, connect, notice_dead_peers, open_socket
from .control import Control, Unreachable

_SILENT_SECONDS = 5.0  # heartbeats come every second
_RETRY_SECONDS = 2.0  # time to read what has queued up, which may name another request socket

Delivery = tuple[str, Record]
"""A kind ("event", "frame", "detail" or "status") and a record of that kind."""


class Feed:
    """Gives each event once and in order, through stalls, reconnections and restarts of the pipeline.

    The publisher drops messages for a slow peer without a word. But events are numbered, and the heartbeat names
    the last number, so a gap shows within a second; the request socket then serves what is missing.
    """

    def __init__(
        self,
        endpoint: str,
        kinds: Collection[str],
        since: int | None = None,
        key: str | os.PathLike[str] | None = None,
        source: str | None = None,
        requests: str | None = None,
    ) -> None:
        """`source` narrows frames and details only: a gap in the events shows only to one who gets them all.

        `requests` is the socket to ask in place of the one that the heartbeat names, which may want a key.
        """
        self.control: Control | None = None
        self._endpoint = endpoint
        self._requests = requests
        self._kinds = frozenset(kinds)
        self._source = source
        self._key = Key.load(key) if key else None
        self._cursor = since  # the last event that is accounted for
        self._latest = 0  # the last event that is known to exist
        self._retry_at = 0.0
        self._status: Record = {}
        self._frames_due: int | None = None
        self._ready: deque[Delivery] = deque()
        self._opened = self._heard = time.monotonic()
        self._silence_told = False
        self._strange = Trouble()
        self._lock = threading.Lock()
        self._socket = open_socket(zmq.SUB)
        notice_dead_peers(self._socket)
        for kind in self._kinds | {"status"}:
            self._socket.subscribe(topic(kind, None if kind in ("event", "status") else source))
        connect(self._socket, endpoint, self._key)
        self._closing, self._closer = socket.socketpair()
        self._poller = zmq.Poller()
        for readable in self._socket, self._closing:
            self._poller.register(readable, zmq.POLLIN)

    def close(self) -> None:
        self._closer.close()  # ends a wait in another thread
        with self._lock:
            self._closing.close()
            self._socket.close()
            if self.control:
                self.control.close()

    def poll(self, seconds: float) -> Delivery | None:
        """Return the next record, or None if there is none within the time."""
        return self._ready.popleft() if self._wait(seconds) else None

    async def poll_async(self, seconds: float) -> Delivery | None:
        """Like `poll`. Nothing is lost if it is cancelled."""
        import asyncio  # already loaded for any caller, and slow to load for all others

        if not self._ready:
            await asyncio.to_thread(self._wait, seconds)
        return self._ready.popleft() if self._ready else None

    def _wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._lock:
            while not self._ready and not self._socket.closed:
                if self._cursor is not None and self._cursor < self._latest and time.monotonic() >= self._retry_at:
                    self._catch_up(self._cursor)
                elif self._socket in dict(self._poller.poll(int(max(deadline - time.monotonic(), 0) * MILLISECONDS))):
                    self._take(receive(self._socket) or [])
                else:
                    self._notice_silence()
                    break
        return bool(self._ready)

    def _take(self, parts: list[memoryview]) -> None:
        try:
            subject, body = parts
            kind, record = bytes(subject).partition(b"/")[0].decode(), unpack_record(body)
            if kind == "status":
                self._take_status(record)
            elif kind == "event":
                self._take_event(record)
            elif kind == "frame" and self._frames_due is not None:
                self._frames_due -= 1
        except (Malformed, KeyError, TypeError, ValueError):
            self._strange.report(f"Dropped a malformed message from {self._endpoint}")
            return
        self._heard, self._silence_told = time.monotonic(), False
        if kind in self._kinds and kind != "event":
            self._ready.append((kind, record))

    def _take_event(self, event: Record) -> None:
        if self._cursor is None or event["run"] != self._status.get("run"):
            return  # the next heartbeat says how this run's numbers relate to those seen so far
        if event["seq"] == self._cursor + 1:
            self._deliver(event)
        self._latest = max(self._latest, event["seq"])

    def _take_status(self, status: Record) -> None:
        if status["v"] != WIRE_VERSION:
            self._strange.report(f"{self._endpoint} speaks version {status['v']} of the wire format; upgrade")
        earlier, self._status = self._status, status
        if status["run"] != earlier.get("run"):
            if self.control:
                self.control.close()
            self.control = Control(self._requests or reached_through(status["requests"], self._endpoint), self._key)
            self._frames_due, self._retry_at = None, 0.0
        if "frame" in self._kinds:
            self._count_frames(earlier, status)
        if "event" not in self._kinds:
            return
        if earlier and status["journal"] != earlier["journal"]:
            self._cursor = status["first_seq"]
        elif self._cursor is None:
            self._join(status)
        elif self._cursor > status["seq"] and status["run"] != earlier.get("run"):
            log.warning("The pipeline has no event %d: its numbers have begun again. Taking all", self._cursor)
            self._cursor = 0
        self._latest = status["seq"]

    def _join(self, status: Record) -> None:
        if time.monotonic() - self._opened >= status["uptime"]:
            self._cursor = status["first_seq"]  # this subscriber was there before the pipeline
        elif not any(source["tracks"] for source in status["sources"]):
            self._cursor = status["seq"]
        elif self.control:
            try:
                events, self._cursor = self.control.present()
                self._ready.extend(("event", event) for event in events)
            except Unreachable as error:
                log.warning("Going on without the current tracks: %s", error)
                self._cursor = status["seq"]

    def _catch_up(self, cursor: int) -> None:
        assert self.control
        try:
            events = self.control.events(MOST_EVENTS, after=cursor, before=self._latest + 1)
        except Unreachable as error:
            log.warning("Missed events %d to %d, and %s", cursor + 1, self._latest, error)
            self._latest, self._retry_at = cursor, time.monotonic() + _RETRY_SECONDS
            return
        if events:
            log.info("Missed events %d to %d; fetching them", cursor + 1, events[-1]["seq"])
        else:
            self._give_up_on(self._latest)
        for event in events:
            del event["stored"]
            self._give_up_on(event["seq"] - 1)
            self._deliver(event)

    def _deliver(self, event: Record) -> None:
        self._cursor = event["seq"]
        self._ready.append(("event", event))

    def _give_up_on(self, seq: int) -> None:
        if self._cursor is not None and seq > self._cursor:
            log.warning("Events %d to %d are no longer kept", self._cursor + 1, seq)
            self._cursor = seq

    def _count_frames(self, earlier: Record, status: Record) -> None:
        def published(state: Record) -> int:
            return sum(source["frames"] for source in state["sources"] if self._source in (None, source["name"]))

        if self._frames_due is not None and (missed := self._frames_due + published(status) - published(earlier)) > 0:
            log.warning("Missed %d frame records; this subscriber is too slow, or was cut off", missed)
        self._frames_due = None if status["state"] == "starting" else 0  # a restart takes up earlier counts

    def _notice_silence(self) -> None:
        if not self._silence_told and time.monotonic() - self._heard > _SILENT_SECONDS:
            self._silence_told = True
            hint = "" if self._status else "; check that the pipeline runs and, if it uses keys, yours"
            log.warning("No heartbeat from %s%s. Still trying", self._endpoint, hint)
