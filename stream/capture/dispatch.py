"""Which worker holds which frame, and what becomes of a frame whose worker fails."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from ..monitoring.planning.plan import SearchPlan
from ..wire.jobs import Answer, Hello
from .inbox import CapturedFrame

MOST_FAILURES = 3

_SHORTEST_TIMEOUT = 5.0  # seconds before a silent worker counts as frozen
_LONGEST_TIMEOUT = 120.0
_TIMEOUT_PER_SEARCH = 10  # times the slowest search so far
_SHORTEST_LIVE_TIMEOUT = 1.0  # seconds for which one live frame may hold up those after it
_LIVE_TIMEOUT_PER_SEARCH = 3
_JOB_BITS = 48  # numbers start at random, so that an answer to an earlier capture process matches no job


@dataclass(eq=False)
class Task:
    """One frame on its way through a worker."""

    source: str
    serial: int
    captured: CapturedFrame
    live: bool
    plan: SearchPlan = field(default_factory=SearchPlan)
    failures: int = 0
    """How many workers have died or frozen while searching it."""
    abandoned: bool = False
    """It has been given up, and a late answer is of no use."""


@dataclass(eq=False)
class WorkerHandle:
    """A connected worker."""

    identity: bytes
    hello: Hello
    offered: str = ""
    """The digest of the last model sent to it."""
    tasks: dict[int, Task] = field(default_factory=dict)
    busy_since: float = 0.0
    frames: int = 0
    busy_seconds: float = 0.0


class Dispatcher:
    """Every task that goes in comes out exactly once: answered, or from `lose` or `late` as given up."""

    def __init__(self, depth: int) -> None:
        """`depth` is how many frames a worker may hold. A second saves it from waiting, but makes that frame older."""
        self.workers: dict[bytes, WorkerHandle] = {}
        self.waiting: deque[Task] = deque()
        self.model = ""
        self._depth = depth
        self._next_job = secrets.randbits(_JOB_BITS)
        self._timeout = _SHORTEST_TIMEOUT
        self._slowest = 0.0

    def register(self, identity: bytes, hello: Hello) -> WorkerHandle:
        worker = self.workers.setdefault(identity, WorkerHandle(identity, hello))
        worker.hello = hello
        return worker

    def ready_workers(self) -> list[WorkerHandle]:
        """Return the workers that hold the current model, and have no other on its way."""
        return [
            worker
            for worker in self.workers.values()
            if worker.hello.model == self.model and worker.offered in ("", self.model)
        ]

    def free_worker(self) -> WorkerHandle | None:
        """Return the worker that should get the next frame. A suspect frame is alone, so that blame is certain."""
        depth = 1 if self.waiting and self.waiting[0].failures else self._depth
        free = [
            worker
            for worker in self.ready_workers()
            if len(worker.tasks) < depth and not any(task.failures for task in worker.tasks.values())
        ]
        return min(free, key=lambda worker: (len(worker.tasks), worker.busy_since), default=None)

    def assign(self, task: Task, worker: WorkerHandle, now: float) -> int:
        """Return the number of the job."""
        if not worker.tasks:
            worker.busy_since = now
        self._next_job += 1
        worker.tasks[self._next_job] = task
        return self._next_job

    def answered(self, identity: bytes, answer: Answer, now: float) -> Task | None:
        """Return the task that an answer settles, or None if it is late, repeated or nobody's."""
        worker = self.workers.get(identity)
        if worker is None or (task := worker.tasks.pop(answer.job, None)) is None:
            return None
        self._slowest = max(self._slowest, min(answer.seconds, now - worker.busy_since))
        worker.busy_since = now
        worker.frames += 1
        worker.busy_seconds += answer.seconds
        return None if task.abandoned else task

    def lose(self, worker: WorkerHandle, blame: bool) -> list[Task]:
        """Forget a worker. Its frames from files wait for another; return those that are given up."""
        del self.workers[worker.identity]
        tasks = list(worker.tasks.values())
        if blame and tasks:
            tasks[0].failures += 1
        given_up = [task for task in tasks if task.live or task.failures >= MOST_FAILURES]
        self.waiting.extendleft(reversed([task for task in tasks if task not in given_up]))
        return [task for task in given_up if not task.abandoned]

    def frozen(self, now: float) -> list[WorkerHandle]:
        """Return the workers that are overdue. They may only be slow, so the next ones get twice as long."""
        timeout = max(self._timeout, _TIMEOUT_PER_SEARCH * self._slowest)
        overdue = [worker for worker in self.workers.values() if worker.tasks and now - worker.busy_since > timeout]
        if overdue:
            self._timeout = min(2 * self._timeout, _LONGEST_TIMEOUT)
        return overdue

    def late(self, now: float) -> list[Task]:
        """Give up the live frames that hold up their source's later ones for too long, and return them."""
        timeout = max(_SHORTEST_LIVE_TIMEOUT, _LIVE_TIMEOUT_PER_SEARCH * self._slowest)
        overdue = [worker for worker in self.workers.values() if now - worker.busy_since > timeout]
        tasks = [task for worker in overdue for task in worker.tasks.values() if task.live and not task.abandoned]
        for task in tasks:
            task.abandoned = True
        return tasks
