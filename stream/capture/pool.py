"""Capture's side of the socket that workers connect to."""

import hashlib
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version

import cv2
import numpy as np
import zmq

from keepsight.engine.options import SearchOptions

from ..logs import Trouble, log
from ..monitoring.planning.searching import pieces_of
from ..packed_model import PackedModel
from ..records import WIRE_VERSION, Message, Record
from ..service import Plan
from ..wire.codec import Malformed, Payload, pack, receive, send, unpack
from ..wire.jobs import Answer, FromWorker, Hello, Job, Load, Ping, Refusal
from ..wire.sockets import Authenticator, bind, notice_dead_peers, open_socket
from .dispatch import MOST_FAILURES, Dispatcher, Task, WorkerHandle

_MOST_AT_ONCE = 100  # messages, so that a flood of them starves nothing else
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


class WorkerPool:
    """Gives workers the model and frames. `settle` gets each task once, with its answer or None if it is lost."""

    def __init__(self, plan: Plan, search: SearchOptions, settle: Callable[[Task, Answer | None], object]) -> None:
        settings = plan.settings
        self.dispatcher = Dispatcher(depth=1 if any(map(settings.is_live, settings.sources)) else 2)
        self.wants_parts = False
        self._plan = plan
        self._search = search
        self._settle = settle
        self._release = version("keepsight")
        self._compiled = b""
        self._lost = 0
        self._malformed, self._refused = Trouble(), Trouble()
        self.socket = open_socket(zmq.ROUTER)
        self.socket.router_mandatory = True
        bind(self.socket, plan.endpoints.jobs)
        self._authenticator = Authenticator(plan.worker_keys)
        if settings.listen:
            notice_dead_peers(self.socket, peers_keep_up=True)
            log.info("Workers can join at %s", bind(self._authenticator.guard(self.socket), settings.listen))

    def load_model(self) -> bool:
        """Take up the model in the private folder, and return whether it is another."""
        packed = PackedModel.load(self._plan.model_file)
        digest = hashlib.sha256(packed.digest.encode() + pack(vars(self._search))).hexdigest()
        changed = digest != self.dispatcher.model
        self.dispatcher.model, self._compiled = digest, packed.compiled
        for worker in self.dispatcher.workers.values():
            self._offer_model(worker)
        return changed

    def listen(self) -> None:
        for _, parts in zip(range(_MOST_AT_ONCE), iter(partial(receive, self.socket), None), strict=False):
            identity = bytes(parts[0])
            try:
                message, _payload = unpack(parts[1:], FromWorker)
            except Malformed as error:
                self._malformed.report(f"Dropped a malformed message from a worker: {error}")
                continue
            if isinstance(message, Hello):
                self._register(identity, message)
            elif isinstance(message, Answer):
                if task := self.dispatcher.answered(identity, message, time.monotonic()):
                    self._settle(task, message)
            elif worker := self.dispatcher.workers.get(identity):
                self._lose(worker, blame=False)

    def resend(self) -> WorkerHandle | None:
        """Hand out the frames that lost their workers. Return a worker that is free for a new frame."""
        while (worker := self.dispatcher.free_worker()) and self.dispatcher.waiting:
            self.give(self.dispatcher.waiting.popleft(), worker)
        return worker

    def give(self, task: Task, worker: WorkerHandle) -> None:
        pieces, quality = pieces_of(task.captured.image, task.plan), self._plan.settings.jpeg
        compressed = quality is not None and not self._is_own(worker)
        if quality is not None and compressed:
            pieces = [cv2.imencode(".jpg", piece, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for piece in pieces]
        payload = pieces[0].ravel() if len(pieces) == 1 else np.concatenate(pieces, axis=None)
        job = Job(
            job=self.dispatcher.assign(task, worker, time.monotonic()),
            model=self.dispatcher.model,
            width=task.captured.image.shape[1],
            height=task.captured.image.shape[0],
            encoding="jpeg" if compressed else "bgr",
            plan=task.plan,
            lengths=[piece.size for piece in pieces],
            parts=self.wants_parts,
        )
        if not self._send(worker, job, payload.data):
            self._lose(worker, blame=len(worker.tasks) > 1)  # it died on an earlier frame, if it held one

    def check(self) -> None:
        """Find the workers that have died or frozen."""
        for worker in list(self.dispatcher.workers.values()):
            if not self._send(worker, Ping()):
                self._lose(worker, blame=True)
        for task in self.dispatcher.late(time.monotonic()):
            self._settle(task, None)
        for worker in self.dispatcher.frozen(time.monotonic()):
            log.warning("Worker %d on %r does not answer; going on without it", worker.hello.pid, worker.hello.host)
            if self._is_own(worker):
                with suppress(OSError):
                    os.kill(worker.hello.pid, _KILL)
            self._lose(worker, blame=True)

    def describe(self) -> list[Record]:
        return [
            {
                "pid": worker.hello.pid,
                "host": worker.hello.host,
                "frames": worker.frames,
                "busy_seconds": worker.busy_seconds,
            }
            for worker in self.dispatcher.workers.values()
            if worker.hello.model
        ]

    def counters(self) -> dict[str, int]:
        return {
            "malformed_messages": self._malformed.count,
            "refused_peers": self._refused.count + self._authenticator.refusals.count,
            "lost_workers": self._lost,
        }

    def _register(self, identity: bytes, hello: Hello) -> None:
        if (hello.wire, hello.release) != (WIRE_VERSION, self._release):
            reason = (
                f"it runs Keepsight {hello.release[:40]!r} (wire format {hello.wire}) and the pipeline runs "
                f"{self._release!r} (wire format {WIRE_VERSION}); install the same release on both"
            )
            self._refused.report(f"Refused a worker on {hello.host!r}: {reason}")
            send(self.socket, Refusal(reason=reason), route=[identity])
            return
        joined = identity not in self.dispatcher.workers
        worker = self.dispatcher.register(identity, hello)
        if joined and not self._is_own(worker):
            log.info("Worker %d on %r joined", hello.pid, hello.host)
        self._offer_model(worker)

    def _offer_model(self, worker: WorkerHandle) -> None:
        model = self.dispatcher.model
        if (worker.offered or worker.hello.model) != model:
            worker.offered = model
            self._send(worker, Load(model=model, search=self._search), self._compiled)

    def _lose(self, worker: WorkerHandle, blame: bool) -> None:
        self._lost += blame
        if not self._is_own(worker):
            log.info("Worker %d on %r left", worker.hello.pid, worker.hello.host)
        for task in self.dispatcher.lose(worker, blame):
            failure = Answer(job=0, error=f"{MOST_FAILURES} workers died or froze while searching this frame")
            self._settle(task, None if task.live else failure)

    def _is_own(self, worker: WorkerHandle) -> bool:
        return worker.hello.token == self._plan.token

    def _send(self, worker: WorkerHandle, message: Message, payload: Payload = b"") -> bool:
        return send(self.socket, message, payload, route=[worker.identity])
