"""What was in view beside an object is not that object, however much the detector takes it for one later."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, iou, scaled
from keepsight.engine.looks.comparing import Comparison
from keepsight.engine.looks.look import Picture

from .track import SAME_PLACE, SETTLED, Frame, Presence, Track

_WITNESS_SIDE = 640  # pixels


class Witness(NamedTuple):
    """A frame in which an object was surely seen, and the boxes of all its tracks in that picture's pixels."""

    image: np.ndarray
    boxes: list[Box]
    time: float = -math.inf


class Bystanders:
    def __init__(self) -> None:
        self.witnesses: dict[str, Witness] = {}
        """By label."""
        self._answers: dict[Detection, bool] = {}  # the planner gives the same detection for as long as nothing changes

    def witness(self, sure: Sequence[Track], tracks: Sequence[Track], frame: Frame) -> None:
        """Take in a frame, with the tracks that the detector is sure of in it."""
        for label in {track.label for track in sure if track.sure}:
            for track in tracks:
                track.was_beside |= track.label == label and track.rests and track.presence is Presence.THERE
            if frame.picture and (label not in self.witnesses or frame.now - self.witnesses[label].time >= SETTLED):
                image, zoom = frame.picture.shrunk(_WITNESS_SIDE)
                boxes = [
                    scaled(track.box(frame.now), zoom, zoom)
                    for track in tracks
                    if track.label == label and not track.is_bystander
                ]
                self.witnesses[label], self._answers = Witness(image, boxes, frame.now), {}

    def include(self, detection: Detection, picture: Picture) -> bool:
        """Tell whether a detection's place already looked like this while the object was seen elsewhere."""
        if (witness := self.witnesses.get(detection.label)) and detection not in self._answers:
            image, zoom = picture.shrunk(_WITNESS_SIDE)
            box, then = scaled(detection.box, zoom, zoom), Picture.of(witness.image)
            look, was_the_object = (
                Picture.of(image).look(box),
                any(iou(box, own) > SAME_PLACE / 2 for own in witness.boxes),
            )
            answer = not was_the_object and Comparison(then.look(then.align(look, box)), look).odds > 0
            self._answers = dict(list(self._answers.items())[-15:]) | {detection: answer}
        return self._answers.get(detection, False)
