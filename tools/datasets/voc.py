"""XML with one file a photo: Pascal VOC, and the LabelMe 3.0 that CVAT exports, which has the same frame."""

import math
import os
import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import bounds_of
from keepsight.engine.pictures.photos import read_photo

from .documents import angle, child_text, number
from .labelled import LabelledObject, LabelledPhoto, labelled_photo
from .outlines import placed_outline, polygon_object, polygon_outline, turned, turned_corners
from .photo_index import PhotoIndex

_TRUE = ("1", "1.0", "true", "yes")


def is_voc(root: Element) -> bool:
    return root.tag.rpartition("}")[2] == "annotation"


def read_voc(path: Path, root: Element, index: PhotoIndex) -> LabelledPhoto:
    """Return the photo that has the file's own name or else the one that it names: renaming leaves that stale."""
    photo = index.namesake(path) or index.find(child_text(root, "filename") or path.stem, path)
    objects = [
        _turned_object(element, path, f"{path}: object {count}")
        for count, element in enumerate(root.iterfind("{*}object"), 1)
        if child_text(element, "deleted").lower() not in _TRUE
    ]
    width = child_text(root, "size/width") or child_text(root, "imagesize/ncols") or "0"
    height = child_text(root, "size/height") or child_text(root, "imagesize/nrows") or "0"
    return labelled_photo(path, photo, objects, (number(width, f"{path}: width"), number(height, f"{path}: height")))


def _turned_object(element: Element, path: Path, place: str) -> LabelledObject:
    """CVAT writes an angle as <attribute><name/><value/></attribute> in VOC, and as `rotation=30` in LabelMe."""
    attributes = dict(re.findall(r"(\w+)=([^,\s]*)", child_text(element, "attributes")))
    for attribute in element.iterfind("{*}attributes/{*}attribute"):
        attributes[child_text(attribute, "name")] = child_text(attribute, "value")
    degrees = angle(attributes.get("rotation", child_text(element, "rotation")), place)
    return turned(_object(element, path, place), degrees)


def _object(element: Element, path: Path, place: str) -> LabelledObject:
    label = child_text(element, "name")
    polygon = _polygon(element, place)
    outline = None if polygon is None else polygon_outline([polygon])
    difficult = child_text(element, "difficult").lower() in _TRUE
    if child_text(element, "robndbox/angle"):
        corners = _rolabelimg_corners(element, place)
        return LabelledObject(label, bounds_of(corners.tolist()), difficult, polygon_outline([corners]))
    if element.find("{*}bndbox") is not None:
        return LabelledObject(label, bounds_of(_corners(element, "bndbox", place).tolist()), difficult, outline)
    if polygon is not None:
        return polygon_object(label, [polygon])
    if element.find("{*}segm") is None:
        raise KeepsightError(f"{place} has neither a bndbox nor a polygon; add one")
    mask = path.parent / "Masks" / PureWindowsPath(child_text(element, "segm/mask")).name
    outline = placed_outline(read_photo(mask), 0, 0) if os.path.isfile(mask) else None
    return LabelledObject(label, bounds_of(_corners(element, "segm/box", place).tolist()), outline=outline)


def _corners(element: Element, parent: str, place: str) -> np.ndarray:
    tags = [f"{parent}/{edge}" for edge in ("xmin", "ymin", "xmax", "ymax")]
    return np.reshape([number(child_text(element, tag), f"{place}: {tag}") for tag in tags], (2, 2))


def _rolabelimg_corners(element: Element, place: str) -> np.ndarray:
    tags = [f"robndbox/{part}" for part in ("cx", "cy", "w", "h", "angle")]
    x, y, width, height, radians = (number(child_text(element, tag), f"{place}: {tag}") for tag in tags)
    return turned_corners((x - width / 2, y - height / 2, width, height), math.degrees(radians))


def _polygon(element: Element, place: str) -> np.ndarray | None:
    """LabelMe writes a corner as <pt><x/><y/></pt>, and Roboflow as <x1/><y1/>."""
    polygon = element.find("{*}polygon")
    if polygon is None:
        return None
    texts = [(child_text(point, "x"), child_text(point, "y")) for point in polygon.iterfind("{*}pt")]
    while x := child_text(polygon, f"x{len(texts) + 1}"):
        texts.append((x, child_text(polygon, f"y{len(texts) + 1}")))
    return np.array([[number(text, f"{place}: a corner") for text in corner] for corner in texts]) if texts else None
