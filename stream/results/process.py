"""The loop of the results process."""

import math
import threading
import time
from collections import Counter

import cv2
import zmq

from ..records import WIRE_VERSION, Message, Record
from ..service import Context
from ..store.retention import keep_within, limits_of
from ..wire.codec import receive, send, unpack
from ..wire.link import LINK_QUEUE, FromCapture, Instruction, Notice, Report, Start
from ..wire.requests import Supervise
from ..wire.sockets import LARGEST_PAYLOAD, MILLISECONDS, Authenticator, bind, open_socket, readable_once_set
from .emitter import Emitter
from .ordering import Reorder
from .publisher import Publisher
from .request_server import RequestServer

_POLL_SECONDS = 0.05  # while sources wait to start or to go on; otherwise only the heartbeat is ever due
_HEARTBEAT_SECONDS = 1.0
_CHECKPOINT_SECONDS = 2.0
_SUBSCRIBER_SETTLE_SECONDS = 0.2  # for the rest of the first subscriber's topics to arrive
_CAPTURE_SILENT_SECONDS = 5.0
_NO_REPORT = Report(workers=[], sources={}, counters={})


class Results:
    def __init__(self, context: Context) -> None:
        plan = context.plan
        self._context = context
        self._settings = context.settings
        self._began = time.monotonic()
        self._state = "starting"
        self._supervision = Supervise(processes=[], wanted_state="wait")
        self._report = _NO_REPORT
        self._capture = b""
        self._heard = self._began
        self._capture_started = False
        self._first_frame: float | None = None
        self._last_frame: float | None = None
        self._reorders: dict[str, Reorder] = {}
        self._authenticator = Authenticator(self._settings.keys)
        self._link = open_socket(zmq.ROUTER, LARGEST_PAYLOAD)
        self._link.sndhwm = LINK_QUEUE
        self._link.router_handover = True
        self._publisher = Publisher(plan, self._authenticator)
        self._emitter = Emitter(plan, self._publisher, self._to_capture)
        self._start_at = math.inf if self._settings.wait_for_subscriber and not self._emitter.has_begun else 0.0
        self._requests = RequestServer(plan, self._authenticator, self._emitter, self._status, self._supervise)
        bind(self._link, plan.endpoints.link)

    def run(self) -> None:
        limits = limits_of(self._settings)
        arguments = self._context.plan.store_folder, limits, self._context.stopping, self._emitter.journal.errors
        retention = threading.Thread(target=keep_within, args=arguments, daemon=True)
        retention.start()
        poller, stop = zmq.Poller(), readable_once_set(self._context.stopping)
        poller.register(stop, zmq.POLLIN)
        for socket in self._link, *self._publisher.sockets, *self._requests.sockets:
            poller.register(socket, zmq.POLLIN)
        next_heartbeat = next_checkpoint = 0.0
        while not self._context.stopping.is_set():
            self._context.alive()
            self._emitter.release_replay()
            waits = not self._capture_started or self._emitter.holds_replay
            seconds = _POLL_SECONDS if waits else max(next_heartbeat - time.monotonic(), 0)
            for socket, _ in poller.poll(math.ceil(seconds * MILLISECONDS)):
                if socket is self._link:
                    self._read_from_capture()
                elif socket in self._requests.sockets:
                    self._requests.serve(socket)
                elif socket in self._publisher.sockets and self._publisher.listen(socket):
                    next_heartbeat = 0.0
            now = time.monotonic()
            if self._advance(now) or now >= next_heartbeat:
                next_heartbeat = now + _HEARTBEAT_SECONDS
                self._emitter.flush()
                for source in self._emitter.sources.values() if self._state == "running" else ():
                    source.wait(has_workers=bool(self._report.workers))
                    self._emitter.emit_output(source)
                self._publisher.publish("status", self._status())
            if now >= next_checkpoint:
                next_checkpoint = now + _CHECKPOINT_SECONDS
                self._emitter.checkpoint()
        self._emitter.finish()
        retention.join()
        stop.close()
        self._close()

    def _read_from_capture(self) -> None:
        if not (parts := receive(self._link)):
            return
        message, _ = unpack(parts[1:], FromCapture)
        self._heard = time.monotonic()
        if parts[0] != self._capture:
            self._capture, self._capture_started = bytes(parts[0]), False
            self._reorders = {name: Reorder() for name in self._settings.sources}
            for source in self._emitter.sources.values():
                source.counts.close()
            self._lose_live_sources()
        if isinstance(message, Report):
            self._report = message
            for name, counts in message.counts.items() if self._state != "stopped" else ():
                self._emitter.sources[name].counts.update(counts)
        elif self._state != "stopped":
            if message.counts:
                is_frame = message.kind == "searched" and not message.again
                self._emitter.sources[message.source].counts.update(message.counts, with_frame=is_frame)
            if message.kind == "searched":
                self._last_frame = time.time()
                self._first_frame = self._first_frame or self._last_frame
            for due in self._reorders[message.source].add(message):
                self._context.alive()  # each may wait for capture's pixels
                self._emitter.take(due)

    def _advance(self, now: float) -> bool:
        """Start or stop the pipeline if it is time to, and return whether its state has changed."""
        before, sources = self._state, self._emitter.sources
        if self._state == "stopped":
            return False
        if self._publisher.has_outside_subscriber:
            self._start_at = min(self._start_at, now + _SUBSCRIBER_SETTLE_SECONDS)
        if (
            self._capture
            and not self._capture_started
            and self._supervision.wanted_state == "run"
            and now >= self._start_at
        ):
            self._capture_started, self._state = True, "running"
            self._emitter.begin()
            self._to_capture(Start(bookmarks={name: one.bookmark() for name, one in sources.items()}))
        capture_gone = now - self._heard > _CAPTURE_SILENT_SECONDS and not self._link.poll(0)
        if capture_gone:
            self._lose_live_sources()
        stopped = self._supervision.wanted_state == "stop" and (
            self._report.drained or capture_gone or not self._capture
        )
        finished = sources and all(source.monitor.state == "finished" for source in sources.values())
        awaits_reader = self._emitter.unread and not all(source.live for source in sources.values())
        if stopped or (finished and not awaits_reader):
            self._emitter.finish()
            self._state = "stopped"
        return self._state != before

    def _lose_live_sources(self) -> None:
        for source in self._emitter.sources.values():
            if source.live and source.monitor.state == "online":
                source.add_notice(Notice(source=source.name, type="offline", reason="the capture process stopped"))
                self._emitter.emit_output(source)

    def _supervise(self, supervision: Supervise) -> None:
        self._supervision = supervision
        if supervision.wanted_state == "stop":
            self._to_capture(Instruction(to="drain"))

    def _to_capture(self, message: Message) -> None:
        if self._capture:
            send(self._link, message, route=[self._capture])

    def _status(self) -> Record:
        emitter, now = self._emitter, time.monotonic()
        capture_alive = now - self._heard <= _CAPTURE_SILENT_SECONDS
        counters = Counter(self._report.counters)
        counters.update(
            self._requests.counts,
            malformed_messages=self._requests.malformed.count,
            refused_peers=self._authenticator.refusals.count,
            store_errors=emitter.journal.errors.count,
            file_errors=emitter.file_errors.count,
            failed_frames=emitter.failed_frames.count,
        )
        return {
            "v": WIRE_VERSION,
            "run": emitter.journal.run,
            "journal": emitter.journal.id,
            "first_seq": self._context.first_seq,
            "seq": emitter.journal.seq,
            "publish": self._publisher.endpoint,
            "requests": self._requests.endpoint,
            "uptime": now - self._began,
            "first_frame": self._first_frame,
            "last_frame": self._last_frame,
            "state": self._state,
            "healthy": self._state == "running" and capture_alive and bool(self._report.workers),
            "stored": self._settings.data is not None,
            "model": emitter.model,
            "workers": self._report.workers if capture_alive else [],
            "processes": self._supervision.processes,
            "destinations": self._requests.destinations,
            "counters": dict(counters),
            "unwritable": emitter.journal.errors.unwritable | emitter.file_errors.unwritable | self._report.unwritable,
            "sources": [one.describe(self._report.sources.get(name, {})) for name, one in emitter.sources.items()],
        }

    def _close(self) -> None:
        self._emitter.close()
        self._requests.close()
        self._link.close()
        self._publisher.close()
        self._authenticator.close()
        zmq.Context.instance().term()  # waits, briefly, for the last records to leave


def run_results(context: Context) -> None:
    cv2.setNumThreads(1)  # the other cores belong to the search
    results = Results(context)
    context.ready()
    results.run()
