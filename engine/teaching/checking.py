"""Searches a few of the pictures that a model was just shown, and says why a box in them was not found."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box, iou, scaled, size_of
from ..compiled import Compiled
from ..detection import DEFAULT_MIN_SCORE, Detection, suppress
from ..frame_search import FrameSearch
from ..options import SearchOptions
from ..pictures.pixels import shrunk
from ..pictures.view import View, as_bgr, checked_label, clipped_box
from ..search.layout import Effort
from ..sizes import DEFAULT_RESOLUTION, SMALLEST_FOUND
from .material import Crop, Material
from .report import detail_of

MOST_CHECKED = 6
"""Views, in one teaching."""

_FOUND = 0.5  # IoU with the box that was shown
_THIN = 5  # times as long as wide
_LARGE = 0.9  # of the picture's width or height
_DARK = 50  # grey levels, on average
_FAINT = 3.0  # grey levels of detail
_REPEATS = 0.7  # correlation with another place in the picture
_GLANCE = 32  # pixels, the root of the area at which that is measured


class _Shown(NamedTuple):
    turn: int  # among the new views of its object
    number: int  # among the model's views, from 0
    picture: np.ndarray  # shrunk, as a search would
    box: Box
    zoom: float


class Check:
    """Keeps a sample of the views that follow the model's `earlier` ones: each object's first before any second."""

    def __init__(self, earlier: int) -> None:
        self._earlier = earlier
        self._shown: list[_Shown] = []

    def watching(self, views: Iterable[View]) -> Iterator[View]:
        """Pass the views on. One without a box, or whose whole picture is ignored, is a crop and no scene."""
        turns: Counter[str] = Counter()
        for index, view in enumerate(views, self._earlier):
            yield view
            if view.box is None or (0, 0, *view.image.shape[1::-1]) in map(tuple, view.ignore):
                continue
            label = checked_label(view.label)
            turn = turns[label] = turns[label] + 1
            if len(self._shown) < MOST_CHECKED or turn < self._shown[-1].turn:
                picture = shrunk(as_bgr(view.image), DEFAULT_RESOLUTION)
                zoom = max(picture.shape[:2]) / max(view.image.shape[:2])
                shown = _Shown(turn, index, picture, scaled(clipped_box(view, None), zoom, zoom), zoom)
                self._shown = sorted([*self._shown, shown], key=lambda one: one[:2])[:MOST_CHECKED]

    def misses(self, material: Material, compiled: Compiled) -> list[str]:
        """Return a sentence for each sampled view that a search at the defaults does not find."""
        if not self._shown:
            return []
        search = FrameSearch(compiled.linked, Effort(), SearchOptions().sizes, DEFAULT_RESOLUTION)
        sentences, searched, found = [], np.empty(0), []
        for shown in sorted(self._shown, key=lambda one: one.number):
            if not np.array_equal(shown.picture, searched):
                searched = shown.picture
                found = suppress(search.find(searched).detections(compiled, DEFAULT_MIN_SCORE))
            crop = material.views[shown.number]
            there = [one for one in found if iou(one.box, shown.box) >= _FOUND]
            if all(one.label != crop.label for one in there):
                cause = _cause(shown, crop, there)
                sentences.append(f"{crop.label} is not found in the picture of view {shown.number + 1}: {cause}")
        return sentences


def _cause(shown: _Shown, crop: Crop, rivals: list[Detection]) -> str:
    x, y, width, height = shown.box
    rows, columns = shown.picture.shape[:2]
    size = size_of(shown.box)
    if rivals:
        return f"it is taken for {rivals[0].label!r}; teach the sides on which they differ, or give both one label"
    if max(width, height) > _THIN * min(width, height):
        return "the box is probably too thin; draw it round a more compact part"
    if size / shown.zoom < SMALLEST_FOUND:
        pixels = math.floor(size / shown.zoom)
        return f"at {pixels} pixels it is too small; teach from closer, or search with --min-size {pixels}"
    if size < SMALLEST_FOUND:
        return (
            f"it is too small once the picture is shrunk to {DEFAULT_RESOLUTION} pixels; "
            "`run` and `find` look closer by themselves, but `detect` needs --resolution 0"
        )
    inside = shown.picture[math.floor(y) : math.ceil(y + height), math.floor(x) : math.ceil(x + width)]
    if inside.mean() < _DARK:
        return "it is probably too dark; teach it in better light"
    if detail_of(crop) < _FAINT:
        return "it is probably too plain; draw the box round its outline too, or round a part with print or edges"
    if max(width / columns, height / rows) > _LARGE:
        return "it is probably too large; teach from further away, or draw the box round a part of it"
    if min(x, y, columns - x - width, rows - y - height) < 1:
        return "the picture's edge probably cuts it off; teach from a picture that shows all of it"
    if _repeats(shown):
        return "its pattern probably repeats around it; draw the box round something that occurs only once"
    return "probably too little sets it apart from its surroundings; draw the box round all of it, or add another view"


def _repeats(shown: _Shown) -> bool:
    """Whether the box's content also fits half its width or height away, or further."""
    zoom = min(_GLANCE / size_of(shown.box), 1)
    picture = cv2.resize(shown.picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    x, y, width, height = map(math.floor, scaled(shown.box, zoom, zoom))
    matches = cv2.matchTemplate(picture, picture[y : y + height, x : x + width], cv2.TM_CCOEFF_NORMED)
    matches[max(y - height // 2, 0) : y + height // 2, max(x - width // 2, 0) : x + width // 2] = 0
    return bool(matches.max() > _REPEATS)
