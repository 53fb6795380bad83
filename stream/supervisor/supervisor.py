"""Keeps a pipeline's processes running until it has finished, and leaves none behind."""

import math
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Literal

import zmq

from keepsight.engine import KeepsightError

from ..logs import log
from ..records import Record
from ..service import Moment, Plan, Service
from ..wire.codec import receive, send, unpack_record
from ..wire.requests import Supervise
from ..wire.sockets import connect, open_socket
from .child import Child

_TICK_SECONDS = 0.05
_LIVE_TICK_SECONDS = 0.5  # while live sources run; waking more often would cost as much as a quiet camera
_REPORT_SECONDS = 0.25
_STOPPING_SECONDS = 15.0  # for results to end the tracks, and again for a bridge to load
_SERVICE_GRACE_SECONDS = 5.0
_FLUSH_SECONDS = 45.0  # capture may have clips to encode
_SERVICE_NICENESS = 5  # whatever a viewer or a bridge does, detection comes first
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Supervisor:
    def __init__(self, plan: Plan, workers: Sequence[Service], services: Sequence[Service]) -> None:
        def child(name: str, service: Service, niceness: int = 0) -> Child:
            return Child(service, plan, plan.folder / f"{name}.liveness", niceness)

        self._plan = plan
        self._workers = [child(f"worker-{index}", worker) for index, worker in enumerate(workers)]
        self._capture = child("capture", Service("capture", "keepsight.stream.capture.process:run_capture"))
        self._results = child("results", Service("results", "keepsight.stream.results.process:run_results"))
        self._services = [child(f"service-{index}", one, _SERVICE_NICENESS) for index, one in enumerate(services)]
        self._children = [*self._workers, self._capture, self._results, *self._services]
        self._status: Record = {}
        self._signals = 0
        self._first_frame: float | None = None
        self._deadline = math.inf
        self._reported: tuple[float, Supervise | None] = (0.0, None)
        self._socket = open_socket(zmq.DEALER)
        self._socket.immediate = True
        connect(self._socket, plan.endpoints.requests)

    def run(self, provide_model: Callable[[], object], observe: Callable[[Record], object]) -> Record:
        """Run to the end, show `observe` the status several times a second, and return the last one."""
        with self._socket, self._counting_signals():
            try:
                for child in self._workers:  # they take longest to load, and need nothing until they have
                    child.start()
                provide_model()
                for child in self._capture, self._results, *self._services:
                    child.start()
                self._supervise(observe)
                self._wind_down()
            finally:
                for child in self._children:
                    child.join()
        return self._status

    def _supervise(self, observe: Callable[[Record], object]) -> None:
        give_up = None
        while self._status.get("state") != "stopped":
            if self._signals and not self._status:
                return  # nothing has begun, so there is nothing to flush
            if self._wanted_state() == "stop":
                give_up = give_up or time.monotonic() + _STOPPING_SECONDS
                if time.monotonic() > give_up:
                    raise KeepsightError("the pipeline did not stop in time; its last records may be missing")
            for child in self._children:
                if cause := child.check():
                    self._note_death(child, cause)
            self._report()
            time.sleep(self._tick())
            if self._read_status():
                self._keep_time()
                observe(self._status)

    def _tick(self) -> float:
        sources = self._status.get("sources", [])
        steady = self._status.get("healthy") and self._status["first_frame"] and all(one["live"] for one in sources)
        if not steady or self._wanted_state() != "run":
            return _TICK_SECONDS
        return min(_LIVE_TICK_SECONDS, max(self._deadline - time.monotonic(), 0))

    def _keep_time(self) -> None:
        """`seconds` count from the first frame, or while no source can give one, from when that became clear."""
        seconds, sources = self._plan.settings.seconds, self._status["sources"]
        if seconds is None or self._first_frame is not None:
            return
        self._first_frame = self._status["first_frame"]
        if self._first_frame is not None:
            self._deadline = time.monotonic() + seconds - (time.time() - self._first_frame)
        elif self._status["state"] == "running" and all(source["state"] == "offline" for source in sources):
            self._deadline = min(self._deadline, time.monotonic() + seconds)

    def _note_death(self, child: Child, cause: str) -> None:
        finished = {source["name"] for source in self._status.get("sources", []) if source["state"] == "finished"}
        settings = self._plan.settings
        replays = [name for name in settings.sources if not settings.is_live(name) and name not in finished]
        if replays and child in (self._capture, self._results):
            raise KeepsightError(
                f"the {child.service.role} process {cause}, so the replay of {replays[0]} is incomplete; run it again"
            )
        log.warning("The %s process %s; starting it again", child.service.role, cause)

    def _awaited(self, moment: Moment) -> list[Child]:
        return [child for child in self._services if child.service.awaited_at == moment]

    def _wanted_state(self) -> Literal["wait", "run", "stop"]:
        if self._signals or time.monotonic() >= self._deadline:
            return "stop"
        return "run" if all(child.has_been_ready for child in self._awaited("start")) else "wait"

    def _report(self) -> None:
        processes: list[Record] = [
            {"role": child.service.role, "pid": child.pid, "restarts": child.restarts}
            for child in self._children
            if child.pid
        ]
        report = Supervise(processes=processes, wanted_state=self._wanted_state())
        sent_at, sent = self._reported
        due = report != sent or time.monotonic() - sent_at >= _REPORT_SECONDS
        if due and send(self._socket, report, route=[b""]):
            self._reported = time.monotonic(), report

    def _read_status(self) -> bool:
        replies = list(iter(partial(receive, self._socket), None))
        if replies:
            self._status = unpack_record(replies[-1][1])
        return bool(replies)

    def _wind_down(self) -> None:
        """Services go first, since they may still want events and pixels."""
        if not self._status:
            return
        self._await_loading()
        stages = (
            ([*self._services, *self._workers], _SERVICE_GRACE_SECONDS),
            ([self._capture, self._results], _FLUSH_SECONDS),
        )
        for child in self._children:
            if not child.has_been_ready and child in self._workers:
                child.join()  # it is still loading, and holds nothing
        for children, seconds in stages:
            for child in children:
                child.request_stop()
            deadline = time.monotonic() + seconds
            for child in children:
                child.join(deadline)

    def _await_loading(self) -> None:
        """A bridge that has only just started has events to deliver, and must not spend its grace on loading."""
        deadline = time.monotonic() + _STOPPING_SECONDS
        for child in self._awaited("stop"):
            child.check()
            while not child.is_ready and time.monotonic() < deadline:
                time.sleep(_TICK_SECONDS)
                child.check()
            if not child.is_ready:
                log.warning("The %s process was not ready in time for the last events", child.service.role)

    @contextmanager
    def _counting_signals(self) -> Iterator[None]:
        def count(*_: object) -> None:
            self._signals += 1

        # A hang-up that `nohup` has switched off stays off.
        numbers = [one for one in _STOP_SIGNALS if one.name != "SIGHUP" or signal.getsignal(one) != signal.SIG_IGN]
        before = {number: signal.signal(number, count) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
