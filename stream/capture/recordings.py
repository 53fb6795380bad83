"""The three kinds of source that have a beginning: video files, folders of images and drawn scenes."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.engine import KeepsightError

from ..logs import log
from ..media.listing import is_photo
from ..media.stills import RATE, Still, list_stills
from ..media.video import VideoFile
from ..monitoring.planning.plan import STILLS_SECONDS
from ..settings import SourceSettings


class LazyFrame(NamedTuple):
    """A frame's number and time in its file. `to_pixels` gives its pixels, or None if they cannot be read."""

    number: int
    time: float
    to_pixels: Callable[[], np.ndarray | None]
    alone: bool = False


class Recording(NamedTuple):
    rate: float
    duration: float | None
    frames: Callable[[float, float | None], Iterator[LazyFrame]]
    """Takes the times to start at and to stop before."""
    began: float = 0.0
    """The Unix time of the first of dated stills."""


def open_recording(source: SourceSettings) -> Recording:
    if painter := source.painter:
        count = None if painter.seconds is None else round(painter.seconds * painter.fps)
        return _evenly(painter.fps, count, lambda number: painter.draw(number / painter.fps))
    assert source.path
    if source.path.is_dir() or is_photo(source.path):
        return _images(source.path)
    video = VideoFile(source.path)

    def frames(start: float, stop: float | None) -> Iterator[LazyFrame]:
        for frame in video.frames(start, stop):
            yield LazyFrame(frame.index, frame.time, partial(getattr, frame, "image"))

    return Recording(video.rate, video.duration, frames)


def _images(path: Path) -> Recording:
    from keepsight.engine.pictures.photos import read_photo  # Pillow would slow the start of every other source

    stills = list_stills(path) if path.is_dir() else [Still(path, 0.0, 1 / RATE)]
    if not stills:
        raise KeepsightError(f"{path} holds no images; name video files one by one, as in {path / '*.mp4'}")

    def read(number: int) -> np.ndarray | None:
        try:
            return read_photo(stills[number].path)
        except KeepsightError as error:
            log.warning("Skipping frame %d: %s", number, error)
            return None

    def frames(start: float, stop: float | None) -> Iterator[LazyFrame]:
        for number, still in enumerate(stills):
            if start <= still.time - began < (math.inf if stop is None else stop):
                yield LazyFrame(number, still.time - began, partial(read, number), still.lasts > STILLS_SECONDS)

    if len(stills) == 1:
        read_photo(stills[0].path)
    began = stills[0].time
    return Recording(RATE, stills[-1].time - began + 1 / RATE, frames, began)


def _evenly(rate: float, count: int | None, picture: Callable[[int], np.ndarray | None]) -> Recording:
    def frames(start: float, stop: float | None) -> Iterator[LazyFrame]:
        for number in itertools.count(math.floor(start * rate)):
            if (count is not None and number >= count) or (stop is not None and number / rate >= stop):
                return
            if number / rate >= start:
                yield LazyFrame(number, number / rate, partial(picture, number))

    return Recording(rate, None if count is None else count / rate, frames)
