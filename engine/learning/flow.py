"""Carries a box from frame to frame where the detector has lost its object, and knows when to give up.

Median flow (Kalal et al., 2010) follows the surface, so it slides off an object that turns. The object's colours,
against those around it, pull each edge back (after Possegger et al., 2015). A box is vouched for only while it looks
as it did at the start, or stands out from its surroundings as it did then.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..boxes import Box, iou, size_of

_SAME_OBJECT = 0.6  # IoU above which a detection is of the object being followed, and not of a part of it
_GRID = 12  # points followed along each side of the box
_INSET = 0.12  # share of the box, at each edge, that is likely to be background
_RETURN_ERROR = 1.5  # pixels by which a point followed there and back may miss its start
_FEWEST_POINTS = 20
_THUMBNAIL = 32  # pixels
_SLACK = 3  # thumbnail pixels by which two views may be out of line and still count as alike
_UNCHANGED = 0.8  # correlation with the first view, above which the box is right whatever its colours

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
    """One object through the frames: the detector's box where that agrees with the flow, and else the flow's."""

    def __init__(self) -> None:
        self.frames_undetected = 0
        self._tracker: FlowTracker | None = None

    def advance(self, image: np.ndarray, detected: Sequence[Box]) -> Box | None:
        """Take the next frame and the object's detections in it, best first. Return None while it is lost."""
        flowed = self._tracker.advance(image) if self._tracker else None
        if agreed := next((box for box in detected if flowed is None or iou(box, flowed) > _SAME_OBJECT), None):
            self.frames_undetected = 0
            if flowed is None or self._tracker is None:
                self._tracker = FlowTracker(image, agreed)
            elif not self._tracker.restart(image, agreed):
                return flowed
            return agreed
        self.frames_undetected += 1
        if flowed is None:
            self._tracker = None
        return flowed


class FlowTracker:
    """Starts from a box that is known to be right."""

    def __init__(self, image: np.ndarray, box: Box) -> None:
        self._best_contrast = 0.0
        self._start(image, box)

    def restart(self, image: np.ndarray, box: Box) -> bool:
        """Go on from a detection, unless the colours say that it has slid off the object with its pattern."""
        detected, flowed = (_contrast(self._likelihood(_colours_around(image, one))) for one in (box, self._box))
        if flowed >= _LEAST_CONTRAST and detected < min(_SLID * self._best_contrast, flowed + _ALIKE_CONTRAST):
            return False
        self._start(image, box)
        return True

    def _start(self, image: np.ndarray, box: Box) -> None:
        self._grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        self._box = self._first_box = box
        self._first_view = thumbnail(image, box)
        self._whole = _crop(image, box)
        colours = _colours_around(image, box)
        self._histograms = _histograms(colours)
        likelihood = self._likelihood(colours)
        self._first_contrast = _contrast(likelihood)
        self._best_contrast = max(self._best_contrast, self._first_contrast)
        self._first_edges = _edges(likelihood)

    def advance(self, image: np.ndarray) -> Box | None:
        """Return the box in the next frame. After None, the object is lost, and this tracker is of no more use."""
        before, self._grey = self._grey, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        box = _median_flow(before, self._grey, self._box) if before.shape == self._grey.shape else None
        if box is None:
            return None
        if likeness(self._first_view, thumbnail(image, box)) < _UNCHANGED:
            box = self._pulled(image, box)
            contrast = _contrast(self._likelihood(_colours_around(image, box)))
            if contrast < max(_LEAST_CONTRAST, _KEPT_CONTRAST * self._first_contrast):
                return None
            growth = size_of(box) / size_of(self._first_box)
            if max(growth, 1 / growth) > _MOST_GROWTH:
                return None
        if self._is_a_part(_crop(image, box)):
            return None
        self._histograms += _RENEWAL * (_histograms(_colours_around(image, box)) - self._histograms)
        self._box = box
        return box

    def _is_a_part(self, crop: np.ndarray) -> bool:
        """An object that turns or recedes shows something new in its smaller box. One that is being hidden does not."""
        if _SHRUNK * self._whole.size <= crop.size < _WHOLE * self._whole.size:
            return False
        shared = crop[: self._whole.shape[0], : self._whole.shape[1]]
        margin = min(shared.shape[:2]) // 10
        middle = shared[margin : shared.shape[0] - margin, margin : shared.shape[1] - margin]
        if crop.size < _SHRUNK * self._whole.size and _correlation(self._whole, middle) > _UNCHANGED:
            return True
        self._whole = crop
        return False

    def _likelihood(self, colours: np.ndarray) -> np.ndarray:
        """A colour that was seen neither inside nor outside gets one half."""
        inside, outside = self._histograms + 1 / _SIDE**2
        return (inside / (inside + outside))[colours]

    def _pulled(self, image: np.ndarray, box: Box) -> Box:
        moves = _edges(self._likelihood(_colours_around(image, box))) - self._first_edges
        left, top, right, bottom = (_PULL * moves / _SIDE * np.tile(box[2:], 2)).tolist()
        return box[0] + left, box[1] + top, box[2] + right - left, box[3] + bottom - top


def thumbnail(image: np.ndarray, box: Box) -> np.ndarray:
    return cv2.GaussianBlur(_resampled(image, box, _THUMBNAIL), (3, 3), 0)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation of two thumbnails."""
    return _correlation(first, second[_SLACK:-_SLACK, _SLACK:-_SLACK])


def is_inside(box: Box, image: np.ndarray) -> bool:
    """Whether the picture's edge is clear of the box, and so cuts nothing off its object."""
    x, y, width, height = box
    return min(x, y, width, height, image.shape[1] - x - width, image.shape[0] - y - height) >= 1


def _correlation(picture: np.ndarray, part: np.ndarray) -> float:
    return float(cv2.matchTemplate(picture, part, cv2.TM_CCOEFF_NORMED).max())


def _crop(image: np.ndarray, box: Box) -> np.ndarray:
    x, y, width, height = box
    return cv2.getRectSubPix(image, (max(round(width), 1), max(round(height), 1)), (x + width / 2, y + height / 2))


def _resampled(image: np.ndarray, box: Box, side: int) -> np.ndarray:
    return cv2.resize(_crop(image, box), (side, side), interpolation=cv2.INTER_AREA)


def _colours_around(image: np.ndarray, box: Box) -> np.ndarray:
    """Return the number of each sample's colour, in and around a box."""
    across, down = box[2] * _RIM / _SIDE, box[3] * _RIM / _SIDE
    window = box[0] - across, box[1] - down, box[2] + 2 * across, box[3] + 2 * down
    levels = _resampled(image, window, _SIDE + 2 * _RIM).astype(np.intp) * _LEVELS // 256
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
