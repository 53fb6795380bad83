"""The stages of the search, in order, over one frame."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._compiled import Compiled, Fitted
from ._detection import Box, Detection
from ._search import verdicts
from ._search.appraisal import appraise, whitened
from ._search.hypotheses import frames_of
from ._search.layout import FINE_GRID, POSE_SIZES, Effort, Palette
from ._search.patches import describe_frames
from ._search.places import best_places, best_poses
from ._search.pyramid import Pyramid
from ._search.searcher import Searcher
from ._search.second_look import align, diverse

_PRIOR = 0.5  # weight of the first stage's score, beside the second look's match, in choosing who goes on
_FULL = 0.33  # objects found, to each hypothesis appraised, from which a frame may hold more
_MOST_DOUBLINGS = 3  # of the effort, for such a frame
_SMALLEST_POSE, _LARGEST_POSE = min(POSE_SIZES), max(POSE_SIZES)
_LEEWAY = 1.25  # ratio by which an object may differ from a pose's size and still be proposed
_MOST_ZOOM = 2.0
_NEGATIVE_STEPS = 3
_WORTH_A_VETO = 0.15  # appraisal below which a hypothesis is not compared with negative examples


class Found(NamedTuple):
    """Hypotheses, the best first."""

    poses: np.ndarray
    frames: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray

    def detections(self, compiled: Compiled, min_score: float) -> list[Detection]:
        """Return those that reach a score, as a user sees them."""
        assert compiled.fitted
        poses, frames, boxes, scores = (values[self.scores >= min_score] for values in self)
        known = compiled.fitted.poses
        rows = known.labels[poses], scores, boxes, verdicts.part_boxes(known, poses, frames)
        return [
            Detection(compiled.labels[label], score, tuple(box), tuple(map(tuple, parts)))
            for label, score, box, parts in zip(*(values.tolist() for values in rows), strict=True)
        ]


class Finder:
    """Holds the memory that is reused from frame to frame. `seconds` is what each stage took last time."""

    def __init__(self, fitted: Fitted, effort: Effort, sizes: tuple[float, float], resolution: float) -> None:
        self._fitted, self._sizes, self._resolution = fitted, sizes, resolution
        self._effort = effort.scaled(fitted.poses)
        self._searcher = Searcher(fitted.poses, self._effort)
        self._pyramid = Pyramid(2, 2, 1, range(0))
        self._negatives = np.flatnonzero(fitted.views.negative)
        self._began = 0.0
        self.seconds: dict[str, float] = {}
        self.find(np.zeros((64, 64, 3), np.uint8), None)  # so that the first real frame waits for no kernel

    def find(self, frame: np.ndarray, regions: Sequence[Box] | None) -> Found:
        """Search a BGR frame: all of it, or near the regions."""
        fitted, self._began, self.seconds = self._fitted, time.perf_counter(), {}
        pyramid = self._pyramid_for(*frame.shape[:2])
        pyramid.resize(frame)
        palette = fitted.grey if pyramid.is_grey() else fitted.colour
        if palette is fitted.grey:
            pyramid.clear_up()
        self._lap("pyramid")
        pyramid.describe(regions)
        self._lap("histograms")
        scanned, effort = self._searcher.scan(pyramid.cells, palette.tree, palette.parts, palette.wholes), self._effort
        self._lap("search")
        found = self._follow_up(palette, effort, scanned)
        for _ in range(_MOST_DOUBLINGS):
            if not effort.appraised or verdicts.objects_among(found.boxes, found.scores) < _FULL * effort.appraised:
                break
            effort = effort.times(2)
            found = self._follow_up(palette, effort, scanned)
        return found

    def _follow_up(self, palette: Palette, effort: Effort, scanned: tuple[np.ndarray, np.ndarray]) -> Found:
        poses, pyramid = self._fitted.poses, self._pyramid
        guesses, proposed = best_places(pyramid.cells, poses, effort, *scanned)
        if not effort.appraised:
            frames = frames_of(pyramid.cells, poses, guesses)
            boxes = verdicts.boxes_of(self._fitted.views.outlines[poses.views[guesses[:, 0]]], frames, pyramid.shape)
            return Found(guesses[:, 0], frames, boxes, 0.5 + 0.5 * np.tanh(proposed))
        guesses, proposed = best_poses(pyramid.cells, poses, palette.wholes, effort, guesses)
        self._lap("poses")
        views, labels, priors = poses.views[guesses[:, 0]], poses.labels[guesses[:, 0]], _PRIOR * proposed
        frames = frames_of(pyramid.cells, poses, guesses)
        looks = align(pyramid.pictures, palette.templates, views, frames, priors, labels, effort.looks)
        best = diverse(looks.matches + priors, looks.frames, labels)[: effort.appraised]
        best = best[looks.matches[best] > effort.promising]
        self._lap("second look")
        found = self._judge(palette, guesses[best, 0], looks.frames[best], proposed[best])
        self._lap("appraisal")
        return found

    def _judge(self, palette: Palette, poses: np.ndarray, frames: np.ndarray, proposed: np.ndarray) -> Found:
        fitted, pyramid = self._fitted, self._pyramid
        views, labels = fitted.poses.views[poses], fitted.poses.labels[poses]
        boxes = verdicts.boxes_of(fitted.views.outlines[views], frames, pyramid.shape)
        appraised = self._appraise(palette, views, frames)
        evidence = verdicts.evidence_of(appraised, proposed, verdicts.sizes_of(frames) * pyramid.pictures.scales[0, 0])
        if len(self._negatives):
            evidence -= self._vetoes(palette, labels, boxes, appraised)
        scores = verdicts.calibrated(verdicts.beside_the_best(verdicts.wholes_first(evidence, boxes, labels), labels))
        sizes, order = np.sqrt(boxes[:, 2] * boxes[:, 3]), np.argsort(-scores, kind="stable")
        order = order[((self._sizes[0] <= sizes) & (sizes <= self._sizes[1]) & (boxes[:, 2:].min(axis=1) > 1))[order]]
        return Found(poses[order], frames[order], boxes[order], scores[order])

    def _appraise(self, palette: Palette, views: np.ndarray, frames: np.ndarray) -> np.ndarray:
        descriptors = describe_frames(self._pyramid.pictures, frames, FINE_GRID)
        rows = whitened(descriptors, self._fitted.filters, palette is self._fitted.grey)
        return appraise(rows, palette.appraisals, views)

    def _vetoes(self, palette: Palette, labels: np.ndarray, boxes: np.ndarray, appraised: np.ndarray) -> np.ndarray:
        """Look in each box for the negative examples of its label."""
        rivals = labels[:, None] == self._fitted.views.labels[self._negatives]
        hypotheses, negatives = np.nonzero(rivals & (appraised > _WORTH_A_VETO)[:, None])
        views, frames = self._negatives[negatives], verdicts.frames_around(boxes[hypotheses])
        budgets = [len(views), *[self._effort.appraised] * _NEGATIVE_STEPS]
        looks = align(
            self._pyramid.pictures, palette.templates, views, frames, np.zeros(len(views), np.float32), views, budgets
        )
        best, vetoes = np.argsort(-looks.matches, kind="stable")[: 2 * self._effort.appraised], np.zeros_like(appraised)
        as_negative = self._appraise(palette, views[best], looks.frames[best])
        np.maximum.at(vetoes, hypotheses[best], verdicts.veto_of(appraised[hypotheses[best]], as_negative))
        return vetoes

    def _pyramid_for(self, height: int, width: int) -> Pyramid:
        if self._pyramid.shape != (height, width):
            least, most = self._sizes
            wanted = math.sqrt(2) * _SMALLEST_POSE / least if least else 1
            zoom = min(self._resolution / max(height, width), max(wanted, 1), _MOST_ZOOM)
            first = math.floor(2 * math.log2(max(least * zoom / _SMALLEST_POSE, 1)))
            last = math.ceil(2 * math.log2(max(min(most, height + width) * zoom * _LEEWAY / _LARGEST_POSE, 1.1)))
            self._pyramid = Pyramid(height, width, zoom, range(first, max(first, last) + 1))
        return self._pyramid

    def _lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage], self._began = self.seconds.get(stage, 0) + now - self._began, now
