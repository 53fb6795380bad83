"""Labelled frames to measure accuracy on: any format that teaching reads, or `truth.jsonl` beside a folder `test`."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeInt

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.pictures.photos import read_photo
from keepsight.stream.media.listing import is_photo, source_names
from keepsight.stream.media.video import VideoFile

from .documents import Entry, read_text, validated
from .formats import read_labelled
from .labelled import LabelledObject, clean_label

_TRUTH = "truth.jsonl"


class LabelledFrame(NamedTuple):
    source: str
    number: int
    image: np.ndarray
    objects: Sequence[LabelledObject]


@dataclass(frozen=True)
class LabelledSource:
    """A video or a photo, with the objects in each frame that is labelled. A photo has frame 0 and a `read`."""

    name: str
    path: Path
    objects: Mapping[int, Sequence[LabelledObject]]
    read: Callable[[], np.ndarray] | None

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[LabelledFrame]:
        """Yield the labelled frames, or those of them that have these numbers, in order."""
        left = set(self.objects if numbers is None else numbers)
        if self.read is not None:
            yield from (LabelledFrame(self.name, number, self.read(), self.objects[number]) for number in left)
        elif left:
            with VideoFile(self.path) as video:
                for frame in video.frames():
                    if frame.index in left:
                        left.remove(frame.index)
                        yield LabelledFrame(self.name, frame.index, frame.image, self.objects[frame.index])
                    if not left:
                        return
            raise KeepsightError(f"{self.path} ends before frame {min(left)}, which has labels; use the labelled video")


class _Object(Entry):
    label: str
    box: Box
    ignore: bool = False


class _Line(Entry):
    source: str
    frame: NonNegativeInt = 0
    objects: list[_Object]


def read_truth(path: Path, every: int = 1) -> list[LabelledSource]:
    """Return the labelled sources at a path, with those frames of a video whose number is a multiple of `every`."""
    truth = path if path.suffix == ".jsonl" else path / _TRUTH
    if truth.is_file():
        return _read_lines(truth, every)
    photos = read_labelled(path)
    names = source_names([photo.path for photo in photos])
    return [
        LabelledSource(name, photo.path, {0: photo.objects}, photo.read)
        for name, photo in zip(names, photos, strict=True)
    ]


def _read_lines(truth: Path, every: int) -> list[LabelledSource]:
    frames: dict[str, dict[int, list[LabelledObject]]] = defaultdict(dict)
    for count, text in enumerate(read_text(truth).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = validated(_Line, json.loads(text), f"{truth}, line {count}")
        except ValueError as error:
            raise KeepsightError(f"{truth}, line {count} is not valid JSON ({error}); correct it") from None
        if line.frame % every == 0:
            objects = [LabelledObject(clean_label(found.label), found.box, found.ignore) for found in line.objects]
            frames[line.source].setdefault(line.frame, []).extend(objects)
    sources = []
    for name, objects_by_frame in frames.items():
        path = truth.parent / "test" / name.replace("\\", "/")
        if not path.is_file():
            raise KeepsightError(f"{truth} names {name!r}, which is not in {truth.parent / 'test'}; put it there")
        sources.append(
            LabelledSource(name, path, objects_by_frame, partial(read_photo, path) if is_photo(path) else None)
        )
    return sources
