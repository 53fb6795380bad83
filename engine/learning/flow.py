"""Carries a box from frame to frame where the detector has lost its object, and knows when to give up.

Median flow (Kalal et al., 2010) follows the surface, so it slides off an object that turns. The object's colours,
against those around it, pull each edge back (after Possegger et al., 2015). Looks judge the result: a box must resemble
the object as it was last detected or, as it turns, resemble the box before and stand out from its surroundings.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..boxes import Box, iou, size_of
from ..looks.comparing import CLEAR, Comparison
from ..looks.look import Look, Picture, sample
from ..looks.memory import Memory

_SAME_OBJECT = 0.6  # IoU above which a detection is of the object being followed, and not of a part of it
_GRID = 12  # points followed along each side of the box
_INSET = 0.12  # share of the box, at each edge, that is likely to be background
_RETURN_ERROR = 1.5  # pixels by which a point followed there and back may miss its start
_FEWEST_POINTS = 20
_UNCHANGED = 3 * CLEAR  # log odds from which the box is right whatever its colours

_SIDE, _RIM = 40, 20  # samples across the box, and beyond each of its edges, in which colours are counted
_REACH = 8  # samples by which colours may move an edge
_LEVELS = 12  # of each colour channel
_RENEWAL = 0.1  # share of the histograms that each frame replaces
_PULL = 0.5  # share of the way to where the colours put an edge
_LEAST_CONTRAST = 0.25  # between inside and outside, in the likelihood of being the object
_KEPT_CONTRAST = 0.75  # of that at the start
_SLID = 0.95  # of the best contrast so far, below which a detection's box is doubted
_ALIKE_CONTRAST = 0.03
_MOST_GROWTH = 1.6  # of the root of the area, either way
_WHOLE, _SHRUNK = 0.97, 0.8  # of the area in which the object was last seen whole
_BOX = np.s_[_RIM:-_RIM, _RIM:-_RIM]


class Trail:
    """One object through the frames: the detector's box where that is the same object, and else the flow's."""

    def __init__(self) -> None:
        self.frames_undetected = 0
        self._memory = Memory()
        self._flow: _Flow | None = None
        self._latest: Look | None = None

    def advance(self, image: np.ndarray, detected: Sequence[Box]) -> Box | None:
        """Take the next frame and the object's detections in it, best first. Return None while it is lost."""
        picture = Picture.of(image)
        flowed = self._flowed(image, picture)
        if flowed is None:
            self._flow = None
        box = next((box for box in detected if self._continues(picture, box, flowed)), None)
        self.frames_undetected = 0 if box else self.frames_undetected + 1
        # While the flow is preferred, the memory must keep up, or the object would not be known once the flow fails.
        if known := box or next((one for one in detected if self._continues(picture, one, None)), None):
            self._memory.keep(picture.look(known))
        if box and not (self._flow and self._flow.has_slid(image, box)):
            self._flow = _Flow(image, box, self._flow.best_contrast if self._flow else 0.0)
        else:
            box = flowed
        if box:
            self._latest = picture.look(box)
        return box

    def _continues(self, picture: Picture, box: Box, flowed: Box | None) -> bool:
        if self._latest is None:
            return True
        look = picture.look(box)
        odds = max(self._memory.resemblance(look), resemblance(self._latest, look))
        return odds >= 0 and iou(box, flowed) > _SAME_OBJECT if flowed else odds >= CLEAR

    def _flowed(self, image: np.ndarray, picture: Picture) -> Box | None:
        if not (self._flow and self._latest and (box := self._flow.carried(image))):
            return None
        if self._memory.resemblance(picture.look(box)) < _UNCHANGED:
            look = picture.look(box := self._flow.pulled(image, box))
            is_turning = resemblance(self._latest, look) >= CLEAR / 2 and self._flow.stands_out(image, box)
            if not is_turning and self._memory.resemblance(look) < CLEAR:
                return None
        self._flow.settle(image, box)
        return None if self._flow.is_a_part(picture, box) else box


