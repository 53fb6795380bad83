"""How well each object was learned, and what the user can do about a weak one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..boxes import size_of
from ..compiled import Compiled
from ..search.layout import unit
from .material import Crop, Material

_SMALL = 32  # pixels, the root of a box's area
_STRONG = 16.0  # standard deviations from clutter at which an object's strength is 1
_GLANCE = 48  # pixels, the root of the area at which a view's detail is measured
_PLAIN = 1.0  # grey levels from one such pixel to the next, on average
_CONFUSABLE = 0.4  # cosine between the templates of two views


@dataclass(frozen=True)
class ObjectReport:
    label: str
    views: int
    strength: float
    warnings: tuple[str, ...]


def report_on(material: Material, compiled: Compiled) -> list[ObjectReport]:
    if not material.views:
        return []
    arrays, reports = {entry.id: entry.arrays for entry in compiled.entries}, []
    templates = [arrays[view.id].colour.templates for view in material.views]
    directions = unit(np.array([template.directions[0, 0] for template in templates], np.float32))
    for label in material.labels:
        own = [number for number, view in enumerate(material.views) if view.label == label]
        warnings = (*_poor_views(material, own), *_look_alikes(material, directions, own))
        strength = min(float(np.mean([templates[number].strengths for number in own])) / _STRONG, 1)
        reports.append(ObjectReport(label, len(own), strength, warnings))
    return reports


def _poor_views(material: Material, own: list[int]) -> Iterator[str]:
    if small := [number for number in own if size_of(material.views[number].box) < _SMALL]:
        yield f"{_named(small)} too small, under {_SMALL} pixels; teach from closer or from a larger picture"
    if plain := [number for number in own if detail_of(material.views[number]) < _PLAIN]:
        yield f"{_named(plain)} too plain to tell from a blank surface; show a side with print or edges, in good light"


def _look_alikes(material: Material, directions: np.ndarray, own: list[int]) -> Iterator[str]:
    cosines = (directions[own] @ directions.T).max(axis=0)
    rivals = {material.views[number].label for number in np.flatnonzero(cosines > _CONFUSABLE)}
    for rival in sorted(rivals - {material.views[own[0]].label}):
        yield f"confusable with {rival!r}; teach the sides on which they differ, or give both one label"


def _named(numbers: list[int]) -> str:
    """Users count views from 1."""
    listed = ", ".join(str(number + 1) for number in numbers)
    return f"view {listed} is" if len(numbers) == 1 else f"views {listed} are"


def detail_of(crop: Crop) -> float:
    """The mean gradient inside the object's outline, in the channel where it is largest."""
    zoom = min(_GLANCE / size_of(crop.box), 1)
    size = [max(round(side * zoom), 3) for side in crop.mask.shape[::-1]]
    picture, mask = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in (crop.picture, crop.mask))
    inside = cv2.erode(mask, np.ones((5, 5), np.uint8)) > 0
    gradients = np.hypot(*np.gradient(picture.astype(np.float32), axis=(0, 1))).max(axis=2)
    return float(gradients[inside].mean()) if inside.any() else math.inf
