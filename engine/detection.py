"""What the detector reports, and how overlapping reports are reduced to one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .boxes import Box, iou, shared_area

DEFAULT_MIN_SCORE = 0.5
"""Scores are calibrated so that this threshold suits any model."""

_SAME_OBJECT = 0.3  # IoU above which two boxes of one label are one object
_NESTED = 0.7  # share of the smaller box inside the larger, above which two boxes of one label are one object
_SAME_PLACE = 0.6  # IoU above which two labels compete for one object


@dataclass(frozen=True, slots=True)
class Detection:
    """One object in one picture.

    `score` lies in [0, 1]. `box` is x, y, width and height, in the upright picture's pixels. `parts` are the boxes
    where its view's parts lie.
    """

    label: str
    score: float
    box: Box
    parts: tuple[Box, ...] = field(default=(), repr=False, compare=False)

    def __repr__(self) -> str:
        box = tuple(round(float(value), 1) for value in self.box)
        return f"Detection(label={self.label!r}, score={self.score:.3f}, box={box})"


def suppress(hypotheses: Iterable[Detection]) -> list[Detection]:
    """Keep the best of the hypotheses that describe one object, whatever their scale. Best first."""
    kept: list[Detection] = []
    for hypothesis in sorted(hypotheses, key=lambda found: -found.score):
        if not any(_explains(better, hypothesis) for better in kept):
            kept.append(hypothesis)
    return kept


def _explains(better: Detection, worse: Detection) -> bool:
    overlap = iou(better.box, worse.box)
    if better.label != worse.label or not overlap:
        return overlap > _SAME_PLACE
    smaller = min(better.box[2] * better.box[3], worse.box[2] * worse.box[3])
    return overlap > _SAME_OBJECT or shared_area(better.box, worse.box) > _NESTED * smaller
