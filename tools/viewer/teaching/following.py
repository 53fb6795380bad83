"""Following an object while the user turns it, to collect the views that the model lacks."""

from dataclasses import dataclass

import numpy as np

from keepsight.engine.boxes import Box
from keepsight.engine.learning.flow import Trail, is_inside, likeness, thumbnail

MOST_VIEWS = 8

_ALIKE = 0.8  # correlation above which a view adds nothing
_PROOF = 3  # frames for which the trail must go on after a view: just before it is lost, it may be wrong already
_PATIENCE = 15  # frames in which the detector may find a lost object again


@dataclass(frozen=True)
class Sighting:
    image: np.ndarray
    box: Box


class Follower:
    """The views between detections are the valuable ones, since they are those that the detector does not know yet.

    `lost` turns true, for good, when the object was followed and then stayed out of sight.
    """

    def __init__(self, known: list[Sighting]) -> None:
        self.box: Box | None = None
        self.has_seen_it = False
        self.kept: list[Sighting] = []
        self._thumbnails = [thumbnail(view.image, view.box) for view in known]
        self._trail = Trail()
        self._unproven: list[Sighting] = []
        self._frames_unseen = 0

    @property
    def lost(self) -> bool:
        return self.has_seen_it and self._frames_unseen > _PATIENCE

    def advance(self, image: np.ndarray, detected: list[Box]) -> None:
        """Take the next frame and the object's detections in it, best first. `box` is None while it is not seen."""
        if self.lost:
            return
        self.box = self._trail.advance(image, detected)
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
            new = thumbnail(sighting.image, sighting.box)
            if all(likeness(other, new) < _ALIKE for other in self._thumbnails):
                self._thumbnails.append(new)
                self.kept.append(sighting)
