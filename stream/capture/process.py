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

from ..records import Message
from ..service import Context
from ..wire import link
from ..wire.codec import receive, send, unpack
from ..wire.jobs import Answer
from ..wire.requests import Playback
from ..wire.sockets import MILLISECONDS, bind, connect, open_socket, readable_once_set
from .camera import Camera
from .dispatch import Task
from .pixels import serve_pixels
from .player import Player
from .pool import WorkerPool
from .recorder import Recorder
from .source import CapturedSource

_CHECK_SECONDS = 0.2
_RESTING_CHECK_SECONDS = 1.0
_DRAIN_SECONDS = 3.0
_RELOAD_SECONDS = 3.0  # for working off the frames that waited, from when a worker has the new model
_RELOAD_ROOM = 25  # live frames that may wait while workers take up a new model
_SPARE_MESSAGES = 8
_MESSAGES_PER_WORKER = 4
_WAKE_BYTES = 4096


class Capture:
    def __init__(self, context: Context) -> None:
        plan, settings = context.plan, context.settings
        self._context = context
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._recorder = Recorder(plan.store_folder)
        search = settings.search_options()
        self._sources = {
            name: CapturedSource(
                name, settings, search, plan.store_folder, self._recorder, self._wake, self._to_results
            )
            for name in settings.sources
        }
        self._round_robin = deque(self._sources.values())
        self._pool = WorkerPool(plan, search, self._settle)
        self._pool.load_model()
        self._link = open_socket(zmq.DEALER)
        self._link.routing_id = secrets.token_hex().encode()  # by which results tells a restart from a reconnection
        self._link.sndhwm = link.LINK_QUEUE
        connect(self._link, plan.endpoints.link)
        self._start_message: link.Start | None = None
        self._drain_until: float | None = None
        self._reload_until = math.inf
        pixels = open_socket(zmq.ROUTER)
        bind(pixels, plan.endpoints.pixels)
        histories = {name: source.history for name, source in self._sources.items()}
        threading.Thread(target=serve_pixels, args=(pixels, histories), daemon=True).start()

    def run(self) -> None:
        poller, stop = zmq.Poller(), readable_once_set(self._context.stopping)
        for readable in self._pool.socket, self._link, self._wake_reader.fileno(), stop.fileno():
            poller.register(readable, zmq.POLLIN)
        checked = -math.inf
        while not self._context.stopping.is_set():
            self._context.alive()
            next_check = checked + (_RESTING_CHECK_SECONDS if self._is_resting() else _CHECK_SECONDS)
            ready = dict(poller.poll(math.ceil(max(next_check - time.monotonic(), 0) * MILLISECONDS)))
            if self._wake_reader.fileno() in ready:
                self._wake_reader.recv(_WAKE_BYTES)
            if self._pool.socket in ready:
                self._pool.listen()
            if self._link in ready:
                self._read_from_results()
            if time.monotonic() >= next_check:
                checked = time.monotonic()
                self._check()
            self._dispatch()
        self._read_from_results()
        for source in self._sources.values():
            source.stop()
            if source.clip_buffer:
                source.clip_buffer.flush()
        self._recorder.close()
        stop.close()

    def _is_resting(self) -> bool:
        return self._drain_until is None and all(source.is_resting() for source in self._sources.values())

    def _dispatch(self) -> None:
        """Give the sources turns until none has both a frame and a worker for it."""
        worker = self._pool.resend()
        if self._start_message is None or self._drain_until is not None:
            return
        window = _SPARE_MESSAGES + _MESSAGES_PER_WORKER * len(self._pool.dispatcher.workers)
        for source in self._round_robin:
            # Frames read before any worker is warm would all be dropped; but a camera may as well be watched.
            if not source.started and (
                worker or (isinstance(source.reader, Camera) and not self._context.settings.workers)
            ):
                source.start(self._start_message.bookmarks[source.name])
        served = True
        while served:
            served = False
            for source in list(self._round_robin):
                if (task := source.advance(worker is not None, window)) and worker:
                    self._pool.give(task, worker)
                    self._round_robin.remove(source)
                    self._round_robin.append(source)
                    worker, served = self._pool.resend(), True

    def _read_from_results(self) -> None:
        for parts in iter(partial(receive, self._link), None):
            match message := unpack(parts, link.ToCapture)[0]:
                case link.Done():
                    self._sources[message.source].note_done(message)
                    self._show_parts(message.parts)
                case link.Snapshot() | link.HoldFrame() | link.AlertPicture():
                    self._recorder.take_picture(message, self._sources[message.source].history)
                case link.SaveHeldFrame():
                    self._recorder.save_held_frame(message.path)
                case link.Clip():
                    if clip_buffer := self._sources[message.source].clip_buffer:
                        clip_buffer.mark(message)
                case Playback():
                    if isinstance(reader := self._sources[message.source].reader, Player):
                        reader.playback_clock.command(message)
                case link.Start():
                    self._start_message = message
                    for source in self._sources.values():
                        source.resend_state()
                    self._reload()
                case link.Instruction(to="reload"):
                    self._reload()
                case link.Instruction(to="drain"):
                    self._drain()

    def _show_parts(self, wanted: bool) -> None:
        if wanted and not self._pool.wants_parts:
            for source in self._sources.values():
                source.search_in_full()  # what is remembered of a still scene has no parts
        self._pool.wants_parts = wanted

    def _reload(self) -> None:
        if not self._pool.load_model():
            return
        self._reload_until = time.monotonic() + _RELOAD_SECONDS
        for source in self._sources.values():
            source.search_in_full()
            if source.inbox.live:
                source.inbox.room = _RELOAD_ROOM
            if isinstance(source.reader, Player):
                source.reader.playback_clock.look_again()

    def _drain(self) -> None:
        self._drain_until = self._drain_until or time.monotonic() + _DRAIN_SECONDS
        for source in self._sources.values():
            source.stop()

    def _check(self) -> None:
        now = time.monotonic()
        self._pool.check()
        if self._reload_until < math.inf and not self._pool.dispatcher.ready_workers():
            self._reload_until = now + _RELOAD_SECONDS
        if now >= self._reload_until:
            self._reload_until = math.inf
            for source in self._sources.values():
                if source.inbox.live:
                    source.inbox.room = 1
        busy = any(source.open_serials for source in self._sources.values())
        report = link.Report(
            workers=self._pool.describe(),
            sources={name: source.describe() for name, source in self._sources.items()},
            counters=self._pool.counters() | {"media_errors": self._recorder.errors.count},
            counts={name: source.counts() for name, source in self._sources.items() if source.started},
            unwritable=self._recorder.unwritable(),
            drained=self._drain_until is not None and (not busy or now > self._drain_until),
        )
        self._to_results(report)

    def _settle(self, task: Task, answer: Answer | None) -> None:
        self._sources[task.source].settle(task, answer)

    def _to_results(self, message: Message) -> None:
        """Only a live source may lose a message, when results has been away for long."""
        if not send(self._link, message) and not all(map(self._context.settings.is_live, self._sources)):
            raise RuntimeError("the results process takes no more messages")

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._wake_writer.send(b"\0")


def run_capture(context: Context) -> None:
    cv2.setNumThreads(1)  # the other cores belong to the search
    capture = Capture(context)
    context.ready()
    capture.run()
