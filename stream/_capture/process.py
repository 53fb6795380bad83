"""The loop of the capture process."""

import math
import secrets
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial

import cv2
import zmq

from .._results.tracker import faintest_score
from .._service import Context
from .._wire.codec import Message, receive, send, unpack
from .._wire.jobs import Answer, Search
from .._wire.link import LINK_QUEUE, Clip, Done, Order, Report, Snapshot, ToCapture, Welcome
from .._wire.requests import Playback
from .._wire.sockets import MILLISECONDS, bind, connect, open_socket
from .camera import Camera
from .crew import Crew
from .dispatch import Task
from .lane import Lane
from .pixels import serve_pixels
from .player import Player
from .recorder import Recorder

_CHECK_SECONDS = 0.2
_DRAIN_SECONDS = 3.0
_RELOAD_SECONDS = 3.0
_RELOAD_ROOM = 25  # live frames that may wait while workers take up a new model
_SPARE_TURNS = 8
_TURNS_PER_WORKER = 4
_WAKE_BYTES = 4096


class Capture:
    def __init__(self, context: Context) -> None:
        plan, settings = context.plan, context.settings
        self._context = context
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._recorder = Recorder(plan.store_folder)
        self._lanes = {name: Lane(name, settings, self._recorder, self._wake, self._tell) for name in settings.sources}
        self._rota = deque(self._lanes.values())
        search = Search(
            min_score=faintest_score(settings.lowest_threshold()),
            min_size=settings.min_size,
            max_size=settings.max_size,
            resolution=settings.resolution,
        )
        self._crew = Crew(plan, search, self._settle)
        self._crew.load_model()
        self._link = open_socket(zmq.DEALER)
        self._link.routing_id = secrets.token_hex().encode()  # by which results tells a restart from a reconnection
        self._link.sndhwm = LINK_QUEUE
        connect(self._link, plan.endpoints.link)
        self._welcome: Welcome | None = None
        self._drain_until: float | None = None
        self._reload_until = math.inf
        pixels = open_socket(zmq.ROUTER)
        bind(pixels, plan.endpoints.pixels)
        histories = {name: lane.history for name, lane in self._lanes.items()}
        threading.Thread(target=serve_pixels, args=(pixels, histories), daemon=True).start()

    def run(self) -> None:
        poller = zmq.Poller()
        for source in self._crew.socket, self._link, self._bell.fileno():
            poller.register(source, zmq.POLLIN)
        next_check = 0.0
        while not self._context.stopping.is_set():
            ready = dict(poller.poll(math.ceil(max(next_check - time.monotonic(), 0) * MILLISECONDS)))
            if self._bell.fileno() in ready:
                self._bell.recv(_WAKE_BYTES)
            if self._crew.socket in ready:
                self._crew.listen()
            if self._link in ready:
                self._obey_results()
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + _CHECK_SECONDS
                self._check()
            self._dispatch()
        self._obey_results()
        for lane in self._lanes.values():
            lane.stop()
            if lane.reel:
                lane.reel.flush()
        self._recorder.close()

    def _dispatch(self) -> None:
        """Give the sources turns until none has both a frame and a worker for it."""
        hand = self._crew.resend()
        if self._welcome is None or self._drain_until is not None:
            return
        window = _SPARE_TURNS + _TURNS_PER_WORKER * len(self._crew.dispatcher.hands)
        for lane in self._rota:
            # Frames read before any worker is warm would all be dropped; but a camera may as well be watched.
            if not lane.started and (hand or (isinstance(lane.reader, Camera) and not self._context.settings.workers)):
                lane.start(self._welcome.bookmarks[lane.name])
        served = True
        while served:
            served = False
            for lane in list(self._rota):
                if (task := lane.advance(hand is not None, window)) and hand:
                    self._crew.give(task, hand)
                    self._rota.remove(lane)
                    self._rota.append(lane)
                    hand, served = self._crew.resend(), True

    def _obey_results(self) -> None:
        for parts in iter(partial(receive, self._link), None):
            match message := unpack(parts, ToCapture)[0]:
                case Done():
                    self._lanes[message.source].note_done(message)
                    self._show_parts(message.parts)
                case Snapshot():
                    if found := self._lanes[message.source].history.find(message.frame):
                        self._recorder.snapshot(message.stem, found[1], message.box)
                case Clip():
                    if reel := self._lanes[message.source].reel:
                        reel.order(message)
                case Playback():
                    if isinstance(reader := self._lanes[message.source].reader, Player):
                        reader.transport.command(message)
                case Welcome():
                    self._welcome = message
                    for lane in self._lanes.values():
                        lane.remind()
                    self._reload()
                case Order(to="reload"):
                    self._reload()
                case Order(to="drain"):
                    self._drain()

    def _show_parts(self, wanted: bool) -> None:
        if wanted and not self._crew.wants_parts:
            for lane in self._lanes.values():
                lane.search_in_full()  # what is remembered of a still scene has no parts
        self._crew.wants_parts = wanted

    def _reload(self) -> None:
        if not self._crew.load_model():
            return
        self._reload_until = time.monotonic() + _RELOAD_SECONDS
        for lane in self._lanes.values():
            lane.search_in_full()
            if lane.inbox.live:
                lane.inbox.room = _RELOAD_ROOM
            if isinstance(lane.reader, Player):
                lane.reader.transport.look_again()

    def _drain(self) -> None:
        self._drain_until = self._drain_until or time.monotonic() + _DRAIN_SECONDS
        for lane in self._lanes.values():
            lane.stop()

    def _check(self) -> None:
        now = time.monotonic()
        self._crew.check()
        if now >= self._reload_until:
            self._reload_until = math.inf
            for lane in self._lanes.values():
                if lane.inbox.live:
                    lane.inbox.room = 1
        busy = any(lane.open_turns for lane in self._lanes.values())
        report = Report(
            workers=self._crew.describe(),
            sources={name: lane.describe() for name, lane in self._lanes.items()},
            counters=self._crew.counters() | {"media_errors": self._recorder.errors.count},
            drained=self._drain_until is not None and (not busy or now > self._drain_until),
        )
        self._tell(report)

    def _settle(self, task: Task, answer: Answer | None) -> None:
        self._lanes[task.source].settle(task, answer)

    def _tell(self, message: Message) -> None:
        """Only a live source may lose a message, when results has been away for long."""
        if not send(self._link, message) and not all(lane.inbox.live for lane in self._lanes.values()):
            raise RuntimeError("the results process takes no more messages")

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._ringer.send(b"\0")


def run_capture(context: Context) -> None:
    cv2.setNumThreads(1)  # the other cores belong to the search
    capture = Capture(context)
    context.ready()
    capture.run()
