"""COCO JSON: one file for all photos, with boxes, and masks as polygons or run lengths."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box, bounds_of

from .documents import Entry, angle, validated
from .labelled import LabelledObject, LabelledPhoto, Outline, labelled_photo
from .outlines import polygon_outline, run_length_outline, turned
from .photo_index import PhotoIndex

_log = logging.getLogger(__name__)


class _Image(Entry):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(Entry):
    id: str
    name: str


class _RunLengths(Entry):
    size: tuple[int, int]  # height, width
    counts: list[int] | str


class _Polygons(Entry):
    segmentation: list[list[float]]


class _Annotation(Entry):
    image_id: str
    category_id: str
    bbox: list[float] | None = None
    iscrowd: bool | None = None
    segmentation: Any = None
    attributes: Any = None  # CVAT's addition
    rotation: Any = None


class _File(Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


_Listed = TypeVar("_Listed", _Image, _Category)


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and bool({"categories", "annotations"} & document.keys())


def read_coco(path: Path, document: Any, index: PhotoIndex) -> list[LabelledPhoto]:
    """Return every photo that the file lists, those without objects too."""
    file = validated(_File, document, path)
    images, categories = _by_id(file.images, path, "images"), _by_id(file.categories, path, "categories")
    objects: dict[str, list[LabelledObject]] = {key: [] for key in images}
    for position, annotation in enumerate(file.annotations):
        place = f"{path}: annotations[{position}]"
        image, category = _key(annotation.image_id), categories.get(_key(annotation.category_id))
        if image not in images:
            raise KeepsightError(f"{place} has image_id {annotation.image_id}, which no image has; correct it")
        if category is None:
            raise KeepsightError(f"{place} has category_id {annotation.category_id}, which no category has; correct it")
        objects[image].append(_object(annotation, category.name, place))
    if any(annotation.iscrowd and annotation.attributes and annotation.segmentation for annotation in file.annotations):
        _log.warning("%s: masks with iscrowd 1 are left out; CVAT marks painted objects so, and 0 brings them in", path)
    return [
        labelled_photo(path, index.find(image.file_name, path), objects[key], (image.width, image.height))
        for key, image in images.items()
    ]


def _key(identifier: str) -> str:
    return identifier.strip().removesuffix(".0")  # a table library turns whole numbers into floats


def _by_id(entries: Iterable[_Listed], path: Path, section: str) -> dict[str, _Listed]:
    by_id: dict[str, _Listed] = {}
    for entry in entries:
        if by_id.setdefault(_key(entry.id), entry) != entry:
            raise KeepsightError(f"{path}: two {section} have the id {entry.id}; give each its own")
    return by_id


def _object(annotation: _Annotation, label: str, place: str) -> LabelledObject:
    outline, box = _outline(annotation, place)
    if annotation.bbox and len(annotation.bbox) == 4:
        x, y, width, height = annotation.bbox
        box = x, y, width, height
    elif annotation.bbox or box is None:
        raise KeepsightError(f"{place} has the bbox {annotation.bbox}; give it as [x, y, width, height]")
    attributes = annotation.attributes if isinstance(annotation.attributes, dict) else {}
    degrees = angle(attributes.get("rotation", annotation.rotation), place)
    return turned(LabelledObject(label, box, ignore=bool(annotation.iscrowd), outline=outline), degrees)


def _outline(annotation: _Annotation, place: str) -> tuple[Outline | None, Box | None]:
    """Return the annotation's outline and, where it has no box of its own, the box around that."""
    if not annotation.segmentation:
        return None, None
    try:
        if isinstance(annotation.segmentation, dict):
            runs = validated(_RunLengths, annotation.segmentation, place)
            outline = run_length_outline(runs.counts, runs.size[::-1])
            x, y, width, height = (0, 0, 0, 0) if annotation.bbox else cv2.boundingRect(outline(runs.size[::-1]))
            return outline, (x, y, width, height)
        lists = validated(_Polygons, {"segmentation": annotation.segmentation}, place).segmentation
        polygons = [np.reshape(corners, (-1, 2)) for corners in lists if corners]
    except ValueError as error:
        raise KeepsightError(f"{place} has a segmentation that cannot be read ({error}); export it again") from None
    return (polygon_outline(polygons), bounds_of(np.concatenate(polygons).tolist())) if polygons else (None, None)
