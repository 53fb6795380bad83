"""Telling an object that is covered from one that has gone, by the look of the place where it rested.

Something that moves in front of an object brings an outline that was not there before. An object that is taken away
takes its outline with it. So the question is in which of two pictures the changed area has its outline.

Pictures here are BGR thumbnails of whole frames, all of one size, and a cell is one of their pixels.
"""

import math
from collections import deque
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine.boxes import Box, scaled

_SAMPLES = 7  # their median is the reference, so that a passer-by is no part of it
_SAMPLE_SECONDS = 0.5
_FEWEST_CELLS = 5  # to a side of a place; smaller ones match by chance
_MARGIN = 0.2  # of the object's size: its shadow, and the error of its box
_LEAST_ELSEWHERE = 0.2  # of the picture, by which light and camera are judged

_DARK = 25  # mean grey level below which a picture says little
_FLAT = 0.15  # of the contrast that there was; with less, the lens is covered
_BRIGHTNESS_CHANGE = 1.3  # as a ratio
_COLOUR_CHANGE = 2.0
_FAINTEST_COLOUR = 1.0  # grey levels; below it, a picture is grey
_TONE_STEPS = 8
_TONE_STRIDE = 13  # one cell in this many is enough to learn the tones and the noise
_LEAST_SHIFT = 0.3  # cells
_GOOD_FIT = 0.1  # a misfit that needs no correction for light or for a nudge
_BETTER_FIT = 0.8  # a correction must leave at most this share of the misfit

_SAME_EDGES = 0.7  # correlation
_TILES = 4  # to a side of the picture
_SAME_TILES = 1  # with fewer, the camera looks at something else
_FAINTEST_EDGES = 3.0  # grey levels a cell
_FEW_DETAILS = 0.4  # of the cells that had an edge

_LEAST_CHANGE = 16  # grey levels
_NOISE_MARGIN = 4.0  # times the median cell's change
_HIGHEST_THRESHOLD = 40
_BLACK = 30  # grey levels added before two pictures are divided, or noise would decide in the dark
_SOFT_SLOPE = 0.06  # of the brightness, a cell
_FADED = 0.3  # of an area with no edge in it; if this much is unchanged, the rest is light
_LEAST_TOUCHED = 0.25  # of the place's edges; with less change, the object is still there
_SAME_OBJECT = 0.85  # correlation of the place's edges, above which only the light on it has changed
_AROUND = 0.4  # of the object's size
_ENGULFED = 0.75  # of the place and what lies around it; no object leaves so large a gap
_KEPT_EDGE = 0.3  # of its slope
_NEAR = 0.25  # of the object's size: the distance at which an outline counts for 1/e
_SPILL = 0.15  # of the place's area; more change than this beyond the margin has come from outside
_NEW_OUTLINE_SPILLING = 0.38  # share of the outline that must be new for a cover that reaches in from outside
_NEW_OUTLINE_WITHIN = 0.55  # and for one that is no larger than the object
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Thumbnail(NamedTuple):
    """A frame's thumbnail, with the size of the frame itself."""

    image: np.ndarray
    width: int
    height: int

    def in_shares(self, box: Box) -> Box:
        return scaled(box, 1 / self.width, 1 / self.height)

    def in_pixels(self, box: Box) -> Box:
        return scaled(box, self.width, self.height)


class Verdict(Enum):
    UNCHANGED = auto()
    RELIT = auto()
    """Unchanged, but not lit as when the detector last found it."""
    COVERED = auto()
    DARK = auto()
    """The whole picture is too dark or too flat to tell."""
    EMPTY = auto()


