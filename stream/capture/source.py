"""One source inside capture: its reader, its numbered messages and its recent pixels."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from keepsight.engine.options import SearchOptions

from ..logs import log
from ..monitoring.planning.plan import SearchPlan
from ..monitoring.planning.planner import Planner
from ..records import Record
from ..settings import PipelineSettings
from ..wire.jobs import Answer
from ..wire.link import Bookmark, Done, FrameCounts, Lost, Notice, Searched, SourceMessage
from .camera import Camera
from .dispatch import Task
from .inbox import Inbox
from .pixels import History
from .player import Player
from .recorder import ClipBuffer, Recorder
from .watcher import Watcher


class CapturedSource:
    """`to_results` passes a message on to results."""

    def __init__(
        self,
        name: str,
        settings: PipelineSettings,
        search: SearchOptions,
        store: Path,
        recorder: Recorder,
        wake: Callable[[], object],
        to_results: Callable[[SourceMessage], object],
    ) -> None:
        live = settings.drops_frames(name)
        self.name = name
        self.started = False
        self.clip_buffer = (
            ClipBuffer(settings.storage, recorder.clip) if settings.data and settings.storage.clips else None
        )
        self.inbox = Inbox(live, wake, self.clip_buffer.observe if self.clip_buffer else None)
        self.reader = (
            Watcher(name, settings, self.inbox, store)
            if settings.is_watched(name)
            else (Camera if settings.sources[name].url else Player)(name, settings, self.inbox)
        )
        self.history = History(len(settings.sources), live)
        self.open_serials: set[int] = set()
        self._to_results = to_results
        self._planner = Planner(search, thorough=not live or settings.full_search)
        self.inbox.is_in_demand = lambda: self._planner.is_busy() or self.history.is_watched()
        self._next_serial = 0
        self._done = -1
        self._has_tracks = False
        self._earlier = FrameCounts()  # of the capture processes before this one
        self._searched = self._lost = 0
        self._still: Task | None = None  # of a watched folder, until results has dealt with it
        self._to_repeat: dict[type, SourceMessage] = {}  # its last notice, and that still's answer
        self._silence: Notice | None = None  # why no frames are coming, if none are

    def start(self, bookmark: Bookmark) -> None:
        self.started = True
        self._earlier = bookmark.counts
        self._planner.follow((), bookmark.zones)
        threading.Thread(target=self._read, args=(bookmark,), daemon=True).start()

    def stop(self) -> None:
        self.reader.stop()
        self.inbox.close()

    def advance(self, worker_free: bool, window: int) -> Task | None:
        """Pass on whatever needs no worker, and return the next frame that does, if one is free.

        A file runs at most `window` messages ahead of results, which is what makes it wait. Frames that are
        caught up on come faster than in life, so each waits until the planner knows what the one before showed.
        A watched folder's stills go one at a time, so that one which a crash of results loses can be sent again.
        """
        while True:
            ahead = self._next_serial - self._done
            has_room = not self._still if isinstance(self.reader, Watcher) else self.inbox.live or ahead <= window
            if not (item := self.inbox.take(worker_free and has_room, ahead <= 1)):
                return None
            serial = self._next_serial
            self._next_serial += 1
            if isinstance(item, Notice):
                notice = item.model_copy(update={"serial": serial})
                self._silence = notice if notice.type in ("offline", "finished") else None
                self.search_in_full()
                self._send(notice)
                continue
            if item.alone:
                self.search_in_full()
            plan = SearchPlan() if item.again else self._planner.plan(item.glance, item.clock)
            task = Task(self.name, serial, item, self.inbox.live, plan)
            self._still = task if item.when_done else None
            self.open_serials.add(serial)
            self.history.add(serial, item.frame, item.image, self._done, self._has_tracks)
            if plan.whole or plan.tiles:
                return task
            self.settle(task, Answer(job=0))

    def settle(self, task: Task, answer: Answer | None) -> None:
        self.open_serials.remove(task.serial)
        if self.inbox.live and (answer is None or answer.error):
            self.search_in_full()
        if answer is None:
            self._lost += not task.captured.again
            self._send(Lost(source=self.name, serial=task.serial))
            return
        captured = task.captured
        self._searched += not captured.again
        searched = Searched(
            source=self.name,
            serial=task.serial,
            frame=captured.frame,
            time=captured.time,
            clock=captured.clock,
            position=captured.position,
            again=captured.again,
            after_rest=captured.after_rest,
            alone=captured.alone,
            width=captured.image.shape[1],
            height=captured.image.shape[0],
            thumbnail=captured.glance.thumbnail.tobytes(),
            plan=task.plan,
            hypotheses=answer.hypotheses,
            error=answer.error,
        )
        self._send(searched)

    def note_done(self, done: Done) -> None:
        self._done, self._has_tracks = done.serial, bool(done.targets)
        self._planner.follow(done.targets, done.zones)
        if self._still and self._still.serial == done.serial and (when_done := self._still.captured.when_done):
            self._still = None
            self._to_repeat.pop(Searched, None)
            when_done()
        if self.clip_buffer and self._silence and done.serial >= self._silence.serial:
            self.clip_buffer.flush()

    def search_in_full(self) -> None:
        self._planner.forget()

    def resend_state(self) -> None:
        """Tell a restarted results process what it may have missed."""
        self.search_in_full()
        if self._to_repeat:
            for message in sorted(self._to_repeat.values(), key=lambda message: message.serial):
                self._send(message)
        elif self._silence:
            self._send(self._silence)

    def is_resting(self) -> bool:
        return not self.open_serials and isinstance(self.reader, Camera) and self.reader.is_resting()

    def describe(self) -> Record:
        return self.reader.describe()

    def counts(self) -> FrameCounts:
        earlier, own = self._earlier, self.inbox.counts()
        return FrameCounts(
            read=earlier.read + own.read,
            searched=earlier.searched + self._searched,
            dropped=earlier.dropped + own.dropped + self._lost,
            skipped=earlier.skipped + own.skipped,
        )

    def _send(self, message: SourceMessage) -> None:
        message = message.model_copy(update={"settled": self._settled(), "counts": self.counts()})
        if isinstance(self.reader, Watcher):
            self._to_repeat[type(message)] = message
        self._to_results(message)

    def _settled(self) -> int:
        return min(self.open_serials, default=self._next_serial)

    def _read(self, bookmark: Bookmark) -> None:
        try:
            self.reader.read(bookmark)
        except Exception:
            log.exception("Reading %s failed", self.name)
            os._exit(1)  # a source without a reader would be silent for ever; the supervisor knows what to do
