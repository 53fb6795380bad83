"""Watching a folder to which a camera uploads stills: each new one is read once, when it is whole."""

import hashlib
import itertools
import math
import statistics
import threading
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import KeepsightError

from ..logs import log
from ..media.listing import is_photo, walk_photos
from ..media.stills import RATE, name_rank, time_by_exif, time_by_path
from ..monitoring.planning.plan import STILLS_SECONDS
from ..records import Record
from ..settings import PipelineSettings
from ..store.ledger import Ledger, key_of
from ..wire.link import Bookmark, Notice
from .inbox import CapturedFrame, Inbox

_SHORTEST_PAUSE = 0.5  # seconds between two looks at the folder; a file that has not changed over one may be whole
_PAUSE_PER_WORK = 30  # so that a large folder costs a small share of a core
_REMEMBERED_STEPS = 20
_LONG_STEP = 0.8  # the quantile of those that is the pace: it passes over an outage, but not the pauses between bursts
_OVERDUE = 4.0  # times the pace
_PATIENCE_WITHOUT_PACE = 3600.0  # seconds
_REMEMBERED_CONTENTS = 1000
_MOST_REMOVED = 100_000  # files that are remembered after they have gone


class _File(NamedTuple):
    path: str
    written: float


class Pace:
    """How often stills come, going by their own times."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_REMEMBERED_STEPS + 1)

    def add(self, taken: float) -> None:
        if taken not in self._times:
            self._times.append(taken)

    def is_slow(self) -> bool:
        """Tell whether the next still is far off, as it may be while nothing is known."""
        return statistics.median_high(self._steps() or [math.inf]) > STILLS_SECONDS

    def patience(self) -> float:
        """Return the seconds without a still after which they have stopped coming."""
        steps = self._steps()
        return _OVERDUE * steps[round(_LONG_STEP * (len(steps) - 1))] if steps else _PATIENCE_WITHOUT_PACE

    def _steps(self) -> list[float]:
        return sorted(later - earlier for earlier, later in itertools.pairwise(sorted(self._times)))


class Watcher:
    """It looks again and again, since a network share tells nobody of changes."""

    def __init__(self, name: str, settings: PipelineSettings, inbox: Inbox, store: Path) -> None:
        source = settings.sources[name]
        assert source.path
        if source.path.is_file() and not is_photo(source.path):
            raise KeepsightError(f"--watch is for folders of stills, and {source.path} is none; replay it without")
        self._name, self._path, self._timeout, self._inbox = name, source.path, source.timeout, inbox
        self._ledger = Ledger(store, name)
        self._stopped = threading.Event()
        self._pace = Pace()
        self._pause = _SHORTEST_PAUSE
        self._known: set[str] | None = None  # the keys of the files that are not new
        self._listed: dict[str, _File] = {}
        self._refused: set[str] = set()
        self._before_start: set[str] = set()  # new files that say nothing of whether the camera still sends
        self._contents: deque[tuple[bytes, Path, int]] = deque(maxlen=_REMEMBERED_CONTENTS)
        self._arrived = time.monotonic()
        self._overdue = False
        self._online: bool | None = None
        self._frame, self._clock, self._taken = 0, 0.0, math.inf

    def describe(self) -> Record:
        return {}

    def stop(self) -> None:
        self._stopped.set()

    def read(self, bookmark: Bookmark) -> None:
        self._frame, self._clock, self._taken = bookmark.frame, bookmark.clock, bookmark.position or math.inf
        while not self._stopped.is_set():
            self.look()
            self._stopped.wait(self._pause)

    def look(self) -> None:
        """Pass on the new stills that have not changed since the last look, and tell whether more are overdue."""
        looked, began = time.monotonic(), time.thread_time()
        try:
            listed = {key_of(path, facts): _File(path, facts.st_mtime) for path, facts in walk_photos(self._path)}
        except OSError as error:
            return self._announce(f"cannot list {self._path}: {error.strerror}")
        self._pause = max(_SHORTEST_PAUSE, _PAUSE_PER_WORK * (time.thread_time() - began))
        if self._known is None:
            self._known = self._begin(listed)
        if listed and len(self._known) > len(listed) + _MOST_REMOVED:
            self._known &= listed.keys()
        settled, self._listed = (listed.keys() - self._known) & self._listed.keys(), listed
        for key in sorted(settled, key=lambda key: _order(listed[key])):
            if not self._stopped.is_set() and self._take(key, listed[key]):
                self._known.add(key)
        silence = looked - self._arrived
        was_overdue, self._overdue = self._overdue, silence > max(self._pace.patience(), self._timeout)
        if not self._overdue:
            self._announce(None)
        elif was_overdue:  # a still that has just come needs a second look
            self._announce(f"no new picture for {_spoken(silence)}")

    def _begin(self, listed: dict[str, _File]) -> set[str]:
        """What a folder holds when it is first watched is its past. Only the newest of that is read."""
        keys = sorted(listed, key=lambda key: _order(listed[key]))
        keys = [key for key in keys if time_by_path(Path(listed[key].path))] or keys
        known = self._ledger.load()
        if known is None:
            known = listed.keys() - keys[-1:]
        elif listed:  # an empty folder may be a share that is not mounted yet
            known &= listed.keys()
        self._ledger.replace(known)
        for key in [key for key in keys if key in known][-_REMEMBERED_STEPS:]:
            self._pace.add(_time_of(listed[key]))
        if listed:
            self._arrived -= max(time.time() - max(file.written for file in listed.values()), 0)
        self._before_start = set(listed) - known
        return known

    def _take(self, key: str, file: _File) -> bool:
        """Return False if it is to be tried again. A file that goes on growing comes again under another key."""
        from keepsight.engine.pictures.photos import decode_photo  # Pillow would slow the start of every other source

        try:
            content = Path(file.path).read_bytes()
            image = decode_photo(content, file.path)
        except (OSError, KeepsightError) as error:
            if key not in self._refused:
                log.warning("%s: passing over a picture until it can be read: %s", self._name, error)
            self._refused.add(key)
            return isinstance(error, KeepsightError)
        if self._is_copy(Path(file.path), content):
            self._ledger.add(key)
            return True
        taken = _time_of(file)
        self._pace.add(taken)
        self._clock, self._taken = self._clock + max(taken - self._taken, 1 / RATE), taken
        self._announce(None)
        done = partial(self._ledger.add, key)
        self._inbox.put(
            CapturedFrame(self._frame, taken, self._clock, image, taken, alone=self._pace.is_slow(), when_done=done)
        )
        self._frame += 1
        if key not in self._before_start:
            self._arrived = time.monotonic()
        return True

    def _is_copy(self, path: Path, content: bytes) -> bool:
        digest, rank = hashlib.blake2b(content).digest(), name_rank(path, time_by_path(path) is not None)
        twins = [one for one in self._contents if one[0] == digest]
        self._contents.append((digest, path, rank))
        # After a copy that came first, only the one still that it was made from is passed over.
        is_original = bool(twins) and all(their_rank < rank for _, _, their_rank in twins)
        return is_original or any(their_path == path or their_rank > rank for _, their_path, their_rank in twins)

    def _announce(self, trouble: str | None) -> None:
        if self._online != (trouble is None):
            self._online = trouble is None
            self._inbox.announce(Notice(source=self._name, type="offline" if trouble else "online", reason=trouble))


def _order(file: _File) -> tuple[bool, float, str]:
    """Stills with dated paths come first, so that it is their copies which are passed over."""
    named = time_by_path(Path(file.path))
    return named is None, named or file.written, file.path


def _time_of(file: _File) -> float:
    return time_by_path(Path(file.path)) or time_by_exif(Path(file.path)) or file.written


def _spoken(seconds: float) -> str:
    units = (86_400, "days"), (3600, "h"), (60, "min")
    length, unit = next((unit for unit in units if seconds >= 2 * unit[0]), (1, "s"))
    return f"{seconds / length:.0f} {unit}"