class Place:
    """Where an object rests, and how the picture looked while it was seen there."""

    def __init__(self) -> None:
        self.box: Box = (0, 0, 1, 1)
        """In shares of the picture's width and height. It follows a camera that is nudged."""
        self._reference_box: Box = self.box
        self._samples: deque[np.ndarray] = deque(maxlen=_SAMPLES)
        self._sampled = -math.inf
        self._reference: np.ndarray | None = None

    def remember(self, picture: np.ndarray, box: Box, now: float) -> None:
        """Take in a picture in which the object is clearly seen."""
        if now - self._sampled < _SAMPLE_SECONDS:
            return
        if self._samples and not _is_lit_alike(picture, self._samples[-1], _elsewhere(picture, box)):
            self._samples.clear()
        self._samples.append(picture)
        self.box = self._reference_box = box
        self._sampled, self._reference = now, None

    def judge(self, picture: np.ndarray) -> Verdict:
        """Say what has become of the object, in a picture in which the detector does not find it."""
        if self._reference is None:
            self._reference = np.sort(self._samples, axis=0)[len(self._samples) // 2]
        elsewhere = _elsewhere(picture, self.box)
        lit_alike = _is_lit_alike(picture, self._reference, elsewhere)
        comparison = _Comparison(self._reference, picture, self._reference_box)
        self.box = comparison.box
        if not lit_alike and comparison.likeness() > _SAME_EDGES:
            self._reference, self._reference_box = picture, self.box  # so that what happens in this light is seen too
            verdict = Verdict.UNCHANGED
        elif comparison.is_flat or (not lit_alike and is_dark(picture)):
            verdict = Verdict.DARK
        else:
            verdict = comparison.judge()
        relit = verdict is Verdict.UNCHANGED and not _is_lit_alike(picture, self._samples[-1], elsewhere)
        return Verdict.RELIT if relit else verdict


class _Comparison:
    """The present picture beside the reference, which is moved and lit like it where that makes them more alike."""

    def __init__(self, before: np.ndarray, now: np.ndarray, box: Box) -> None:
        self._elsewhere = _elsewhere(now, box)
        if not _is_coloured_alike(before, now, self._elsewhere):
            before, now = _grey(before)[..., None], _grey(now)[..., None]
        self.box = box
        self._before: np.ndarray = before.astype(np.float32)
        self._now = now.astype(np.float32)
        contrasts = self._contrast(self._before), self._contrast(self._now)
        self.is_flat = contrasts[0] > _LEAST_CHANGE and contrasts[1] < _FLAT * contrasts[0]
        self._edges_now = _gradient(self._now)
        self._follow_camera()
        self._edges_before = _gradient(self._before)
        self._is_same_view = self._find_steady_tiles()
        if self._is_same_view:
            self._follow_light()
            self._edges_before = _gradient(self._before)
        self._place = self._cells(0)

    def likeness(self) -> float:
        """Return the correlation of the place's edges, which the light hardly changes."""
        return _correlation(self._edges_before[self._place], self._edges_now[self._place])

    def judge(self) -> Verdict:
        before, now = _steepness(self._before), _steepness(self._now)
        if not self._is_same_view:  # another scene has details of its own, and something near the lens has few
            details = [np.count_nonzero(slopes > _FAINTEST_EDGES) for slopes in (before, now)]
            return Verdict.COVERED if details[1] < _FEW_DETAILS * details[0] else Verdict.EMPTY
        changed = self._change_at_place(tolerance=np.minimum(before, now))
        touched = cv2.dilate(changed, _NEIGHBOURS)
        if (before * touched)[self._place].sum() <= _LEAST_TOUCHED * before[self._place].sum():
            return Verdict.UNCHANGED
        if self._is_engulfed(changed, before):
            return Verdict.COVERED
        outline = (touched - cv2.erode(changed, _NEIGHBOURS)) * self._closeness()
        gained, lost = (np.vdot(np.maximum(step, 0), outline) for step in (now - before, before - now))
        spill = np.count_nonzero(changed) - np.count_nonzero(changed[self._cells(_MARGIN)])
        needed = _NEW_OUTLINE_SPILLING if spill > _SPILL * changed[self._place].size else _NEW_OUTLINE_WITHIN
        if gained >= needed * (gained + lost):
            return Verdict.COVERED
        return Verdict.UNCHANGED if self.likeness() > _SAME_OBJECT else Verdict.EMPTY

    def _cells(self, margin: float) -> tuple[slice, slice]:
        return _cells(self._now, self.box, margin)

    def _contrast(self, picture: np.ndarray) -> float:
        return float(cv2.meanStdDev(_grey(picture), mask=self._elsewhere)[1].item())

    def _follow_camera(self) -> None:
        def misfit(before: np.ndarray) -> float:
            return 1 - _correlation(_gradient(before) * self._elsewhere, self._edges_now * self._elsewhere)

        if (unmoved := misfit(self._before)) < _GOOD_FIT:
            return
        height, width = self._now.shape[:2]
        window = cv2.createHanningWindow((width, height), cv2.CV_32F)
        (right, down), _ = cv2.phaseCorrelate(_grey(self._before), _grey(self._now), window)
        if math.hypot(right, down) < _LEAST_SHIFT:
            return
        shift = np.array([[1, 0, right], [0, 1, down]])
        moved = cv2.warpAffine(self._before, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        if misfit(moved := moved.reshape(self._now.shape)) < _BETTER_FIT * unmoved:
            self._before = moved
            self.box = self.box[0] + right / width, self.box[1] + down / height, *self.box[2:]

    def _follow_light(self) -> None:
        def misfit(before: np.ndarray) -> float:
            return cv2.mean((_difference(before, self._now) > _LEAST_CHANGE / 2).view(np.uint8), self._elsewhere)[0]

        if (unlit := misfit(self._before)) >= _GOOD_FIT:
            relit = _lit_like(self._before, self._now, self._elsewhere > 0)
            if misfit(relit) < _BETTER_FIT * unlit:
                self._before = relit

    def _find_steady_tiles(self) -> bool:
        """Narrow what light and noise are judged by to the tiles that nothing covers, however large the cover is.

        Return whether there are any. A camera that has been turned away shares none with the reference.
        """
        steady, same = np.zeros_like(self._elsewhere), []
        pictures = self._edges_before * self._elsewhere, self._edges_now * self._elsewhere, steady
        for before, now, mark in zip(*map(_tiles, pictures), strict=True):
            if np.linalg.norm(before) > _FAINTEST_EDGES * math.sqrt(before.size):
                same.append(_correlation(before, now) > _SAME_EDGES)
                mark[:] = same[-1]
        if np.count_nonzero(steady := steady & self._elsewhere) >= _TONE_STEPS * _TONE_STRIDE:
            self._elsewhere = steady
        return sum(same) >= min(_SAME_TILES, len(same) // _TILES)

    def _is_engulfed(self, changed: np.ndarray, steepness: np.ndarray) -> bool:
        """Tell whether what lay around the object has gone too. A cover may have the brightness but not the edges."""
        around = np.zeros(changed.shape, bool)
        around[self._cells(_AROUND)] = True
        whole = around.copy()
        around[self._cells(_MARGIN / 2)] = False
        edges = around & (steepness > _FAINTEST_EDGES)
        before, now = self._edges_before[edges], self._edges_now[edges]
        kept = (before * now.conj()).real > _KEPT_EDGE * np.abs(before) ** 2
        if kept.size >= _FEWEST_CELLS**2 and kept.mean() < 1 - _ENGULFED:
            return True
        return bool(around.any() and changed[whole].mean() > _ENGULFED)

    def _change_at_place(self, tolerance: np.ndarray) -> np.ndarray:
        """Return a mask of the changed areas that reach into the place. `tolerance` lets an edge move by a cell."""
        difference = _difference(self._before, self._now)
        noise = float(np.median(difference[self._elsewhere > 0][::_TONE_STRIDE]))
        changed = difference - tolerance > min(max(_NOISE_MARGIN * noise, _LEAST_CHANGE), _HIGHEST_THRESHOLD)
        changed &= ~self._only_relit(changed)
        areas = cv2.connectedComponents(cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS))[1]
        return (np.isin(areas, areas[self._place]) & (areas > 0)).view(np.uint8)

    def _only_relit(self, changed: np.ndarray) -> np.ndarray:
        """Return a mask of shadows and reflections. They fade into what is unchanged, where a thing has an edge."""
        gain = cv2.log(self._now + _BLACK) - cv2.log(self._before + _BLACK)
        soft = _steepness(gain.reshape(self._now.shape)) < _SOFT_SLOPE
        areas = cv2.connectedComponents(cv2.erode(soft.view(np.uint8), _NEIGHBOURS), connectivity=4)[1].astype(int)
        cells, unchanged = np.bincount(areas.ravel()), np.bincount(areas.ravel(), ~changed.ravel())
        faded = np.isin(areas, np.flatnonzero(unchanged > _FADED * cells)) & (areas > 0)
        return cv2.dilate(faded.view(np.uint8), _NEIGHBOURS).view(bool)

    def _closeness(self) -> np.ndarray:
        """Weigh cells by their distance from the place, since its changed area may run into others far away."""
        outside = np.ones_like(self._elsewhere)
        outside[self._place] = 0
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_3)
        return np.exp(-distance / (_NEAR * math.sqrt(outside[self._place].size)))


def is_dark(picture: np.ndarray) -> bool:
    return bool(picture.mean() < _DARK)


def _elsewhere(picture: np.ndarray, box: Box) -> np.ndarray:
    """Return a mask of the cells by which to judge the light, so that a bright object's going is not taken for dusk."""
    mask = np.ones(picture.shape[:2], np.uint8)
    mask[_cells(picture, box, _MARGIN)] = 0
    return mask if mask.mean() >= _LEAST_ELSEWHERE else np.ones_like(mask)


def _cells(picture: np.ndarray, box: Box, margin: float) -> tuple[slice, slice]:
    height, width = picture.shape[:2]
    x, y, across, down = box
    extra = margin * math.sqrt(across * width * down * height)
    return _span(y * height, down * height, extra, height), _span(x * width, across * width, extra, width)


def _span(start: float, length: float, extra: float, cells: int) -> slice:
    count = min(round(max(length, _FEWEST_CELLS) + 2 * extra), cells)
    first = min(max(round(start + length / 2 - count / 2), 0), cells - count)
    return slice(first, first + count)


def _tiles(picture: np.ndarray) -> list[np.ndarray]:
    return [tile for band in np.array_split(picture, _TILES) for tile in np.array_split(band, _TILES, axis=1)]


def _grey(picture: np.ndarray) -> np.ndarray:
    return picture[..., 0].copy() if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def _gradient(picture: np.ndarray) -> np.ndarray:
    """Return each cell's slope as a complex number, in grey levels a cell."""
    grey = _grey(picture)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    return cv2.merge([across, down]).view(np.complex64)[..., 0]


def _steepness(picture: np.ndarray) -> np.ndarray:
    """Return the slope of each cell's steepest channel, so that an edge between two colours counts too."""
    return np.maximum.reduce([np.abs(_gradient(channel[..., None])) for channel in cv2.split(picture)])


def _difference(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    return np.maximum.reduce(cv2.split(cv2.absdiff(before, now)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.vdot(first, second).real / max(math.sqrt(abs(np.vdot(first, first) * np.vdot(second, second))), 1))


def _lit_like(before: np.ndarray, now: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Map each channel's tones to those that most of their cells now have."""
    channels = []
    for old, new in zip(cv2.split(before), cv2.split(now), strict=True):
        pairs = np.stack([old[where], new[where]])[:, ::_TONE_STRIDE]
        order = np.argsort(pairs[0])[: pairs.shape[1] // _TONE_STEPS * _TONE_STEPS]
        tones, become = np.median(pairs[:, order].reshape(2, _TONE_STEPS, -1), axis=2)
        channels.append(np.minimum(old * np.interp(old, tones, (become + 1) / (tones + 1)), 255))
    return np.dstack(channels).astype(np.float32)


def _is_coloured_alike(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> bool:
    def colour(picture: np.ndarray) -> float:
        blue, green, red = cv2.split(picture)
        spread = sum(cv2.mean(cv2.absdiff(channel, green), where)[0] for channel in (blue, red)) / 2
        return max(spread, _FAINTEST_COLOUR)

    least, most = sorted([colour(first), colour(second)])
    return most < _COLOUR_CHANGE * least


def _is_lit_alike(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> bool:
    darker, brighter = sorted(sum(cv2.mean(picture, where)) + 1 for picture in (first, second))
    return brighter < _BRIGHTNESS_CHANGE * darker and _is_coloured_alike(first, second, where)
