"""The photos and videos that paths on the command line stand for."""

import itertools
import logging
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import read_photo
from keepsight.stream.media.listing import is_photo, is_video, list_files
from keepsight.stream.media.video import Frame, VideoFile

_log = logging.getLogger(__name__)

_URL = re.compile(r"\w\w+:/")
_ROUNDING_SECONDS = 1e-3
_KINDS: dict[str, Callable[[Path], bool]] = {
    "photos": is_photo,
    "videos": is_video,
    "photos or videos": lambda path: is_photo(path) or is_video(path),
}


class Picture(NamedTuple):
    """A frame or a photo. `fraction` is how much of its file comes before it."""

    number: int
    time: float
    image: np.ndarray
    fraction: float


def gather(paths: Iterable[Path], kind: str = "photos or videos") -> list[Path]:
    """Return the files named and those of this kind in and below the folders named, each once."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            if _URL.match(str(path)):  # not repeated, since it may hold a password
                raise KeepsightError("this command reads files; watch a camera or a URL with `keepsight run`")
            raise KeepsightError(f"{path} does not exist; check the path")
        found = list_files(path, _KINDS[kind], recursive=True) if path.is_dir() else [path]
        if not found:
            raise KeepsightError(f"{path} holds no {kind}; check the path")
        for file in found:
            files.setdefault(os.path.abspath(file), file)
    return list(files.values())


def gather_recordings(paths: Iterable[Path]) -> list[Path]:
    """Do as `gather` for videos, but let a folder that holds none stand for its stills."""
    recordings: dict[str, Path] = {}
    for path in paths:
        files = gather([path])
        if path.is_dir():
            videos = list(filter(is_video, files))
            if videos and len(videos) < len(files):
                _log.info("%s holds videos, so its photos are passed over; name a folder of stills on its own", path)
            files = videos or [path]
        for file in files:
            recordings.setdefault(os.path.abspath(file), file)
    return list(recordings.values())


def pictures(path: Path, every: int = 1) -> Iterator[Picture]:
    """Yield a video's frames, or a photo as frame 0."""
    if is_photo(path):
        yield Picture(0, 0.0, read_photo(path), 0.0)
        return
    with VideoFile(path) as video:
        for frame in video.frames(every=every):
            fraction = min(frame.time / video.duration, 1) if video.duration else 0.0
            yield Picture(frame.index, frame.time, frame.image, fraction)


def picture_at(path: Path, time: float) -> np.ndarray:
    """Return a photo, or the frame of a video that is nearest to `time` seconds."""
    if is_photo(path):
        return read_photo(path)
    with VideoFile(path) as video:
        period = 1 / video.rate
        for frame in video.frames(start=time - period / 2):
            return frame.image
        last = max(group.times[-1] for group in video.groups())
        if time <= last + period + _ROUNDING_SECONDS:
            for frame in video.frames(start=last - period / 2):
                return frame.image
    raise KeepsightError(f"{path} ends before {time:g} s, at {last + period:.2f} s; give an earlier time")


def stretches(video: VideoFile, count: int, length: int, apart: float = 0) -> Iterator[Iterator[Frame]]:
    """Cut a video in at most `count` equal parts, and yield the first `length` frames of each. Little else is decoded.

    There is at most one part for every `apart` seconds begun.
    """
    seconds = video.duration or max((group.times[-1] for group in video.groups()), default=0) + 1 / video.rate
    period = seconds / min(count, math.ceil(seconds * video.rate / max(length, apart * video.rate)))

    def is_wanted(time: float, taken: Counter[int]) -> bool:
        taken[part := int(time / period)] += 1
        return part < count and taken[part] <= length

    planned: Counter[int] = Counter()
    taken: Counter[int] = Counter()
    runs = itertools.groupby(video.groups(), lambda group: sum(is_wanted(time, planned) for time in group.times) > 0)
    frames = (frame for wanted, run in runs if wanted for frame in video.decode(run) if is_wanted(frame.time, taken))
    yield from (part for _, part in itertools.groupby(frames, lambda frame: int(frame.time / period)))
    if not taken:
        raise KeepsightError(f"{video.path} has no frame that can be decoded; check the file")
