"""How well each object was learned, and what the user can do about a weak one."""

import math
from dataclasses import dataclass

import numpy as np

from .._compiled import Compiled
from .material import Material

_SMALL = 32  # pixels, the root of a box's area
_STRONG = 16.0  # standard deviations from clutter at which an object's strength is 1


@dataclass(frozen=True)
class ObjectReport:
    label: str
    views: int
    strength: float
    warnings: tuple[str, ...]


def report_on(material: Material, compiled: Compiled) -> list[ObjectReport]:
    reports = []
    for label in material.labels:
        assert compiled.fitted
        own = [number for number, view in enumerate(material.views) if view.label == label]
        small = [
            number
            for number in own
            if math.sqrt(material.views[number].box[2] * material.views[number].box[3]) < _SMALL
        ]
        warnings = [f"view {number} is too small; teach from closer" for number in small]
        strength = min(float(np.mean(compiled.fitted.colour.templates.strengths[own])) / _STRONG, 1)
        reports.append(ObjectReport(label, len(own), strength, tuple(warnings)))
    return reports
