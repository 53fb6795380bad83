"""A worker: asks capture for frames, searches them, and answers."""

import math
import os
import platform
import threading
import time
from collections.abc import Callable
from importlib.metadata import version

import cv2
import numpy as np
import zmq

from keepsight.engine import Detector, KeepsightError
from keepsight.engine.compiled import Compiled
from keepsight.engine.pictures.photos import decode_photo

from ..logs import Trouble, log
from ..monitoring.planning.searching import carry_out
from ..records import WIRE_VERSION
from ..service import Context
from ..wire.codec import Malformed, Payload, receive, send, unpack
from ..wire.jobs import MOST_HYPOTHESES, Answer, Goodbye, Hello, Job, Load, Refusal, ToWorker
from ..wire.keys import Key
from ..wire.sockets import LARGEST_PAYLOAD, MILLISECONDS, connect, notice_dead_peers, open_socket, readable_once_set

_GREETING_SECONDS = 1
_MOST_QUEUED = 8
_SILENT_SECONDS = 5.0
_LINGER_MS = 200
_LONGEST_ERROR = 500


class Worker:
    """Holds only the model, so it may come and go at any time."""

    def __init__(self, endpoint: str, key: Key | None = None, token: str = "") -> None:
        cv2.setNumThreads(1)
        self._endpoint = endpoint
        self._hello = Hello(
            wire=WIRE_VERSION, release=version("keepsight"), host=platform.node(), pid=os.getpid(), token=token
        )
        self._detector: Detector | None = None
        self._malformed = Trouble()
        self._socket = open_socket(zmq.DEALER, LARGEST_PAYLOAD)
        self._socket.sndhwm = _MOST_QUEUED  # greetings must not pile up while the pipeline is away
        notice_dead_peers(self._socket, peers_keep_up=True)
        connect(self._socket, endpoint, key)

    def serve(
        self,
        stopping: threading.Event,
        ready: Callable[[], object] = lambda: None,
        alive: Callable[[], object] = lambda: None,
    ) -> None:
        """Work until `stopping` is set. `ready` is called whenever a model is loaded and warm, `alive` at each turn."""
        spoke, heard, connected = -math.inf, time.monotonic(), None
        poller, stop = zmq.Poller(), readable_once_set(stopping)
        for readable in self._socket, stop:
            poller.register(readable, zmq.POLLIN)
        while not stopping.is_set():
            if self._detector:  # until then it is loading, and may have every kernel to compile
                alive()
            if time.monotonic() - spoke >= _GREETING_SECONDS:
                spoke = time.monotonic()
                send(self._socket, self._hello)
            if self._socket in dict(poller.poll(_GREETING_SECONDS * MILLISECONDS)):
                if self._handle(receive(self._socket) or [], ready):
                    spoke = time.monotonic()
                heard, connected = time.monotonic(), True
            elif connected is not False and not self._hello.token and time.monotonic() - heard > _SILENT_SECONDS:
                connected = False
                log.warning("No answer from %s; check that it listens, and the key. Still trying", self._endpoint)
        stop.close()
        send(self._socket, Goodbye())
        self._socket.close(linger=_LINGER_MS)

    def _handle(self, parts: list[memoryview], ready: Callable[[], object]) -> bool:
        """Carry out one message, and return whether it was answered."""
        try:
            message, payload = unpack(parts, ToWorker)
        except Malformed as error:
            self._malformed.report(f"Dropped a malformed message from {self._endpoint}: {error}")
            return False
        if isinstance(message, Refusal):
            raise KeepsightError(f"{self._endpoint} refused this worker: {message.reason}")
        if isinstance(message, Load):
            self._detector = Detector(Compiled.from_bytes(bytes(payload)), **vars(message.search))
            self._hello = self._hello.model_copy(update={"model": message.model})
            ready()
            return send(self._socket, self._hello)
        return isinstance(message, Job) and send(self._socket, self._answer(message, payload))

    def _answer(self, job: Job, payload: Payload) -> Answer:
        began = time.perf_counter()
        try:
            if self._detector is None or job.model != self._hello.model:
                raise ValueError("the job is for a model that this worker does not hold")
            found = carry_out(job.plan, self._detector, _pieces(job, payload), (job.width, job.height), job.parts)
            hypotheses = found[:MOST_HYPOTHESES]
            return Answer(job=job.job, hypotheses=hypotheses, seconds=time.perf_counter() - began)
        except (KeepsightError, ValueError, MemoryError) as error:
            return Answer(job=job.job, error=(str(error) or type(error).__name__)[:_LONGEST_ERROR])


def _pieces(job: Job, payload: Payload) -> list[np.ndarray]:
    pieces = np.split(np.frombuffer(payload, np.uint8), np.cumsum(job.lengths[:-1], dtype=int))
    if job.encoding == "jpeg":
        return [decode_photo(piece.tobytes(), "the frame") for piece in pieces]
    sizes = [(job.width, job.height)] if job.plan.whole else [tile.box[2:] for tile in job.plan.tiles]
    return [piece.reshape(height, width, 3) for piece, (width, height) in zip(pieces, sizes, strict=True)]


def run_worker(context: Context) -> None:
    """The entry point of a worker that the pipeline starts itself."""
    Worker(context.plan.endpoints.jobs, token=context.plan.token).serve(context.stopping, context.ready, context.alive)
