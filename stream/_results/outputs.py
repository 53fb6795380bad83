"""The files that a run writes: JSON Lines, and video with the detections drawn on it."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.engine._errors import KeepsightError

from .._client.control import Control
from .._logs import Trouble
from .._settings import STANDARD_OUTPUT, Areas, PipelineSettings
from .._store.layout import file_name
from .._wire.codec import Record

if TYPE_CHECKING:
    from .._media.writer import VideoWriter


class Lines:
    """Appends a line for each record, unbuffered. One that cannot be written whole is counted and taken back."""

    def __init__(self, path: Path | None, errors: Trouble) -> None:
        self._path = path
        self._errors = errors
        self._file: int | None = None
        if path == STANDARD_OUTPUT:
            self._file = sys.stdout.fileno()
        elif path:
            try:
                self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
            except OSError as error:
                raise KeepsightError(f"cannot write {path}: {error.strerror}; choose another file") from None

    def clear(self) -> None:
        if self._file is not None and self._path != STANDARD_OUTPUT:
            with suppress(OSError):  # a pipe or a device
                os.ftruncate(self._file, 0)

    def write(self, record: Record) -> None:
        if self._file is None:
            return
        line, written = json.dumps(record).encode() + b"\n", 0
        try:
            while written < len(line):
                written += os.write(self._file, line[written:])
        except OSError as error:
            self._errors.report(f"Cannot write to {self._path}: {error.strerror}")
            with suppress(OSError):
                os.ftruncate(self._file, os.fstat(self._file).st_size - written)


def video_paths(settings: PipelineSettings) -> dict[str, Path]:
    """Return each source's annotated video. With several sources, the file's name gains the source's."""
    if (path := settings.video) is None:
        return {}
    if len(settings.sources) == 1:
        return dict.fromkeys(settings.sources, path)
    return {name: path.with_stem(f"{path.stem}-{file_name(name)}") for name in settings.sources}


class AnnotatedVideo:
    """Fetches each frame from capture, which keeps it until results is done with it, and draws its record on it."""

    def __init__(self, settings: PipelineSettings, pixels: Control, errors: Trouble) -> None:
        self._paths = video_paths(settings)
        self._pixels = pixels
        self._errors = errors
        self._writers: dict[str, VideoWriter] = {}

    def write(self, record: Record, clock: float, areas: Areas) -> None:
        source = record["source"]
        if source not in self._paths:
            return
        from .._media.overlay import draw_detections, draw_zones  # most runs never load OpenCV in this process
        from .._media.writer import VideoWriter

        try:
            if picture := self._pixels.picture(source, record["frame"]):
                image = draw_detections(picture.image, record["detections"])
                draw_zones(image, areas.zones)
                if source not in self._writers:
                    self._writers[source] = VideoWriter(self._paths[source])
                self._writers[source].write(image, clock)
        except KeepsightError as error:
            self._errors.report(f"The annotated video lacks a frame: {error}")

    def close(self) -> None:
        while self._writers:
            try:
                self._writers.popitem()[1].close()
            except KeepsightError as error:
                self._errors.report(f"The annotated video is unfinished: {error}")
