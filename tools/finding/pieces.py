"""Recordings cut into pieces, each of which can be searched, and remembered as searched, on its own."""

import hashlib
import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from keepsight.stream.media.path_time import time_in_path
from keepsight.stream.media.stills import Still, is_dated
from keepsight.stream.media.video import VideoFile

_PIECE_SECONDS = 60.0  # longer pieces share out worse, and each costs one more opening of the file
_PIECE_STILLS = 200
_MOST_PIECES = 2000  # a damaged file may claim to last for years
_MOST_PIECES_WITHOUT_SEEKING = 8  # each of them reads the file from its start


@dataclass(frozen=True)
class Piece:
    """From a file's first keyframe at or after `start` seconds to its first at or after `stop`."""

    path: Path
    start: float
    stop: float
    key: str  # differs once the file has changed
    share: float  # of the file
    stills: tuple[Still, ...] = ()  # of a folder; the last is also the first of the next piece


@dataclass(frozen=True)
class Recording:
    """A video file or a folder of stills. `began` is the clock time of a video's first frame, if that is known."""

    path: Path
    size: int
    began: datetime | None
    pieces: tuple[Piece, ...]
    stills: int = 0

    def clock(self, time: float) -> datetime | None:
        """Return the date and time of day at one of its times."""
        if is_dated(self.pieces[0].stills):
            return datetime.fromtimestamp(time)
        return self.began + timedelta(seconds=time) if self.began else None


def cut(path: Path, whole: bool = False) -> Recording:
    """Open a file just long enough to plan its search. `whole` makes it one piece."""
    with VideoFile(path) as video:
        count = 1 if whole else max(round((video.duration or 0) / _PIECE_SECONDS), 1)
        count = min(count, _MOST_PIECES if video.seekable else _MOST_PIECES_WITHOUT_SEEKING)
        edges = [*((video.duration or 0) * number / count for number in range(count)), math.inf]
        began = video.recorded_at or time_in_path(path)
    status, absolute = path.stat(), Path(os.path.abspath(path))
    pieces = []
    for start, stop in itertools.pairwise(edges):
        key = hashlib.sha256(ascii((str(absolute), status.st_size, status.st_mtime_ns, start, stop)).encode())
        pieces.append(Piece(absolute, start, stop, key.hexdigest()[:16], 1 / count))
    return Recording(path, status.st_size, began, tuple(pieces))


def cut_stills(folder: Path, stills: Sequence[Still], whole: bool = False) -> Recording:
    """Plan the search of a folder's stills. `whole` makes it one piece."""
    absolute, length = Path(os.path.abspath(folder)), len(stills) if whole else _PIECE_STILLS
    firsts = range(0, max(len(stills) - 1, 1), length)
    pieces, size = [], 0
    for first in firsts:
        own = tuple(one._replace(path=one.path.absolute()) for one in stills[first : first + length + 1])
        files = [one.path.stat() for one in own if one.path.exists()]
        size += sum(file.st_size for file in files)
        key = hashlib.sha256(ascii((own, [(file.st_size, file.st_mtime_ns) for file in files])).encode())
        pieces.append(Piece(absolute, own[0].time, own[-1].time, key.hexdigest()[:16], 1 / len(firsts), own))
    return Recording(folder, size or 1, None, tuple(pieces), len(stills))
