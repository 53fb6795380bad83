"""The loop of the results process."""

import math
import threading
import time
from collections import Counter

import zmq

from .._service import Context
from .._store.retention import PASSING, Allowance, keep_within
from .._wire.codec import WIRE_VERSION, Message, Record, receive, send, unpack
from .._wire.link import LINK_QUEUE, FromCapture, Notice, Order, Report, Welcome
from .._wire.requests import Supervise
from .._wire.sockets import LARGEST_CARGO, Doorkeeper, bind, open_socket
from .chronicle import Chronicle
from .desk import Desk
from .ordering import Reorder
from .publisher import Publisher

_POLL_MS = 50
_HEARTBEAT_SECONDS = 1.0
_CHECKPOINT_SECONDS = 30.0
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
        self._supervision = Supervise(processes=[], wish="wait")
        self._report = _NO_REPORT
        self._capture = b""
        self._heard = self._began
        self._welcomed = False
        self._first_frame: float | None = None
        self._last_frame: float | None = None
        self._reorders: dict[str, Reorder] = {}
        self._dropped_before: Counter[str] = Counter()
        self._doorkeeper = Doorkeeper(self._settings.keys)
        self._link = open_socket(zmq.ROUTER, LARGEST_CARGO)
        self._link.sndhwm = LINK_QUEUE
        self._link.router_handover = True
        self._publisher = Publisher(plan, self._doorkeeper)
        self._chronicle = Chronicle(plan, self._publisher, self._order)
        self._welcome_at = math.inf if self._settings.wait_for_subscriber and not self._chronicle.has_begun else 0.0
        self._desk = Desk(plan, self._doorkeeper, self._chronicle, self._status, self._supervise)
        bind(self._link, plan.endpoints.link)

    def run(self) -> None:
        allowance = Allowance.of(self._settings.storage) if self._settings.data else PASSING
        tidying = self._context.plan.store_folder, allowance, self._context.stopping, self._chronicle.journal.errors
        caretaker = threading.Thread(target=keep_within, args=tidying, daemon=True)
        caretaker.start()
        poller = zmq.Poller()
        for socket in self._link, *self._publisher.sockets, *self._desk.sockets:
            poller.register(socket, zmq.POLLIN)
        next_heartbeat = next_checkpoint = 0.0
        while not self._context.stopping.is_set():
            for socket, _ in poller.poll(_POLL_MS):
                if socket is self._link:
                    self._hear_capture()
                elif socket in self._desk.sockets:
                    self._desk.serve(socket)
                elif self._publisher.listen(socket):
                    next_heartbeat = 0.0
            now = time.monotonic()
            if self._advance(now) or now >= next_heartbeat:
                next_heartbeat = now + _HEARTBEAT_SECONDS
                self._chronicle.journal.flush()
                self._publisher.publish("status", self._status())
            if now >= next_checkpoint:
                next_checkpoint = now + _CHECKPOINT_SECONDS
                self._chronicle.checkpoint()
        self._chronicle.finish()
        caretaker.join()
        self._close()

    def _hear_capture(self) -> None:
        if not (parts := receive(self._link)):
            return
        message, _ = unpack(parts[1:], FromCapture)
        self._heard = time.monotonic()
        if parts[0] != self._capture:
            self._capture, self._welcomed = bytes(parts[0]), False
            self._reorders = {name: Reorder() for name in self._settings.sources}
            self._dropped_before = Counter({name: one["dropped"] for name, one in self._report.sources.items()})
            self._lose_live_sources()
        if isinstance(message, Report):
            self._report = message
        elif self._state != "stopped":
            if message.kind == "searched":
                self._last_frame = time.time()
                self._first_frame = self._first_frame or self._last_frame
            for turn in self._reorders[message.source].add(message):
                self._chronicle.take(turn)

    def _advance(self, now: float) -> bool:
        """Start or stop the pipeline if it is time to, and return whether its state has changed."""
        before, watches = self._state, self._chronicle.watches
        if self._state == "stopped":
            return False
        if self._publisher.has_outside_subscriber:
            self._welcome_at = min(self._welcome_at, now + _SUBSCRIBER_SETTLE_SECONDS)
        if self._capture and not self._welcomed and self._supervision.wish == "run" and now >= self._welcome_at:
            self._welcomed, self._state = True, "running"
            self._chronicle.begin()
            self._order(
                Welcome(bookmarks={name: one.bookmark(self._dropped_before[name]) for name, one in watches.items()})
            )
        capture_gone = now - self._heard > _CAPTURE_SILENT_SECONDS and not self._link.poll(0)
        if capture_gone:
            self._lose_live_sources()
        stopped = self._supervision.wish == "stop" and (self._report.drained or capture_gone or not self._capture)
        if stopped or (watches and all(watch.state == "finished" for watch in watches.values())):
            self._chronicle.finish()
            self._state = "stopped"
        return self._state != before

    def _lose_live_sources(self) -> None:
        for watch in self._chronicle.watches.values():
            if watch.live and watch.state == "online":
                watch.hear(Notice(source=watch.name, type="offline", reason="the capture process stopped"))
                self._chronicle.pass_on(watch)

    def _supervise(self, supervision: Supervise) -> None:
        self._supervision = supervision
        if supervision.wish == "stop":
            self._order(Order(to="drain"))

    def _order(self, message: Message) -> None:
        if self._capture:
            send(self._link, message, route=[self._capture])

    def _status(self) -> Record:
        chronicle, now = self._chronicle, time.monotonic()
        capture_alive = now - self._heard <= _CAPTURE_SILENT_SECONDS
        counters = Counter(self._report.counters)
        counters.update(
            self._desk.counts,
            malformed_messages=self._desk.malformed.count,
            refused_peers=self._doorkeeper.refusals.count,
            store_errors=chronicle.journal.errors.count,
            file_errors=chronicle.file_errors.count,
            failed_frames=chronicle.failed_frames.count,
        )
        return {
            "v": WIRE_VERSION,
            "run": chronicle.journal.run,
            "journal": chronicle.journal.id,
            "first_seq": self._context.first_seq,
            "seq": chronicle.journal.seq,
            "publish": self._publisher.endpoint,
            "requests": self._desk.endpoint,
            "uptime": now - self._began,
            "first_frame": self._first_frame,
            "last_frame": self._last_frame,
            "state": self._state,
            "healthy": self._state == "running" and capture_alive and bool(self._report.workers),
            "stored": self._settings.data is not None,
            "model": chronicle.model,
            "workers": self._report.workers if capture_alive else [],
            "processes": self._supervision.processes,
            "counters": dict(counters),
            "sources": [one.describe(self._report.sources.get(name, {})) for name, one in chronicle.watches.items()],
        }

    def _close(self) -> None:
        self._chronicle.close()
        self._desk.close()
        self._link.close()
        self._publisher.close()
        self._doorkeeper.close()
        zmq.Context.instance().term()  # waits, briefly, for the last records to leave


def run_results(context: Context) -> None:
    results = Results(context)
    context.ready()
    results.run()
