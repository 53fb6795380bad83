"""One source inside capture: its reader, its numbered turns and its recent pixels."""

import os
import threading
from collections.abc import Callable

from keepsight.engine._detection import Box

from .._logs import log
from .._settings import PipelineSettings
from .._wire.codec import Record
from .._wire.jobs import Answer
from .._wire.link import Bookmark, Done, Lost, Notice, Searched, Turn
from .camera import Camera
from .changes import Changes, glimpse
from .dispatch import Task
from .inbox import Inbox, Shot
from .pixels import History
from .player import Player
from .recorder import Recorder, Reel


class Lane:
    """`tell` passes a turn on to results."""

    def __init__(
        self,
        name: str,
        settings: PipelineSettings,
        recorder: Recorder,
        wake: Callable[[], object],
        tell: Callable[[Turn], object],
    ) -> None:
        live = settings.is_live(name)
        self.name = name
        self.started = False
        self.reel = Reel(settings.storage, recorder.clip) if settings.data and settings.storage.clips else None
        self.inbox = Inbox(live, wake, self.reel.observe if self.reel else None)
        self.reader = (Camera if settings.sources[name].url else Player)(name, settings, self.inbox)
        self.history = History(len(settings.sources), live)
        self.open_turns: set[int] = set()
        self._tell = tell
        self._changes = Changes() if live and not settings.full_search else None
        self._doubts: list[Box] = []
        self._next_turn = 0
        self._done = -1
        self._lost = 0
        self._silence: Notice | None = None  # why no frames are coming, if none are

    def start(self, bookmark: Bookmark) -> None:
        self.started = True
        self._lost = bookmark.dropped
        threading.Thread(target=self._read, args=(bookmark,), daemon=True).start()

    def stop(self) -> None:
        self.reader.stop()
        self.inbox.close()

    def advance(self, worker_free: bool, window: int) -> Task | None:
        """Pass on whatever needs no worker, and return the next frame that does, if one is free.

        A file runs at most `window` turns ahead of results, which is what makes it wait.
        """
        while item := self.inbox.take(worker_free and (self.inbox.live or self._next_turn - self._done <= window)):
            turn = self._next_turn
            self._next_turn += 1
            if isinstance(item, Notice):
                notice = item.model_copy(update={"turn": turn, "settled": self._settled()})
                self._silence = notice if notice.type in ("offline", "finished") else None
                self.search_in_full()
                self._tell(notice)
                continue
            task = Task(self.name, turn, item, self.inbox.live, self._regions(item))
            self.open_turns.add(turn)
            self.history.add(turn, item.frame, item.image, self._done)
            if task.regions != []:
                return task
            self.settle(task, Answer(job=0))
        return None

    def settle(self, task: Task, answer: Answer | None) -> None:
        self.open_turns.remove(task.turn)
        if answer is None or answer.error:
            self.search_in_full()
        if answer is None:
            self._lost += 1
            self._tell(Lost(source=self.name, turn=task.turn, settled=self._settled()))
            return
        shot = task.shot
        grey, colour = glimpse(shot.small)
        searched = Searched(
            source=self.name,
            turn=task.turn,
            settled=self._settled(),
            frame=shot.frame,
            time=shot.time,
            clock=shot.clock,
            position=shot.position,
            again=shot.again,
            width=shot.image.shape[1],
            height=shot.image.shape[0],
            glimpse=grey,
            colour=colour,
            regions=task.regions,
            hypotheses=answer.hypotheses,
            error=answer.error,
        )
        self._tell(searched)

    def note_done(self, done: Done) -> None:
        self._done, self._doubts = done.turn, done.doubts
        if self.reel and self._silence and done.turn >= self._silence.turn:
            self.reel.flush()

    def search_in_full(self) -> None:
        if self._changes:
            self._changes.forget()

    def remind(self) -> None:
        """Tell a restarted results process what it may have missed."""
        self.search_in_full()
        if self._silence:
            self._tell(self._silence.model_copy(update={"settled": self._settled()}))

    def describe(self) -> Record:
        return self.reader.describe() | {"dropped": self.inbox.dropped + self._lost}

    def _regions(self, shot: Shot) -> list[Box] | None:
        if self._changes is None or shot.again:
            return None
        return self._changes.regions(shot.small, (shot.image.shape[1], shot.image.shape[0]), shot.clock, self._doubts)

    def _settled(self) -> int:
        return min(self.open_turns, default=self._next_turn)

    def _read(self, bookmark: Bookmark) -> None:
        try:
            self.reader.read(bookmark)
        except Exception:
            log.exception("Reading %s failed", self.name)
            os._exit(1)  # a source without a reader would be silent for ever; the supervisor knows what to do
