"""Which worker holds which frame, and what becomes of a frame whose worker fails."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from keepsight.engine._detection import Box

from .._wire.jobs import Answer, Hello
from .inbox import Shot

MOST_STRIKES = 3

_LEAST_PATIENCE = 5.0  # seconds before a silent worker counts as frozen
_MOST_PATIENCE = 120.0
_PATIENCE_PER_SEARCH = 10  # times the slowest search so far
_LEAST_LIVE_PATIENCE = 1.0  # seconds for which one live frame may hold up those after it
_LIVE_PATIENCE_PER_SEARCH = 3
_JOB_BITS = 48  # numbers start at random, so that an answer to an earlier capture process matches no job


@dataclass(eq=False)
class Task:
    """One frame on its way through a worker."""

    source: str
    turn: int
    shot: Shot
    live: bool
    regions: list[Box] | None = None
    strikes: int = 0
    """How many workers have died or frozen while searching it."""
    abandoned: bool = False
    """Its turn has been given up, and a late answer is of no use."""


@dataclass(eq=False)
class Hand:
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
        self.hands: dict[bytes, Hand] = {}
        self.waiting: deque[Task] = deque()
        self.model = ""
        self._depth = depth
        self._next_job = secrets.randbits(_JOB_BITS)
        self._patience = _LEAST_PATIENCE
        self._slowest = 0.0

    def greet(self, identity: bytes, hello: Hello) -> Hand:
        hand = self.hands.setdefault(identity, Hand(identity, hello))
        hand.hello = hello
        return hand

    def ready_hands(self) -> list[Hand]:
        """Return the workers that hold the current model, and have no other on its way."""
        return [
            hand for hand in self.hands.values() if hand.hello.model == self.model and hand.offered in ("", self.model)
        ]

    def free_hand(self) -> Hand | None:
        """Return the worker that should get the next frame. A suspect frame is alone, so that blame is certain."""
        depth = 1 if self.waiting and self.waiting[0].strikes else self._depth
        free = [
            hand
            for hand in self.ready_hands()
            if len(hand.tasks) < depth and not any(task.strikes for task in hand.tasks.values())
        ]
        return min(free, key=lambda hand: (len(hand.tasks), hand.busy_since), default=None)

    def assign(self, task: Task, hand: Hand, now: float) -> int:
        """Return the number of the job."""
        if not hand.tasks:
            hand.busy_since = now
        self._next_job += 1
        hand.tasks[self._next_job] = task
        return self._next_job

    def answered(self, identity: bytes, answer: Answer, now: float) -> Task | None:
        """Return the task that an answer settles, or None if it is late, repeated or nobody's."""
        hand = self.hands.get(identity)
        if hand is None or (task := hand.tasks.pop(answer.job, None)) is None:
            return None
        self._slowest = max(self._slowest, min(answer.seconds, now - hand.busy_since))
        hand.busy_since = now
        hand.frames += 1
        hand.busy_seconds += answer.seconds
        return None if task.abandoned else task

    def lose(self, hand: Hand, blame: bool) -> list[Task]:
        """Forget a worker. Its frames from files wait for another; return those that are given up."""
        del self.hands[hand.identity]
        tasks = list(hand.tasks.values())
        if blame and tasks:
            tasks[0].strikes += 1
        given_up = [task for task in tasks if task.live or task.strikes >= MOST_STRIKES]
        self.waiting.extendleft(reversed([task for task in tasks if task not in given_up]))
        return [task for task in given_up if not task.abandoned]

    def frozen(self, now: float) -> list[Hand]:
        """Return the workers that are overdue. They may only be slow, so the next ones get twice as long."""
        patience = max(self._patience, _PATIENCE_PER_SEARCH * self._slowest)
        overdue = [hand for hand in self.hands.values() if hand.tasks and now - hand.busy_since > patience]
        if overdue:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)
        return overdue

    def late(self, now: float) -> list[Task]:
        """Give up the live frames that hold up their source's later ones for too long, and return them."""
        patience = max(_LEAST_LIVE_PATIENCE, _LIVE_PATIENCE_PER_SEARCH * self._slowest)
        overdue = [hand for hand in self.hands.values() if now - hand.busy_since > patience]
        tasks = [task for hand in overdue for task in hand.tasks.values() if task.live and not task.abandoned]
        for task in tasks:
            task.abandoned = True
        return tasks
