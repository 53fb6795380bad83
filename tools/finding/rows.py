"""A row on stdout and a thumbnail on disk for each appearance."""

import json
import re
import sys
from pathlib import Path

from ..table import csv_line
from .appearances import Appearance
from .pieces import Recording

_COLUMNS = ("path", "label", "start", "end", "clock", "score", "best_time", "box", "thumbnail", "candidate")
_LONGEST_WORD = 28  # letters of a file's name or a label that go into a thumbnail's name


class Rows:
    """Prints CSV, or JSON Lines."""

    def __init__(self, folder: Path, as_json: bool) -> None:
        self._folder = folder
        self._as_json = as_json
        self._names: set[str] = set()
        if not as_json:
            print(csv_line(_COLUMNS), flush=True)

    def write(self, recording: Recording, seen: Appearance, candidate: bool = False) -> None:
        moment = recording.clock(seen.start)
        clock = moment.isoformat(timespec="seconds") if moment else None
        times = [round(time, 3) for time in (seen.start, seen.end)]
        best = round(seen.score, 4), round(seen.best_time, 3), [round(value) for value in seen.box]
        values = str(recording.path), seen.label, *times, clock, *best, str(self._save(recording, seen)), candidate
        row = dict(zip(_COLUMNS, values, strict=True))
        if self._as_json:
            print(json.dumps(row))
        else:
            row |= {"box": " ".join(map(str, best[2])), "candidate": json.dumps(candidate)}
            print(csv_line(row.values()))
        sys.stdout.flush()

    def _save(self, recording: Recording, seen: Appearance) -> Path:
        words = (re.sub(r"\W+", "_", word)[:_LONGEST_WORD] for word in (recording.path.stem, seen.label))
        name = "-".join([*words, f"{seen.best_time:.1f}s", recording.pieces[0].key[:6]])
        while name.casefold() in self._names:  # labels may differ only in what a file's name cannot hold
            name += "_"
        self._names.add(name.casefold())
        path = self._folder / f"{name}.jpg"
        path.write_bytes(seen.thumbnail)
        return path
