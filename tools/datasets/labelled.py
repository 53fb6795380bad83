"""What every label format is read into, and the checks that all of them share."""

import io
import logging
import math
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from keepsight.engine import KeepsightError, View
from keepsight.engine.boxes import Box, bounds_of, inside, scaled
from keepsight.engine.limits import MOST_PIXELS
from keepsight.engine.pictures.photos import PhotoSize, decode_photo, photo_size, read_photo
from keepsight.engine.pictures.view import SMALLEST_SIDE, clipped_box, given_mask

_log = logging.getLogger(__name__)

Size = tuple[int, int]
"""Width and height, in pixels."""

Outline = Callable[[Size], np.ndarray]
"""Draws an object's mask for a photo of the size that the labels were made on."""

_SAME_SHAPE = 0.01  # two sizes whose proportions differ by less are one photo, scaled


@dataclass(frozen=True)
class LabelledObject:
    """One box. With `ignore` it is neither an example nor clutter, and finding it is neither right nor wrong."""

    label: str
    box: Box
    ignore: bool = False
    outline: Outline | None = field(default=None, compare=False)


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo and its objects, with boxes inside it. `content` is set where the label file embeds the photo."""

    path: Path
    objects: tuple[LabelledObject, ...]
    labelled_size: Size
    content: bytes | None = field(default=None, repr=False)

    def read(self, alpha: bool = False) -> np.ndarray:
        """Return the upright photo."""
        return decode_photo(self.content, str(self.path), alpha) if self.content else read_photo(self.path, alpha)

    def views(self) -> Iterable[View]:
        """Yield a view of each object. They share one image, so that none is taken for another's clutter."""
        wanted = [found for found in self.objects if not found.ignore]
        if not wanted:
            return
        image = self.read(alpha=True)
        ignored = [found.box for found in self.objects if found.ignore]
        for found in wanted:
            box = None if found.box == (0, 0, *image.shape[1::-1]) else found.box  # a cut-out's margin is no part of it
            view = View(image, found.label, box, mask=self._mask(found, image), ignore=ignored)
            try:
                clipped_box(view, given_mask(view))  # teaching would refuse it too, but could not name the file
            except KeepsightError as error:
                raise KeepsightError(f"{self.path}: {error}") from None
            yield view

    def _mask(self, found: LabelledObject, image: np.ndarray) -> np.ndarray | None:
        if found.outline is None:
            return None
        mask = cv2.resize(found.outline(self.labelled_size), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        x, y, width, height = map(round, found.box)
        return mask if mask[y : y + height, x : x + width].any() else None


def clean_label(label: str) -> str:
    """Return a label without stray spaces, and with accents encoded one way, whichever system wrote it."""
    return unicodedata.normalize("NFC", " ".join(label.split()))


def labelled_photo(
    origin: Path,
    path: Path,
    objects: Iterable[LabelledObject],
    stated: tuple[float | None, float | None] = (None, None),
    content: bytes | None = None,
) -> LabelledPhoto:
    """Fit the objects that the file `origin` lists, for a photo of the `stated` size, to the photo as it is."""
    actual = photo_size(path, io.BytesIO(content) if content else None)
    size = (round(stated[0]), round(stated[1])) if stated[0] and stated[1] else actual[:2]
    _check_size(origin, path, size, actual)
    kept = []
    for found in objects:
        label = clean_label(found.label)
        if not label:
            raise KeepsightError(f"{origin}: an object in {path.name} has no name; give it one")
        if not all(map(math.isfinite, found.box)):
            raise KeepsightError(f"{origin}: the box of {label!r} in {path.name} is not four numbers; correct it")
        x, y, width, height = scaled(found.box, actual.width / size[0], actual.height / size[1])
        drawn = bounds_of([(x, y), (x + width, y + height)])  # it may have been drawn from any corner
        x, y, width, height = (round(value, 2) for value in inside(drawn, actual.width, actual.height))
        if not (width >= SMALLEST_SIDE and height >= SMALLEST_SIDE):
            _log.warning("%s: left out a box of %r that is tiny or outside %s", origin, label, path.name)
        else:
            kept.append(replace(found, label=label, box=(x, y, width, height)))
    return LabelledPhoto(path, tuple(kept), size, content)


def _check_size(origin: Path, path: Path, size: Size, actual: PhotoSize) -> None:
    if size == actual[:2]:
        return
    facts = f"{origin} gives {path.name} as {size[0]}x{size[1]}, but it is {actual.width}x{actual.height}"
    if actual.sideways and size == (actual.height, actual.width):
        raise KeepsightError(
            f"{facts} once its EXIF rotation is applied, so its boxes may be meant either way; "
            "correct the size if they were drawn on the upright photo, or else remove the rotation"
        )
    same_shape = math.isclose(size[0] * actual.height, size[1] * actual.width, rel_tol=_SAME_SHAPE)
    if not same_shape or min(size) <= 0 or size[0] * size[1] > MOST_PIXELS:
        raise KeepsightError(f"{facts}; use the photo that was labelled")
    _log.warning("%s; its boxes are scaled to match", facts)
