"""Pictures and clips, drawn and written in threads of their own so that a slow or full disk delays no frame."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.pictures.pixels import cut_out, encode_jpeg

from ..media.writer import VideoWriter
from ..settings import StorageSettings
from ..store.layout import CLIP_SUFFIX, MEDIA, OBJECT_SUFFIX, SNAPSHOT_SUFFIX
from ..wire.link import LONGEST_CLIP_SECONDS, AlertPicture, Clip, HoldFrame, Snapshot
from ..write_faults import WriteFaults, has_room
from .inbox import CapturedFrame, RateCap
from .pixels import JPEG_QUALITY, History, shrunk

_OBJECT_SIDE = 512
_CLIP_SIDE = 960
_CLIP_FPS = 12.5
_LEAD_FRAMES = 64  # how far reading may run ahead of tracking
_MOST_PENDING = 64  # pictures of one kind, or clips

_SNAPSHOT_SIDE = 1280

_YELLOW = (60, 220, 255)
_WHITE = (255, 255, 255)


class ClipFrame(NamedTuple):
    clock: float
    jpeg: bytes


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.errors = WriteFaults()
        self._was_full = False
        self._folder = folder
        self._snapshots: dict[str, tuple[np.ndarray, Box]] = {}
        self._held: dict[str, tuple[np.ndarray, list[Box]]] = {}
        self._picture_places = threading.BoundedSemaphore(_MOST_PENDING)
        self._clip_places = threading.BoundedSemaphore(_MOST_PENDING)
        self._lock = threading.Lock()
        self._snapshot_thread, self._encoder = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def take_picture(self, request: Snapshot | HoldFrame | AlertPicture, history: History) -> None:
        """An alert is better shown with a later frame than with none."""
        found = history.find(request.frame)
        if isinstance(request, AlertPicture):
            if found := found or history.find(None):
                self._save(request.path, partial(_alert_picture, found[1], request, self._folder))
        elif found and isinstance(request, HoldFrame):
            self._held[request.path] = found[1], [request.box] if request.box else []
        elif found and isinstance(request, Snapshot):
            self.snapshot(request.stem, found[1], request.box)

    def save_held_frame(self, path: str) -> None:
        if held := self._held.pop(path, None):
            self._save(path, partial(_boxed, *held))

    def snapshot(self, stem: str, image: np.ndarray, box: Box) -> None:
        """Save a frame and the object in it. A better one that comes before the writing takes its place."""
        with self._lock:
            if stem not in self._snapshots:
                if len(self._snapshots) >= _MOST_PENDING:
                    return self.errors.report("Skipped a snapshot: the disk does not keep up")
                self._snapshot_thread.submit(self._write_snapshot, stem)
            self._snapshots[stem] = image, box

    def clip(self, stem: str, frames: list[ClipFrame]) -> None:
        if not self._clip_places.acquire(blocking=False):
            return self.errors.report("Skipped a clip: encoding does not keep up")
        self._encoder.submit(self._write_clip, stem, frames).add_done_callback(lambda _: self._clip_places.release())

    def unwritable(self) -> dict[str, str]:
        """The next picture may be hours away, so a disk that was full counts as writable once it has room."""
        if self._was_full and has_room(self._folder):
            self._was_full = False
            self.errors.recovered(self._folder / MEDIA)
        return self.errors.unwritable

    def close(self) -> None:
        self._snapshot_thread.shutdown()
        self._encoder.shutdown()

    def _save(self, path: str, draw: Callable[[], np.ndarray]) -> None:
        """Pictures are written in order, so one may be made from those before it."""

        def write() -> None:
            with self._replacing(path) as draft:
                draft.write_bytes(encode_jpeg(draw(), JPEG_QUALITY))

        if not self._picture_places.acquire(blocking=False):
            return self.errors.report("Skipped a picture: the disk does not keep up")
        self._snapshot_thread.submit(write).add_done_callback(lambda _: self._picture_places.release())

    def _write_snapshot(self, stem: str) -> None:
        with self._lock:
            image, box = self._snapshots.pop(stem)
        crop = cut_out(image, box)
        for suffix, picture, side in (SNAPSHOT_SUFFIX, image, _SNAPSHOT_SIDE), (OBJECT_SUFFIX, crop, _OBJECT_SIDE):
            if picture.size:
                with self._replacing(stem + suffix) as draft:
                    draft.write_bytes(encode_jpeg(shrunk(picture, side), JPEG_QUALITY))

    def _write_clip(self, stem: str, frames: list[ClipFrame]) -> None:
        with self._replacing(stem + CLIP_SUFFIX) as draft, VideoWriter(draft, _CLIP_FPS) as writer:
            for frame in frames:
                image = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_COLOR)
                assert image is not None
                writer.write(image, frame.clock)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """Give a file to write, which takes its name only once it is whole."""
        path, draft = self._folder / name, self._folder / f"{name}.part"
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)  # if this fails, so does the writing, and says why
        try:
            yield draft
            os.replace(draft, path)
            self.errors.recovered(self._folder / MEDIA)
        except (OSError, KeepsightError) as error:
            self.errors.failed(self._folder / MEDIA, error, "save pictures")
            self._was_full = not has_room(self._folder)
            with suppress(OSError):
                draft.unlink()


@dataclass
class _OpenClip:
    frames: list[ClipFrame]
    until: float


class ClipBuffer:
    """One source's last seconds as small JPEGs, from which clips are cut.

    Encoding them again, instead of copying the camera's packets, gives clips that a browser plays whatever the
    source is: HEVC, a webcam, a folder, or a camera that changed its size half-way.
    """

    def __init__(self, storage: StorageSettings, finish: Callable[[str, list[ClipFrame]], object]) -> None:
        self._storage = storage
        self._finish = finish
        self._cap = RateCap(_CLIP_FPS)
        self._recent: deque[ClipFrame] = deque(maxlen=round(storage.seconds_before * _CLIP_FPS) + _LEAD_FRAMES)
        self._open_clips: dict[str, _OpenClip] = {}
        self._lock = threading.Lock()

    def observe(self, captured: CapturedFrame) -> None:
        if not self._cap.admits(captured.clock):
            return
        frame = ClipFrame(captured.clock, encode_jpeg(shrunk(captured.image, _CLIP_SIDE), JPEG_QUALITY))
        with self._lock:
            if captured.after_rest and self._recent:  # the last picture stands for those that were not decoded
                last = self._recent[-1]
                for number in range(1, round((frame.clock - last.clock) * _CLIP_FPS)):
                    self._add(ClipFrame(last.clock + number / _CLIP_FPS, last.jpeg))
            self._add(frame)

    def mark(self, clip: Clip) -> None:
        with self._lock:
            until = clip.clock + self._storage.seconds_after
            if not clip.closing:
                frames = [frame for frame in self._recent if frame.clock >= clip.clock - self._storage.seconds_before]
                self._open_clips[clip.stem] = _OpenClip(frames, until + LONGEST_CLIP_SECONDS)
            elif open_clip := self._open_clips.get(clip.stem):
                open_clip.until = min(open_clip.until, until)

    def flush(self) -> None:
        """Finish every clip with what it has, since no more frames are coming for now."""
        with self._lock:
            for stem in list(self._open_clips):
                self._cut(stem)

    def _add(self, frame: ClipFrame) -> None:
        self._recent.append(frame)
        for stem, open_clip in list(self._open_clips.items()):
            open_clip.frames.append(frame)
            if frame.clock >= open_clip.until:
                self._cut(stem)

    def _cut(self, stem: str) -> None:
        open_clip = self._open_clips.pop(stem)
        if frames := [frame for frame in open_clip.frames if frame.clock <= open_clip.until]:
            self._finish(stem, frames)


def _boxed(image: np.ndarray, boxes: Iterable[Box], label: str = "") -> np.ndarray:
    """Return a copy of a frame, at a snapshot's size, with boxes on it."""
    from ..media.overlay import draw_box  # Pillow would slow the start of a pipeline that makes no pictures

    picture = shrunk(image, _SNAPSHOT_SIDE).copy()
    for box in boxes:
        draw_box(picture, [value * picture.shape[1] / image.shape[1] for value in box], label, _YELLOW)
    return picture


def _alert_picture(image: np.ndarray, request: AlertPicture, folder: Path) -> np.ndarray:
    """Return the frame of an alert. An earlier picture, if it is still kept, goes above it or on its left."""
    from keepsight.engine.pictures.photos import read_photo

    from ..media.overlay import draw_caption, draw_zones

    picture = _boxed(image, request.boxes, request.label)
    height, width = picture.shape[:2]
    draw_zones(picture, request.outlines)
    draw_caption(picture, request.caption, (0, height), _WHITE)
    if request.earlier:
        path, caption = request.earlier
        with suppress(KeepsightError):
            earlier = cv2.resize(read_photo(folder / path), (width, height))
            draw_caption(earlier, caption, (0, height), _WHITE)
            return np.concatenate([earlier, picture], axis=0 if width > height else 1)
    return picture
