"""The stages of the search, in order, over one frame."""

import math
import time
from typing import NamedTuple

import numpy as np

from .compiled import Compiled
from .detection import Detection
from .search import scoring
from .search.alignment import align, diverse
from .search.classification import Matches, classify, whitened
from .search.colours import compare_colours
from .search.evidence import clues_of, evidence_of, veto_of
from .search.hypotheses import THOROUGH, propose, search_scratch, warps_of
from .search.layout import CELL_BYTES, FINE_GRID, ColourMode, Effort, Linked
from .search.patches import describe_warps
from .search.places import best_places, best_poses
from .search.pyramid import Pyramid, Pyramids

_PRIOR = 0.5  # weight of the first stage's score, beside the alignment's match, in choosing who goes on
_FULL = 0.22  # objects found, to each hypothesis classified, from which a frame may hold more
_MOST_DOUBLINGS = 3  # of the effort, for such a frame
_USUAL_CELLS = 19_000  # in the pyramid of a 640x480 frame, which gets the whole effort
_LEAST_EFFORT = 0.2  # share of it that the smallest tile gets
_NEGATIVE_STEPS = 3
_WORTH_A_VETO = 0.15  # classification below which a hypothesis is not compared with negative examples


class Found(NamedTuple):
    """Hypotheses, the best first."""

    poses: np.ndarray
    warps: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    clues: np.ndarray  # (n, clues) from which the scores come

    def within(self, sizes: tuple[float, float]) -> "Found":
        """Return those whose size, the root of the box's area, lies within these bounds."""
        sides = self.boxes[:, 2:]
        areas = sides.prod(axis=1)
        kept = (sizes[0] ** 2 <= areas) & (areas <= sizes[1] ** 2) & (sides.min(axis=1) > 1)
        return Found(*(values[kept] for values in self))

    def detections(self, compiled: Compiled, min_score: float) -> list[Detection]:
        """Return those that reach a score, as a user sees them."""
        poses, warps, boxes, scores, _ = (values[self.scores >= min_score] for values in self)
        known = compiled.linked.poses
        rows = known.labels[poses], scores, boxes, scoring.part_boxes(known, poses, warps)
        return [
            Detection(compiled.labels[label], score, tuple(box), tuple(map(tuple, parts)))
            for label, score, box, parts in zip(*(values.tolist() for values in rows), strict=True)
        ]


