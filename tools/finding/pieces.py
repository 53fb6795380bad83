"""Recordings cut into pieces, each of which can be searched, and remembered as searched, on its own."""

import hashlib
import itertools
import math
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from keepsight.stream.media.video import VideoFile

from .clock import time_in_path

_PIECE_SECONDS = 60.0  # longer pieces share out worse, and each costs one more opening of the file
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


@dataclass(frozen=True)
class Recording:
    """A video file. `began` is the clock time of its first frame, if its metadata or its path tells."""

    path: Path
    size: int
    began: datetime | None
    pieces: tuple[Piece, ...]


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
