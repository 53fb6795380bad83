"""Labels video without the tutor: an object is followed from where it is clearly detected, forwards and backwards."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..boxes import Box, iou
from ..detection import DEFAULT_MIN_SCORE, Detection
from ..model import Model
from .flow import Trail
from .sightings import Sighting, Still, evenly
from .threads import Threads

_EVERY = 3  # frames between searches
_AGREEMENT = 0.7  # IoU of the boxes that the two directions give
_REACH = 60  # frames for which one direction alone is believed
_MOST_STILLS = 120
_STRETCH_STILLS = 20  # at most, from one stretch

_Followed = tuple[Box, float, bool]
"""An object's box, a score, and whether that is sure."""


class Start(NamedTuple):
    """An object is followed through a stretch that has so many `detections` of it with at least this `score`."""

    score: float
    detections: int


WARY = Start(0.7, 2)  # one detection alone may be chance
EAGER = Start(DEFAULT_MIN_SCORE, 1)  # for when the tutor checks what was followed


class Continuity:
    """A `Labelling` of a few frames from each stretch of consecutive ones."""

    def __init__(
        self, model: Model, stretches: Iterable[Sequence[Still]], threads: Threads, start: Start = WARY
    ) -> None:
        kept: list[list[tuple[Still, dict[str, _Followed]]]] = []
        for stretch in stretches:
            kept.append(_labelled(stretch, model, threads, start))
            kept = [evenly(frames, min(_MOST_STILLS // len(kept), _STRETCH_STILLS)) for frames in kept]
        labelled = [frame for frames in kept for frame in frames]
        self.stills = [still for still, _ in labelled]
        self.sightings = [
            Sighting(number, label, *followed)
            for number, (_, objects) in enumerate(labelled)
            for label, followed in objects.items()
        ]

    def is_wrong(self, still: int, found: Detection) -> bool:
        """It may be right only where the trail was lost, in a source that has shown the object."""
        sighted = {seen.still for seen in self.sightings if seen.label == found.label}
        return still in sighted or all(self.stills[other].source != self.stills[still].source for other in sighted)


def _labelled(
    stretch: Sequence[Still], model: Model, threads: Threads, start: Start
) -> list[tuple[Still, dict[str, _Followed]]]:
    images = [still.image for still in stretch]
    found: list[list[Detection]] = [[] for _ in images]
    found[::_EVERY] = threads.detect(model, images[::_EVERY])
    trails = threads.map(lambda label: _follow(images, found, label, start), model.labels)
    followed = dict(zip(model.labels, trails, strict=True))
    return [
        (still, {label: seen[frame] for label, seen in followed.items() if frame in seen})
        for frame, still in enumerate(stretch)
    ]


def _follow(images: list[np.ndarray], found: list[list[Detection]], label: str, start: Start) -> dict[int, _Followed]:
    """Return the object's place by frame."""
    clear = [[one.box for one in frame if one.label == label and one.score >= start.score] for frame in found]
    if sum(map(bool, clear)) < start.detections:
        return {}
    directions: dict[int, list[tuple[int, Box]]] = {}
    for order in range(len(images)), reversed(range(len(images))):
        trail = Trail()
        for frame in order:
            if box := trail.advance(images[frame], clear[frame]):
                directions.setdefault(frame, []).append((trail.frames_undetected, box))
    followed = {}
    for frame, boxes in directions.items():
        age, box = min(boxes)
        sure = iou(boxes[0][1], boxes[1][1]) >= _AGREEMENT if len(boxes) == 2 else age <= _REACH
        followed[frame] = box, 1.0 if sure else 0.5, sure
    return followed
