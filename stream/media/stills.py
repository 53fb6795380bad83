"""A folder of stills as one source: which of its files count, in what order, and when each was taken."""

import hashlib
import itertools
import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import KeepsightError

from ..logs import log
from ..records import is_unix_time
from .listing import list_files
from .path_time import time_in_path

RATE = 25.0
"""Stills a second, where they have no dates, or share one."""


class Still(NamedTuple):
    """`time` is a Unix time, or in an undated folder the seconds from its start. `lasts` is the time until the next."""

    path: Path
    time: float
    lasts: float


def list_stills(folder: Path, without: Path | None = None) -> list[Still]:
    """Return the stills in and below a folder, but for those below `without`, in the order in which they were taken."""
    files = list_files(folder, recursive=True)
    if without and (left_out := without.resolve()) != folder.resolve():
        files = [path for path in files if not path.resolve().is_relative_to(left_out)]
    named = {path: time_by_path(path) for path in files}
    if _are_counted(files, named):
        named = dict.fromkeys(files)
    files = _without_copies(files, named)
    dated = [(time, path) for path in files if (time := named[path] or time_by_exif(path))]
    if 2 * len(dated) <= len(files):
        return [Still(path, number / RATE, 1 / RATE) for number, path in enumerate(files)]
    if undated := set(files).difference(path for _, path in dated):
        log.warning(
            "Leaving out %d of the pictures in %s for lack of a date, such as %s", len(undated), folder, min(undated)
        )
    dated.sort(key=lambda pair: pair[0])
    times: list[float] = []
    for time, _ in dated:
        times.append(max(time, times[-1] + 1 / RATE) if times else time)
    steps = [later - earlier for earlier, later in itertools.pairwise(times)]
    steps.append(steps[-1] if steps else math.inf)
    return [Still(path, time, step) for (_, path), time, step in zip(dated, times, steps, strict=True)]


def is_dated(stills: Sequence[Still]) -> bool:
    return bool(stills) and is_unix_time(stills[0].time)


def time_by_path(path: Path) -> float | None:
    moment = time_in_path(path)
    return moment.timestamp() if moment and is_unix_time(moment.timestamp()) else None


def time_by_exif(path: Path) -> float | None:
    from keepsight.engine.pictures.photos import photo_time  # Pillow would slow the start of every other source

    with suppress(KeepsightError):  # a damaged photo is reported when it is read
        if (time := photo_time(path)) and is_unix_time(time):
            return time
    return None


def name_rank(path: Path, is_dated: bool) -> int:
    """Return how much a name tells. Of equal files, one that tells less is a copy, as lastsnap.jpg is."""
    return 2 if is_dated else int(any(map(str.isdigit, path.stem)))


def _without_copies(files: list[Path], named: dict[Path, float | None]) -> list[Path]:
    """Equal files of equal rank all stay, since a scene may well stand still."""
    ranks = {path: name_rank(path, named[path] is not None) for path in files}
    by_size = defaultdict(list)
    for path in files:
        with suppress(OSError):
            by_size[os.stat(path).st_size].append(path)
    by_content = defaultdict(list)
    for alike in by_size.values():
        for path in alike if len({ranks[path] for path in alike}) > 1 else ():
            with suppress(OSError):
                by_content[hashlib.blake2b(path.read_bytes()).digest()].append(path)
    copies: set[Path] = set()
    for equal in by_content.values():
        best = max(ranks[path] for path in equal)
        copies.update(path for path in equal if ranks[path] < best)
    return [path for path in files if path not in copies]


def _are_counted(files: list[Path], named: dict[Path, float | None]) -> bool:
    """In a dated folder, 000059.jpg may be a time of day. It is none if 000060.jpg lies beside it."""

    def numbered(path: Path, step: int) -> tuple[Path, str, int] | None:
        match = re.fullmatch(r"(.*?)(\d+)", path.stem)
        return (path.parent, match[1], int(match[2]) + step) if match else None

    before_undated = {numbered(path, -1) for path in files if not named[path]} - {None}
    return bool(before_undated) and any(numbered(path, 0) in before_undated for path in files if named[path])