class FrameSearch:
    """Holds the memory that is reused from frame to frame. `seconds` is what each stage took last time."""

    def __init__(self, linked: Linked, effort: Effort, sizes: tuple[float, float], resolution: float) -> None:
        self._linked, self._sizes, self._resolution = linked, sizes, resolution
        self._effort = effort.scaled(linked.poses, linked.learned)
        self._scratch = search_scratch(linked.poses, self._effort)
        self._proposals, self._scores = np.zeros((0, 4), np.int64), np.zeros(0, np.float32)
        self._pyramids, self._pyramid = Pyramids(), Pyramid(2, 2, 1, range(0))
        self._negatives = np.flatnonzero(linked.negative).astype(np.int32)  # as views are, or kernels compile anew
        self._view_counts = np.bincount(linked.labels[~linked.negative])
        self._untaught = np.linalg.pinv(linked.views.warps[:, :, :2])  # from each view's crop to its unit square
        self._began = 0.0
        self.seconds: dict[str, float] = {}
        self.find(np.zeros((64, 64, 3), np.uint8))  # so that the first real frame waits for no kernel

    def find(self, frame: np.ndarray) -> Found:
        """Search a BGR frame."""
        self._prepare(frame, self._sizes, self._resolution)
        return self._run(self._effort, self._pyramid.is_grey(), None).within(self._sizes)

    def find_in_tile(
        self, tile: np.ndarray, sizes: tuple[float, float] | None, labels: np.ndarray | None, grey: bool | None
    ) -> Found:
        """Search a piece of a frame, for the `labels` that are marked. The effort follows what there is to search."""
        self._prepare(tile, sizes or self._sizes, math.inf)
        share = min(self._pyramid.cells.data.size / (CELL_BYTES * _USUAL_CELLS), 1)
        share *= 1 if labels is None else labels.mean()
        effort = self._effort.times(max(math.sqrt(share), _LEAST_EFFORT))
        return self._run(effort, self._pyramid.is_grey() if grey is None else grey, labels).within(sizes or self._sizes)

    def _prepare(self, frame: np.ndarray, sizes: tuple[float, float], resolution: float) -> None:
        self._began, self.seconds = time.perf_counter(), {}
        self._pyramid = self._pyramids.for_sizes(frame.shape[0], frame.shape[1], sizes, resolution)
        self._pyramid.resize(frame)

    def _run(self, effort: Effort, grey: bool, labels: np.ndarray | None) -> Found:
        pyramid, mode = self._pyramid, self._linked.grey if grey else self._linked.colour
        if grey:
            pyramid.clear_up()
        self._lap("pyramid")
        pyramid.describe()
        self._lap("histograms")
        scanned = self._scan(mode)
        if labels is not None:
            wanted = labels[self._linked.poses.labels[scanned[0][:, 0]]]
            scanned = scanned[0][wanted], scanned[1][wanted]
        self._lap("search")
        found = self._follow_up(mode, effort, scanned)
        for _ in range(_MOST_DOUBLINGS):
            if not effort.classified or scoring.objects_among(found.boxes, found.scores) < _FULL * effort.classified:
                break
            effort = effort.times(2)
            found = self._follow_up(mode, effort, scanned)
        return found

    def _scan(self, mode: ColourMode) -> tuple[np.ndarray, np.ndarray]:
        """Return every hypothesis of the first stage and its score, until the next scan."""
        cells, poses = self._pyramid.cells, self._linked.poses
        effort = self._effort._replace(thorough_from=self._effort.thorough_from - self._pyramid.skipped)
        most = int((cells.table[:, 1] * cells.table[:, 2]).sum()) * THOROUGH * max(effort.nearest, 1)
        if most > len(self._proposals):
            self._proposals, self._scores = np.zeros((most, 4), np.int64), np.zeros(most, np.float32)
        found = propose(cells, poses, *mode[:3], effort, self._scratch, self._proposals, self._scores)
        return self._proposals[:found], self._scores[:found]

    def _follow_up(self, mode: ColourMode, effort: Effort, scanned: tuple[np.ndarray, np.ndarray]) -> Found:
        poses, pyramid = self._linked.poses, self._pyramid
        proposals, proposed = best_places(pyramid.cells, poses, effort, *scanned)
        if not effort.classified:
            warps = warps_of(pyramid.cells, poses, proposals)
            boxes = scoring.boxes_of(self._linked.views.outlines[poses.views[proposals[:, 0]]], warps, pyramid.shape)
            return Found(proposals[:, 0], warps, boxes, scoring.calibrated(2 * proposed), proposed[:, None])
        proposals, proposed = best_poses(pyramid.cells, poses, mode.pose_filters, effort, proposals)
        self._lap("poses")
        views, labels, priors = poses.views[proposals[:, 0]], poses.labels[proposals[:, 0]], _PRIOR * proposed
        warps = warps_of(pyramid.cells, poses, proposals)
        aligned = align(pyramid.pictures, mode.templates, views, warps, priors, labels, effort.rounds)
        best = diverse(aligned.matches + priors, aligned.warps, labels)[: effort.classified]
        best = best[aligned.matches[best] > effort.promising]
        self._lap("alignment")
        found = self._score(mode, proposals[best, 0], aligned.warps[best])
        self._lap("classification")
        return found

    def _score(self, mode: ColourMode, poses: np.ndarray, warps: np.ndarray) -> Found:
        linked, pyramid = self._linked, self._pyramid
        views, labels = linked.poses.views[poses], linked.poses.labels[poses]
        boxes = scoring.boxes_of(linked.views.outlines[views], warps, pyramid.shape)
        matches = self._classify(mode, views, warps)
        colours = compare_colours(pyramid.pictures, warps, linked.views.swatches[views])
        stretches = warps[:, :, :2] @ self._untaught[views]
        sizes = scoring.sizes_of(warps) * pyramid.pictures.scales[0, 0]
        clues = clues_of(matches, colours, stretches, sizes, self._view_counts[labels], mode is linked.grey)
        evidence = evidence_of(clues)
        if len(self._negatives):
            evidence -= self._vetoes(mode, views, boxes, matches.rigid)
        scores = scoring.calibrated(scoring.beside_the_best(evidence, labels))
        order = np.argsort(-scores, kind="stable")
        return Found(poses[order], warps[order], boxes[order], scores[order], clues.T[order])

    def _classify(self, mode: ColourMode, views: np.ndarray, warps: np.ndarray) -> Matches:
        descriptors = describe_warps(self._pyramid.pictures, warps, FINE_GRID)
        rows = whitened(descriptors, self._linked.whitening, mode is self._linked.grey)
        return classify(rows, mode.classifiers, views)

    def _vetoes(self, mode: ColourMode, own: np.ndarray, boxes: np.ndarray, classified: np.ndarray) -> np.ndarray:
        """Look in each box for the negative examples of its label. `own` is the view that matched there."""
        rivals = self._linked.labels[own, None] == self._linked.labels[self._negatives]
        hypotheses, negatives = np.nonzero(rivals & (classified > _WORTH_A_VETO)[:, None])
        views, warps = self._negatives[negatives], scoring.warps_around(boxes[hypotheses])
        budgets = [len(views), *[self._effort.classified] * _NEGATIVE_STEPS]
        priors = np.zeros(len(views), np.float32)
        aligned = align(self._pyramid.pictures, mode.templates, views, warps, priors, views, budgets)
        best = np.argsort(-aligned.matches, kind="stable")[: 2 * self._effort.classified]
        vetoes = np.zeros_like(classified)
        as_negative = self._classify(mode, views[best], aligned.warps[best]).rigid
        pairs = views[best], own[hypotheses[best]]
        first, second = (mode.classifiers.directions[of] * mode.classifiers.lines[of, :1] for of in pairs)
        lost = veto_of(classified[hypotheses[best]], as_negative, (first * second).sum(axis=1))
        np.maximum.at(vetoes, hypotheses[best], lost)
        return vetoes

    def _lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage], self._began = self.seconds.get(stage, 0) + now - self._began, now
