"""LabelMe JSON: one file a photo, with rectangles, polygons, circles and painted masks."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Base64Bytes, Field

from keepsight.engine.boxes import bounds_of
from keepsight.engine.pictures.photos import decode_photo

from .documents import Entry, validated
from .labelled import LabelledObject, LabelledPhoto, labelled_photo
from .outlines import placed_outline, polygon_object
from .photo_index import PhotoIndex

_log = logging.getLogger(__name__)

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_IGNORED = "__ignore__"
_CIRCLE_CORNERS = 48


class _Shape(Entry):
    label: str
    points: list[tuple[float, float]] = Field(min_length=1)
    shape_type: str | None = None
    group_id: str | None = None
    mask: Base64Bytes | None = None


class _File(Entry):
    shapes: list[_Shape]
    imagePath: str = ""
    imageData: Base64Bytes | None = None
    imageWidth: float | None = None
    imageHeight: float | None = None


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read_labelme(path: Path, document: Any, index: PhotoIndex) -> LabelledPhoto:
    """Return the file's photo, which it may hold itself. Shapes of one label and group are one object."""
    file = validated(_File, document, path)
    objects = []
    groups = defaultdict(list)
    for position, shape in enumerate(file.shapes):
        points = np.array(shape.points)
        if shape.shape_type in _WITHOUT_AREA:
            _log.warning("%s: left out the %s %r, which has no area", path, shape.shape_type, shape.label)
        elif shape.label == _IGNORED:
            objects.append(LabelledObject(shape.label, bounds_of(_polygon(shape).tolist()), ignore=True))
        elif shape.mask:
            x, y, _, _ = bounds_of(points.tolist())
            patch = decode_photo(shape.mask, f"{path}: the mask of shapes[{position}]")
            box = x, y, patch.shape[1], patch.shape[0]
            objects.append(LabelledObject(shape.label, box, outline=placed_outline(patch, int(x), int(y))))
        else:
            groups[shape.label, shape.group_id or position].append(_polygon(shape))
    objects += [polygon_object(label, polygons) for (label, _), polygons in groups.items()]
    size = file.imageWidth, file.imageHeight
    photo = index.namesake(path) or index.named(file.imagePath, path)
    if photo is None and file.imageData:
        return labelled_photo(path, path, objects, size, file.imageData)
    return labelled_photo(path, photo or index.find(file.imagePath or path.stem, path), objects, size)


def _polygon(shape: _Shape) -> np.ndarray:
    points = np.array(shape.points)
    if shape.shape_type == "circle":  # its centre, and a point on it
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
        return points[0] + math.dist(points[0], points[-1]) * np.column_stack([np.cos(angles), np.sin(angles)])
    if len(points) == 2:  # a rectangle's opposite corners
        (left, top), (right, bottom) = points
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return points
