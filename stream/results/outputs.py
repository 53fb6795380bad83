"""The files that a run writes: JSON Lines, and video with the detections drawn on it."""

import json
import os
import stat
import sys
import time
from collections import Counter, deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.engine import KeepsightError

from ..client.control import Control
from ..logs import log
from ..monitoring.settings import Polygon
from ..records import STANDARD_OUTPUT, Record
from ..settings import PipelineSettings
from ..spool import Spool
from ..store.layout import file_name
from ..write_faults import WriteFaults, has_room

if TYPE_CHECKING:
    from ..media.writer import VideoWriter

_MOST_WAITING_LINES = 10_000
_STILL_SECONDS = 0.5  # for which the annotated video shows a still
_RETRY_SECONDS = 2.0
_PATIENCE_SECONDS = 1.0  # with a reader that takes nothing, at the end
_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT


class Lines:
    """Appends a line for each record, unbuffered.

    In a file, a line that cannot be written whole is taken back, and waits. For a pipe or a terminal, lines wait in a
    spool; once that is full, those of live sources are dropped.
    """

    def __init__(self, path: Path | None, errors: WriteFaults) -> None:
        self._path = path
        self._errors = errors
        self._file: int | None = None
        self._spool: Spool | None = None
        self._waiting: deque[bytes] = deque(maxlen=_MOST_WAITING_LINES)
        if path is None:
            return
        try:
            if has_reader(path):
                self._spool = Spool(partial(_open, path), partial(self._note, path))
            else:
                self._file = _open(path)
        except OSError as error:
            raise KeepsightError(f"cannot write {path}: {error.strerror}; choose another file") from None

    @property
    def unread(self) -> int:
        """The number of lines that wait for a reader."""
        return self._spool.waiting if self._spool else 0

    def begin(self, afresh: bool) -> None:
        """Empty the file, or else end the line that a loss of power may have left unfinished."""
        if self._path and self._file is not None and self._path != STANDARD_OUTPUT:
            with suppress(OSError):  # it is empty, or cannot be read
                if afresh:
                    os.ftruncate(self._file, 0)
                with self._path.open("rb") as file:
                    file.seek(-1, os.SEEK_END)
                    if file.read(1) != b"\n":
                        os.write(self._file, b"\n")

    def close(self) -> None:
        if self._path and self._spool and not self._spool.drain(_PATIENCE_SECONDS):
            log.warning("Nothing reads %s, so its last %d records are lost", self._path, self.unread)

    def _note(self, path: Path, error: OSError | None) -> None:
        if error:
            self._errors.failed(path, error, "write records")
        else:
            self._errors.recovered(path)

    def write(self, record: Record, live: bool) -> None:
        if self._path and self._spool:
            if live and self.unread >= _MOST_WAITING_LINES:
                self._note(self._path, OSError("nothing reads it"))
            else:
                self._spool.put(json.dumps(record).encode() + b"\n")
        elif self._file is not None:
            self._waiting.append(json.dumps(record).encode() + b"\n")
            self.flush()

    def flush(self) -> None:
        while self._waiting and self._path and self._file is not None:
            line, written = self._waiting[0], 0
            try:
                while written < len(line):
                    written += os.write(self._file, line[written:])
            except OSError as error:
                self._errors.failed(self._path, error, "write records")
                with suppress(OSError):
                    os.ftruncate(self._file, os.fstat(self._file).st_size - written)
                    os.lseek(self._file, 0, os.SEEK_END)  # stdout need not be appending
                return
            self._waiting.popleft()
            self._errors.recovered(self._path)


def has_reader(path: Path) -> bool:
    """Tell whether writing there may have to wait for another program, or for a person."""
    with suppress(FileNotFoundError):
        return not stat.S_ISREG(os.stat(sys.stdout.fileno() if path == STANDARD_OUTPUT else path).st_mode)
    return False


def _open(path: Path) -> int:
    return sys.stdout.fileno() if path == STANDARD_OUTPUT else os.open(path, _APPENDING, 0o666)


def video_paths(settings: PipelineSettings) -> dict[str, Path]:
    """Return each source's annotated video. With several sources, the file's name gains the source's."""
    if (path := settings.video) is None:
        return {}
    if len(settings.sources) == 1:
        return dict.fromkeys(settings.sources, path)
    return {name: path.with_stem(f"{path.stem}-{file_name(name)}") for name in settings.sources}


class AnnotatedVideo:
    """Fetches each frame from capture, which keeps it until results is done with it, and draws its record on it.

    An MP4 file cannot be continued after a failed write. Once there is room, the video goes on in a numbered file.
    """

    def __init__(self, settings: PipelineSettings, pixels: Control, errors: WriteFaults) -> None:
        self._paths = video_paths(settings)
        self._pixels = pixels
        self._errors = errors
        self._writers: dict[str, VideoWriter] = {}
        self._retry_at: dict[str, float] = {}
        self._next_at: dict[str, float] = {}
        self._left_out: dict[str, float] = {}  # the seconds between stills
        self._spoiled_files: Counter[str] = Counter()

    def write(self, record: Record, clock: float, zones: Mapping[str, Polygon], alone: bool = False) -> None:
        source = record["source"]
        if source not in self._paths or not self._may_write(source):
            return
        if source in self._next_at:  # the frame before was a lone still
            self._left_out[source] = clock - self._next_at.pop(source)
        clock -= self._left_out.get(source, 0.0)
        if alone:
            self._next_at[source] = clock + _STILL_SECONDS
        from ..media.overlay import draw, draw_zones  # most runs never load Pillow in this process
        from ..media.writer import VideoWriter

        try:
            if not (picture := self._pixels.picture(source, record["frame"])):
                return
        except KeepsightError as error:
            return self._errors.report(f"The annotated video lacks a frame: {error}")
        image = draw(picture.image, record["detections"])
        draw_zones(image, zones)
        try:
            if source not in self._writers:
                self._writers[source] = VideoWriter(self._current_file(source))
                self._errors.recovered(self._paths[source])
            self._writers[source].write(image, clock)
        except KeepsightError as error:
            self._errors.failed(self._paths[source], error, "write video")
            self._give_up_file(source)

    def close(self) -> None:
        while self._writers:
            source, writer = self._writers.popitem()
            try:
                writer.close()
            except KeepsightError as error:
                self._errors.failed(self._paths[source], error, "finish the video")

    def _current_file(self, source: str) -> Path:
        path, spoiled = self._paths[source], self._spoiled_files[source]
        return path.with_stem(f"{path.stem}.{spoiled + 1}") if spoiled else path

    def _give_up_file(self, source: str) -> None:
        self._retry_at[source] = time.monotonic() + _RETRY_SECONDS
        if writer := self._writers.pop(source, None):
            with suppress(KeepsightError):
                writer.close()
            with suppress(OSError):
                self._spoiled_files[source] += self._current_file(source).stat().st_size > 0

    def _may_write(self, source: str) -> bool:
        if source in self._writers or source not in self._retry_at:
            return True
        return time.monotonic() >= self._retry_at[source] and has_room(self._paths[source].parent)
