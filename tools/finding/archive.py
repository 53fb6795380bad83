"""One search through many recordings: shares the pieces out, remembers them, and reports file by file."""

import hashlib
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.compiled import Compiled
from keepsight.engine.progress import Progress
from keepsight.stream.cores import usable_cores
from keepsight.stream.media.stills import list_stills

from .appearances import Appearance, Findings, best_apart, joined
from .journal import Journal
from .pieces import Piece, Recording, cut, cut_stills
from .rows import Rows
from .scanning import Question, carried_on, search_piece

_log = logging.getLogger(__name__)

Work = Callable[..., Findings]
Spread = Callable[[Work, list[Piece]], Generator[Findings, None, None]]
"""Does the work on each piece, somewhere, and yields the results as they come."""


def on_threads(count: int | None, work: Work, pieces: list[Piece]) -> Generator[Findings, None, None]:
    """Spread over this computer's cores. Threads do, since decoding and the kernels release the interpreter."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(count or usable_cores())
    try:
        for done in as_completed([pool.submit(work, piece, stop) for piece in pieces]):
            yield done.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


class ArchiveSearch:
    """Keeps its journal and thumbnails in `folder`. `unreadable` counts the files that could not be searched."""

    def __init__(self, model: Compiled, question: Question, folder: Path, as_json: bool) -> None:
        self._model = model
        self._question = question
        self._folder = folder
        self._as_json = as_json
        self._began = time.monotonic()
        self._candidates: list[tuple[Recording, Appearance]] = []
        self._files = self._stills = self._appearances = self.unreadable = 0
        self._seconds = self._longest_gap = 0.0
        self._resumed = False

    def run(self, files: Sequence[Path], spread: Spread, whole_files: bool, report: Progress) -> None:
        """Print the appearances in the order of the files, and then the candidates."""
        waiting = deque(self._plan(files, whole_files, report))
        self._folder.mkdir(parents=True, exist_ok=True)
        asked = ascii((self._model.digest, self._question, os.path.abspath(files[0])))
        asked += " carefully" if self._question.tutor else ""
        journal = Journal(self._folder / f"unfinished-{hashlib.sha256(asked.encode()).hexdigest()[:12]}.jsonl")
        finished = dict(journal.finished)
        sizes = {piece.key: recording.size * piece.share for recording in waiting for piece in recording.pieces}
        pieces = [piece for recording in waiting for piece in recording.pieces if piece.key not in finished]
        total, left = sum(sizes.values()), sum(sizes[piece.key] for piece in pieces)
        self._resumed = left < total
        if self._resumed:
            _log.info("resuming an interrupted search at %.0f%%", 100 * (1 - left / total))
        rows = Rows(self._folder, self._as_json)
        report("Searching", 1 - left / (total or 1))
        with closing(spread(partial(search_piece, self._model.to_bytes(), self._question), pieces)) as results:
            while waiting:
                if all(piece.key in finished for piece in waiting[0].pieces):
                    recording = waiting.popleft()
                    self._conclude(recording, [finished.pop(piece.key) for piece in recording.pieces], rows)
                    continue
                findings = next(results)
                finished[findings.key] = findings
                if findings.problem is None:
                    journal.add(findings)
                left -= sizes[findings.key]
                report("Searching", 1 - left / total)
        for recording, candidate in self._candidates:
            rows.write(recording, candidate, candidate=True)
        journal.remove()

    def summary(self) -> str:
        spent = time.monotonic() - self._began
        speed = "" if self._resumed else f" in {spent:.1f} s, {self._seconds / spent:.0f} times real time"
        unreadable = f"; {self.unreadable} unreadable, listed above" if self.unreadable else ""
        found = _counted(self._appearances, "appearance")
        if self._stills and not self._files:
            return f"{found} in {_counted(self._stills, 'still')}{unreadable}."
        stills = f" and {_counted(self._stills, 'still')}" if self._stills else ""
        return (
            f"{found} in {_counted(self._files, 'file')}{stills}{unreadable}. "
            f"Searched {timedelta(seconds=round(self._seconds))} of video{speed}. "
            f"An appearance briefer than {self._longest_gap:.1f} s may be missed; --step sets that."
        )

    def _plan(self, files: Sequence[Path], whole_files: bool, report: Progress) -> Iterable[Recording]:
        for done, path in enumerate(files):
            report("Opening the recordings", done / len(files))
            try:
                if not path.is_dir():
                    yield cut(path, whole_files)
                elif stills := list_stills(path, without=self._folder):
                    yield cut_stills(path, stills, whole_files)
                else:
                    raise KeepsightError(f"{path} holds no photos or videos; check the path")
            except KeepsightError as error:
                if len(files) == 1:
                    raise
                _log.error("%s", error)
                self.unreadable += 1

    def _conclude(self, recording: Recording, parts: list[Findings], rows: Rows) -> None:
        parts = carried_on(self._model.to_bytes(), self._question, recording.pieces, parts) if len(parts) > 1 else parts
        if problem := next((part.problem for part in parts if part.problem), None):
            _log.error("%s", problem)
            self.unreadable += 1
        elif not recording.stills:
            self._files += 1
        self._stills += recording.stills
        if damage := next((part.damage for part in parts if part.damage), None):
            _log.warning("%s %s; its good frames were searched", recording.path, damage)
        absence, count = self._question.longest_absence, self._question.candidates
        clear = joined((seen for part in parts for seen in part.appearances), absence)
        for seen in clear:
            rows.write(recording, seen)
        faint = best_apart(joined((seen for part in parts for seen in part.faint), absence), clear, absence, count)
        self._candidates += [(recording, seen) for seen in faint]
        self._candidates = sorted(self._candidates, key=lambda pair: -pair[1].score)[:count]
        self._appearances += len(clear)
        self._seconds += sum(part.seconds for part in parts)
        self._longest_gap = max(self._longest_gap, *(part.longest_gap for part in parts))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
