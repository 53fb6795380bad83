"""Views and background pictures for teaching, read one at a time so that large photos do not pile up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.engine import KeepsightError, Model, View
from keepsight.engine.boxes import Box, inside
from keepsight.engine.limits import LONGEST_LABEL, MOST_OBJECTS, MOST_VIEWS
from keepsight.engine.pictures.photos import read_photo
from keepsight.engine.progress import Progress
from keepsight.stream.media.listing import is_photo, is_video
from keepsight.stream.media.overlay import label_colour
from keepsight.stream.media.video import VideoFile

from ..datasets.formats import read_labelled
from ..datasets.labelled import LabelledPhoto, clean_label
from ..inputs import gather, picture_at, stretches
from ..sheet import Mark, tile

SHEET_SUFFIX = ".boxes.jpg"
"""Follows the model's whole name. The sheet often lies among the photos, and is none of them."""

_READING = "Reading photos"
_FRAMES_FROM_A_VIDEO = 12
_SECONDS_APART = 1.0  # closer frames show the same clutter


class LabelledMaterial:
    """Photos that come with labels. Those that show no object serve as background."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._photos: list[LabelledPhoto] = []
        self.labels: list[str] = []
        for path in paths:
            photos = read_labelled(path)
            labels = [found.label for photo in photos for found in photo.objects if not found.ignore]
            if not labels:
                raise KeepsightError(f"{path} marks no object in any of its photos; draw a box around one")
            self._photos += photos
            self.labels += labels

    def views(self, report: Progress) -> Iterator[View]:
        for done, photo in enumerate(self._photos):
            report(_READING, done / len(self._photos))
            yield from photo.views()

    def background(self) -> Iterator[np.ndarray]:
        return (photo.read() for photo in self._photos if not photo.objects)


class WholePhotos:
    """Photos of one object, in which it has yet to be found. `tiles` show the boxes, once the views are read.

    Their views are numbered after the `earlier` ones of the model. With `at`, the one path is a video, and the photo is
    its frame at that many seconds.
    """

    def __init__(
        self, paths: Sequence[Path], label: str, box: Box | None, earlier: int = 0, at: float | None = None
    ) -> None:
        if at is not None and (len(paths) != 1 or paths[0].is_dir() or is_photo(paths[0])):
            raise KeepsightError("--at is a moment of one video; name that video alone, and --add other views later")
        self._files = [path for path in gather(paths, "photos") if not path.name.endswith(SHEET_SUFFIX)]
        if at is None and (video := next(filter(is_video, self._files), None)):
            raise KeepsightError(f"{video} is a video; say at which moment the object is seen, as in --at 1:30")
        self._at = at
        self._box = box
        self._earlier = earlier
        if not self._files:
            raise KeepsightError(f"a file that ends in {SHEET_SUFFIX} is a sheet to check; teach from the photos")
        self.labels = [clean_label(label)] * len(self._files)
        self.tiles: list[np.ndarray] = []
        if not self.labels[0]:
            raise KeepsightError("--label is empty; give the object's name")

    def views(self, report: Progress) -> Iterator[View]:
        for done, (path, label) in enumerate(zip(self._files, self.labels, strict=True)):
            report(_READING, done / len(self._files))
            image = read_photo(path, alpha=True) if self._at is None else picture_at(path, self._at)
            box, mask = self._locate(path, image)
            caption = [
                f"View {self._earlier + done + 1}: {path.name}",
                "--box " + ",".join(str(round(value)) for value in box),
            ]
            self.tiles.append(tile(np.ascontiguousarray(image[..., :3]), [Mark(box, label_colour(label))], caption))
            yield View(image, label, box, mask=mask)

    def background(self) -> Iterator[np.ndarray]:
        return iter(())

    def _locate(self, path: Path, image: np.ndarray) -> tuple[Box, np.ndarray | None]:
        from keepsight.engine.teaching.locate import locate_object

        if self._box is not None:
            return box_within(self._box, image, path), None
        try:
            return locate_object(image)
        except KeepsightError as error:
            raise KeepsightError(f"{path}: {error}") from None


def box_within(box: Box, image: np.ndarray, path: Path) -> Box:
    """Return the part of a box that is inside the picture."""
    part = inside(box, *image.shape[1::-1])
    if not min(part[2:]):
        raise KeepsightError(f"--box is outside {path}, which is {image.shape[1]}x{image.shape[0]}; correct it")
    return part


def check_limits(model: Model | None, labels: Sequence[str]) -> None:
    """Refuse too much, from the views' labels alone, before any photo is decoded."""
    views = len(labels) + (len(model.views) if model else 0)
    objects = {*labels, *(model.labels if model else ())}
    if views > MOST_VIEWS:
        raise KeepsightError(f"that makes {views} views, and a model holds at most {MOST_VIEWS}; teach from fewer")
    if len(objects) > MOST_OBJECTS:
        raise KeepsightError(
            f"that makes {len(objects)} objects, and a model holds at most {MOST_OBJECTS}; teach fewer"
        )
    if len(longest := max(objects, key=len, default="")) > LONGEST_LABEL:
        raise KeepsightError(f"the label {longest[:LONGEST_LABEL]!r}... is over {LONGEST_LABEL} letters; shorten it")


def background_pictures(files: Sequence[Path]) -> Iterator[np.ndarray]:
    """Yield each photo, and a few frames spread over each video."""
    for path in files:
        if is_photo(path):
            yield read_photo(path)
            continue
        with VideoFile(path) as video:
            yield from (next(run).image for run in stretches(video, _FRAMES_FROM_A_VIDEO, 1, _SECONDS_APART))
