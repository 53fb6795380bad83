"""What learning was unsure of, kept in a file beside the model until the user answers."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, FiniteFloat, ValidationError

from ..boxes import Box, iou
from ..errors import KeepsightError
from ..files.archive import damaged, read_archive, write_archive
from ..files.locking import locked
from ..model import Model
from ..names import id_of
from ..pictures.pixels import encode_jpeg, surroundings
from ..pictures.view import View
from ..progress import Progress

MOST_WAITING = 40

_KIND, _VERSION = "list of questions", 1
_MOST_SETTLED = 1000  # places that are remembered, so as not to be asked about again
_SAME_PLACE = 0.6  # IoU
_LONGEST_SIDE = 480  # pixels of a question's picture
_JPEG_QUALITY = 95

_StoredBox = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class Place(NamedTuple):
    """Where in the footage a question comes from. Once it is stored, `label` is the object's id."""

    label: str
    source: str
    box: _StoredBox

    def is_near(self, other: "Place") -> bool:
        return (self.label, self.source) == (other.label, other.source) and iou(self.box, other.box) > _SAME_PLACE


@dataclass(frozen=True)
class Question:
    """Is what lies in `box` of the picture this object? `usefulness` is from 0 to 1."""

    place: Place
    box: Box
    usefulness: float
    jpeg: bytes = field(repr=False)

    @classmethod
    def about(cls, image: np.ndarray, place: Place, usefulness: float) -> "Question":
        picture, left, top = surroundings(image, place.box)
        zoom = min(_LONGEST_SIDE / max(picture.shape[:2]), 1)
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        x, y, width, height = place.box
        jpeg = encode_jpeg(picture, _JPEG_QUALITY)
        return cls(place, ((x - left) * zoom, (y - top) * zoom, width * zoom, height * zoom), usefulness, jpeg)

    @property
    def id(self) -> str:
        return hashlib.sha256(self.label.encode() + self.jpeg).hexdigest()[:16]

    @property
    def label(self) -> str:
        return self.place.label

    @property
    def picture(self) -> np.ndarray:
        picture = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if picture is None:
            raise KeepsightError("that question's picture is damaged; skip it")
        return picture

    def taught_to(self, model: Model, is_it: bool, progress: Progress | None = None) -> Model:
        """Return the model with the answer: a view, which counts as drawn, or a negative example."""
        picture, label = self.picture, model._known(model._objects.get(self.label, self.label))
        if not is_it:
            return model.add_negative(picture, label, self.box, progress=progress)
        all_of_it = 0, 0, picture.shape[1], picture.shape[0]  # the rim may show more of the object, so is no clutter
        return model.add([View(picture, label, self.box, ignore=[all_of_it])], progress=progress)


class _Header(BaseModel):
    waiting: list[tuple[Place, _StoredBox, FiniteFloat]]
    settled: list[Place]


class Questions:
    """The questions of one model file. Any thread or process may use it."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.path = Path(f"{os.fspath(model)}.questions")

    def waiting(self, objects: Collection[str]) -> list[Question]:
        """Return the questions about the objects with these ids, the most useful first."""
        return [question for question in self._read()[0] if question.label in objects]

    def get(self, id: str) -> Question:
        for question in self._read()[0]:
            if question.id == id:
                return question
        raise KeepsightError("that question has been answered already")

    def add(self, questions: Iterable[Question], objects: Mapping[str, str]) -> None:
        """Add those about new places. Those about others than `objects`, labels by id, are dropped."""
        with locked(self.path):
            before, settled = self._read()
            waiting = [question for question in before if question.label in objects]
            for named in questions:
                question = replace(named, place=named.place._replace(label=id_of(objects, named.label)))
                places = [*settled, *(other.place for other in waiting)]
                if not any(map(question.place.is_near, places)) and all(question.id != other.id for other in waiting):
                    waiting.append(question)
            if waiting != before:
                self._write(_ranked(waiting)[:MOST_WAITING], settled)

    def settle(self, id: str) -> None:
        """Remove a question that was answered or skipped."""
        with locked(self.path):
            waiting, settled = self._read()
            if places := [question.place for question in waiting if question.id == id]:
                self._write([question for question in waiting if question.id != id], [*settled, *places])

    def _read(self) -> tuple[list[Question], list[Place]]:
        if not self.path.exists():
            return [], []
        header, arrays = read_archive(self.path, _KIND, _VERSION)
        try:
            stored = _Header.model_validate(header)
            return [Question(*row, arrays[str(at)].tobytes()) for at, row in enumerate(stored.waiting)], stored.settled
        except (ValidationError, KeyError):
            raise damaged(str(self.path), _KIND) from None

    def _write(self, waiting: list[Question], settled: list[Place]) -> None:
        rows = [(question.place, question.box, question.usefulness) for question in waiting]
        pictures = {str(at): np.frombuffer(question.jpeg, np.uint8) for at, question in enumerate(waiting)}
        write_archive(self.path, _KIND, _VERSION, {"waiting": rows, "settled": settled[-_MOST_SETTLED:]}, pictures)


def _ranked(questions: list[Question]) -> list[Question]:
    """Each further question about one object is worth less, since its answer may follow from those before."""
    asked: Counter[str] = Counter()
    worth = {}
    for question in sorted(questions, key=lambda question: -question.usefulness):
        asked[question.label] += 1
        worth[question] = question.usefulness / asked[question.label]
    return sorted(questions, key=lambda question: -worth[question])
