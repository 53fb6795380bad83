"""What was made of the footage, by the tutor or by following objects through time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ..boxes import Box
from ..detection import Detection

Item = TypeVar("Item")


class Still(NamedTuple):
    """A frame or a photo that is learned from. `time` is in seconds, and None for a photo."""

    source: str
    time: float | None
    image: np.ndarray


@dataclass(frozen=True)
class Sighting:
    """An object in the still with this number. Only a `sure` one may become a view; the others may be asked about."""

    still: int
    label: str
    box: Box
    score: float
    sure: bool


class Labelling(Protocol):
    """Stands in for the labels that the footage lacks."""

    stills: list[Still]
    sightings: list[Sighting]

    def is_wrong(self, still: int, found: Detection) -> bool:
        """Return whether a detection that matches no sighting is to count as false."""


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]
