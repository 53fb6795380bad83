"""Following an object while the user turns it, to collect the views that the model lacks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from keepsight.engine.boxes import Box
from keepsight.engine.learning.flow import Trail, is_inside, resemblance
from keepsight.engine.looks.comparing import CLEAR
from keepsight.engine.looks.look import Look, Picture

MOST_VIEWS = 8

_PROOF = 3  # frames for which the trail must go on after a view: just before it is lost, it may be wrong already
_PATIENCE = 15  # frames in which the detector may find a lost object again


@dataclass(frozen=True)
class Sighting:
    image: np.ndarray
    box: Box

    def look(self) -> Look:
        return Picture.of(self.image).look(self.box)


class Follower:
    """The views between detections are the valuable ones, since they are those that the detector does not know yet.

    It stays with the first track that it is given. `lost` turns true, for good, when the object was followed and
    then stayed out of sight.
    """

    def __init__(self, known: list[Sighting]) -> None:
        self.box: Box | None = None
        self.has_seen_it = False
        self.kept: list[Sighting] = []
        self._looks = [view.look() for view in known]
        self._trail = Trail()
        self._track: int | None = None
        self._unproven: list[Sighting] = []
        self._frames_unseen = 0

    @property
    def lost(self) -> bool:
        return self.has_seen_it and self._frames_unseen > _PATIENCE

    def advance(self, image: np.ndarray, detected: Mapping[int, Box]) -> None:
        """Take the next frame and the object's detections by track, best first. `box` is None while it is not seen."""
        if self.lost:
            return
        if self._track is None:
            self._track = next(iter(detected), None)
        self.box = self._trail.advance(image, [box for track, box in detected.items() if track == self._track])
        if self.box is None:
            self._frames_unseen += 1
            self._unproven.clear()
            return
        self.has_seen_it, self._frames_unseen = True, 0
        self._unproven.append(Sighting(image, self.box))
        if len(self._unproven) > _PROOF:
            self._keep_if_new(self._unproven.pop(0))

    def _keep_if_new(self, sighting: Sighting) -> None:
        if len(self.kept) < MOST_VIEWS and is_inside(sighting.box, sighting.image):
            new = sighting.look()
            if all(resemblance(other, new) < CLEAR for other in self._looks):
                self._looks.append(new)
                self.kept.append(sighting)
