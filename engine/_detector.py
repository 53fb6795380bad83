"""Finding a model's objects in a picture."""

import math
import os
import time
from collections.abc import Sequence

import numpy as np

from ._compiled import Compiled, Fitted
from ._detection import DEFAULT_MIN_SCORE, Box, Detection, shared_area, suppress
from ._errors import KeepsightError
from ._model import Model
from ._search.hypotheses import frames_of
from ._search.layout import Effort
from ._search.pyramid import Pyramid
from ._search.searcher import Searcher
from ._view import as_bgr

DEFAULT_RESOLUTION = 1280


class Detector:
    _least = 0

    def __init__(
        self,
        model: Model | Compiled,
        *,
        min_score: float = DEFAULT_MIN_SCORE,
        search: str = "tree",
        min_size: float | None = None,
        max_size: float | None = None,
        resolution: int | None = None,
    ) -> None:
        if search not in ("tree", "exact"):
            raise KeepsightError(f"search must be 'tree' or 'exact', not {search!r}")
        self._compiled = model._compiled if isinstance(model, Model) else model
        self._min_score, self._sizes = min_score, (min_size or 0, max_size or math.inf)
        self._resolution = DEFAULT_RESOLUTION if resolution is None else resolution or math.inf
        self._stage_seconds: dict[str, float] = {}
        self._pyramid: Pyramid | None = None
        if self._compiled.fitted:
            self._searcher = Searcher(self._compiled.fitted.poses, Effort(exact=search == "exact"))
            self.detect(np.zeros((64, 64, 3), np.uint8))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options) -> "Detector":
        return cls(Model.load(path), **options)

    def detect(self, image: np.ndarray) -> list[Detection]:
        return suppress(self._hypotheses(image))

    def _hypotheses(self, image: np.ndarray, regions: Sequence[Box] | None = None) -> list[Detection]:
        frame, fitted = as_bgr(image), self._compiled.fitted
        if fitted is None or regions == []:
            return []
        times = [time.perf_counter()]
        if self._pyramid is None or self._pyramid.shape != frame.shape[:2]:
            self._pyramid = Pyramid(
                *frame.shape[:2],
                min(self._resolution / max(frame.shape), max(1, self._least / max(frame.shape))),
                range(99),
            )
        pyramid, searcher = self._pyramid, self._searcher
        pyramid.resize(frame)
        small = frame[::16, ::16].astype(np.int16)
        palette = fitted.grey if np.abs(small[..., 0] - small[..., 2]).mean() < 2 else fitted.colour
        times.append(time.perf_counter())
        pyramid.describe(regions)
        times.append(time.perf_counter())
        places, _ = searcher.propose(pyramid.cells, *palette[:3])
        times.append(time.perf_counter())
        guesses, scores = searcher.reconsider(pyramid.cells, palette.wholes, places)
        times.append(time.perf_counter())
        views = fitted.poses.views[guesses[:, 0]]
        looks = searcher.look(
            pyramid.pictures, palette.templates, views, frames_of(pyramid.cells, fitted.poses, guesses)
        )
        times.append(time.perf_counter())
        points = fitted.views.outlines[views] @ looks.frames[:, :, :2].swapaxes(1, 2) + looks.frames[:, None, :, 2]
        low, high = (np.clip(corner, 0, frame.shape[1::-1]) for corner in (points.min(axis=1), points.max(axis=1)))
        boxes = np.concatenate([low, high - low], axis=1)
        self._debug = views, boxes, scores, looks, palette, guesses
        final = 1 / (1 + np.exp(-14 * (looks.matches - 0.45)))
        found = [
            Detection(self._compiled.labels[fitted.views.labels[view]], score, tuple(box))
            for view, score, box in zip(views, final.tolist(), boxes.tolist(), strict=True)
            if score >= self._min_score
            and min(box[2:]) > 1
            and (regions is None or any(shared_area(box, region) for region in regions))
        ]
        times.append(time.perf_counter())
        self._stage_seconds = dict(
            zip(
                ("pyramid", "histograms", "search", "reconsider", "second look", "scoring"),
                np.diff(times).tolist(),
                strict=True,
            )
        )
        return found