class _Flow:
    """Moves a box that is known to be right, by the object's surface and its colours."""

    def __init__(self, image: np.ndarray, box: Box, best_contrast: float) -> None:
        self._grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        self._box = self._first_box = box
        self._whole = Picture.of(image), box
        colours = _colours_around(image, box)
        self._histograms = _histograms(colours)
        likelihood = self._likelihood(colours)
        self._first_contrast, self._first_edges = _contrast(likelihood), _edges(likelihood)
        self.best_contrast = max(best_contrast, self._first_contrast)

    def has_slid(self, image: np.ndarray, box: Box) -> bool:
        """Whether the colours say that a detection has slid off a turning object, with its pattern."""
        detected, flowed = (_contrast(self._likelihood(_colours_around(image, one))) for one in (box, self._box))
        return flowed >= _LEAST_CONTRAST and detected < min(_SLID * self.best_contrast, flowed + _ALIKE_CONTRAST)

    def carried(self, image: np.ndarray) -> Box | None:
        """Return where the surface has gone in the next frame."""
        before, self._grey = self._grey, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return _median_flow(before, self._grey, self._box) if before.shape == self._grey.shape else None

    def stands_out(self, image: np.ndarray, box: Box) -> bool:
        """Whether the colours still mark out a thing of about the first size."""
        contrast = _contrast(self._likelihood(_colours_around(image, box)))
        growth = size_of(box) / size_of(self._first_box)
        is_clear = contrast >= max(_LEAST_CONTRAST, _KEPT_CONTRAST * self._first_contrast)
        return is_clear and max(growth, 1 / growth) <= _MOST_GROWTH

    def is_a_part(self, picture: Picture, box: Box) -> bool:
        """An object that turns or recedes shows something new in its smaller box. One that is being hidden does not."""
        earlier, (x, y, width, height) = self._whole
        share = box[2] * box[3] / (width * height)
        if not _SHRUNK <= share < _WHOLE:
            self._whole = picture, box
        corners = ((left, top, box[2], box[3]) for left in (x, x + width - box[2]) for top in (y, y + height - box[3]))
        return share < _SHRUNK and any(resemblance(earlier.look(one), picture.look(box)) >= CLEAR for one in corners)

    def settle(self, image: np.ndarray, box: Box) -> None:
        self._histograms += _RENEWAL * (_histograms(_colours_around(image, box)) - self._histograms)
        self._box = box

    def _likelihood(self, colours: np.ndarray) -> np.ndarray:
        """A colour that was seen neither inside nor outside gets one half."""
        inside, outside = self._histograms + 1 / _SIDE**2
        return (inside / (inside + outside))[colours]

    def pulled(self, image: np.ndarray, box: Box) -> Box:
        moves = _edges(self._likelihood(_colours_around(image, box))) - self._first_edges
        left, top, right, bottom = (_PULL * moves / _SIDE * np.tile(box[2:], 2)).tolist()
        return box[0] + left, box[1] + top, box[2] + right - left, box[3] + bottom - top


def resemblance(earlier: Look, later: Look) -> float:
    return Comparison(earlier, later, moved=True).odds


def is_inside(box: Box, image: np.ndarray) -> bool:
    """Whether the picture's edge is clear of the box, and so cuts nothing off its object."""
    x, y, width, height = box
    return min(x, y, width, height, image.shape[1] - x - width, image.shape[0] - y - height) >= 1


def _colours_around(image: np.ndarray, box: Box) -> np.ndarray:
    """Return the number of each sample's colour, in and around a box."""
    across, down = box[2] * _RIM / _SIDE, box[3] * _RIM / _SIDE
    window = box[0] - across, box[1] - down, box[2] + 2 * across, box[3] + 2 * down
    levels = sample(image, window, (_SIDE + 2 * _RIM,) * 2).astype(np.intp) * _LEVELS // 256
    return levels @ (1, _LEVELS, _LEVELS**2)


def _histograms(colours: np.ndarray) -> np.ndarray:
    inside, both = (np.bincount(part.ravel(), minlength=_LEVELS**3) for part in (colours[_BOX], colours))
    return np.stack([inside / inside.sum(), (both - inside) / (both - inside).sum()])


def _contrast(likelihood: np.ndarray) -> float:
    inside = likelihood[_BOX]
    return float(inside.mean() - (likelihood.sum() - inside.sum()) / (likelihood.size - inside.size))


def _edges(likelihood: np.ndarray) -> np.ndarray:
    """Return the samples by which the left, top, right and bottom edges would move to fit the object best."""
    level = likelihood[_BOX].mean() - _contrast(likelihood) / 2
    profiles = likelihood[_RIM:-_RIM].mean(axis=0), likelihood[:, _RIM:-_RIM].mean(axis=1)
    inwards = [profile[::way][_RIM - _REACH : _RIM + _REACH] for way in (1, -1) for profile in profiles]
    left_out = np.cumsum(np.pad(np.array(inwards) - level, ((0, 0), (1, 0))), axis=1)
    return (left_out.argmin(axis=1) - _REACH) * np.array([1, 1, -1, -1])


def _median_flow(before: np.ndarray, after: np.ndarray, box: Box) -> Box | None:
    corner, size = np.array(box[:2]), np.array(box[2:])
    steps = np.linspace(_INSET, 1 - _INSET, _GRID)
    start = (corner + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * size).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(before, after, start, start.copy())
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, end, end.copy())
    reliable = np.logical_and(found, found_back).ravel() & (np.linalg.norm(back - start, axis=1) < _RETURN_ERROR)
    if reliable.sum() < _FEWEST_POINTS:
        return None
    start, end = start[reliable], end[reliable]
    first, second = np.triu_indices(len(start), 1)
    spans = [np.linalg.norm(points[first] - points[second], axis=1) for points in (start, end)]
    scale = np.median(spans[1] / spans[0])
    x, y = np.median(end - (start - corner) * scale, axis=0)
    return float(x), float(y), float(size[0] * scale), float(size[1] * scale)
