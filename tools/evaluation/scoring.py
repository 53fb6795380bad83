"""Judges detections against labels, and draws from the verdicts precision, recall, AP and the best thresholds."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, iou
from keepsight.engine.detection import DEFAULT_MIN_SCORE
from keepsight.engine.options import Thresholds

from ..datasets.labelled import LabelledObject
from ..datasets.truth import LabelledFrame

HIT_IOU = 0.5
_IGNORED_IOU = 0.3  # a detection that overlaps an ignored object of its label this much is not counted
_FALSE_PER_FRAME = (0.5, 0.01)  # where recall is read off the ROC curve
_NONE = Thresholds(0)

FEWEST_LABELLED = 10
"""Of an object. With fewer, its threshold would follow the accidents of a picture or two."""

# The labelled pictures show little of the clutter that the object will meet, so the lowest scores are never trusted.
_CANDIDATES = np.arange(15, 96, 5) / 100
_FALSE_COST = 2  # misses that a false detection is worth: a missed object may still be found in the next frame
_PULL = 4  # misses that a move across the whole scale must save, so that a move needs a reason


class Verdict(NamedTuple):
    """A detection, right or wrong, or an object that nothing found: that has no score and is no hit."""

    source: str
    frame: int
    label: str
    box: Box
    score: float | None
    hit: bool

    def reaches(self, thresholds: Thresholds) -> bool:
        return self.score is not None and self.score >= thresholds.of(self.label)


class Curve(NamedTuple):
    """What is counted as the threshold falls past each detection in turn."""

    precision: np.ndarray
    recall: np.ndarray
    false_per_frame: np.ndarray


@dataclass
class Scores:
    """The verdicts on some frames. Every frame is a test for every label."""

    frames: int = 0
    wanted: Counter[str] = field(default_factory=Counter)
    verdicts: list[Verdict] = field(default_factory=list)

    def add(self, source: str, frame: int, objects: Sequence[LabelledObject], detections: Iterable[Detection]) -> None:
        """Judge one frame. The best detection takes an object, and a second one on it is false."""
        free = [known for known in objects if not known.ignore]
        self.frames += 1
        self.wanted.update(known.label for known in free)
        for found in sorted(detections, key=lambda found: -found.score):
            overlaps = [iou(known.box, found.box) if known.label == found.label else 0.0 for known in free]
            hit = max(overlaps, default=0.0) >= HIT_IOU
            if hit:
                del free[overlaps.index(max(overlaps))]
            if hit or not any(_excuses(known, found) for known in objects):
                self.verdicts.append(Verdict(source, frame, found.label, found.box, found.score, hit))
        self.verdicts += [Verdict(source, frame, known.label, known.box, None, False) for known in free]

    def ranked(self, label: str | None = None, thresholds: Thresholds = _NONE) -> list[Verdict]:
        """Return the verdicts on detections, best first. A tie goes against the detector."""
        kept = [verdict for verdict in self.verdicts if label in (None, verdict.label) and verdict.reaches(thresholds)]
        return sorted(kept, key=lambda verdict: (-(verdict.score or 0), verdict.hit))

    def curve(self, label: str | None = None) -> Curve:
        """Return one label's curve, or that of all together, in which recall is the mean over the labels."""
        ranked = self.ranked(label)
        hits = np.cumsum([verdict.hit for verdict in ranked])
        counts = np.arange(1, len(ranked) + 1)
        shares = [1 / self.wanted[verdict.label] if verdict.hit else 0.0 for verdict in ranked]
        labels = 1 if label else max(len(self.wanted), 1)
        return Curve(hits / counts, np.cumsum(shares) / labels, (counts - hits) / self.frames)

    def average_precision(self, label: str) -> float:
        """Return the area under the label's precision-recall curve, with each dip filled from the right."""
        precision, recall, _ = self.curve(label)
        return float(np.maximum.accumulate(precision[::-1])[::-1] @ np.diff(recall, prepend=0))

    def mean_average_precision(self) -> float:
        return float(np.mean([self.average_precision(label) for label in self.wanted]))

    def recall_at(self, false_per_frame: float) -> float:
        """Return the mean recall at the lowest threshold that gives no more false detections than this."""
        curve = self.curve()
        return float(curve.recall[curve.false_per_frame <= false_per_frame].max(initial=0))

    def summary(self, min_score: float, own: Mapping[str, float] | None = None) -> dict[str, Any]:
        """Return the figures: all but AP at `min_score`, or at an object's `own` threshold."""
        thresholds = Thresholds(min_score, dict(own or {}))
        labels = sorted({*self.wanted, *(verdict.label for verdict in self.ranked(None, thresholds))})
        objects = {label: self._label_summary(label, thresholds) for label in labels}
        found, false = (sum(figures[key] for figures in objects.values()) for key in ("found", "false"))
        return {
            "frames": self.frames,
            "min_score": min_score,
            "mAP": self.mean_average_precision(),
            "precision": found / (found + false) if found + false else None,
            "recall": float(np.mean([objects[label]["recall"] for label in self.wanted])),
            "false_per_frame": false / self.frames,
            **{f"recall@{rate}": self.recall_at(rate) for rate in _FALSE_PER_FRAME},
            "objects": objects,
        }

    def _label_summary(self, label: str, thresholds: Thresholds) -> dict[str, Any]:
        ranked = self.ranked(label, thresholds)
        found, wanted = sum(verdict.hit for verdict in ranked), self.wanted[label]
        return {
            "min_score": thresholds.of(label),
            "labelled": wanted,
            "found": found,
            "false": len(ranked) - found,
            "precision": found / len(ranked) if ranked else None,
            "recall": found / wanted if wanted else None,
            "AP": self.average_precision(label) if wanted else None,
        }


def _excuses(known: LabelledObject, found: Detection) -> bool:
    return known.ignore and known.label == found.label and iou(known.box, found.box) >= _IGNORED_IOU


def score_frames(detect: Callable[[np.ndarray], Iterable[Detection]], frames: Iterable[LabelledFrame]) -> Scores:
    """Search each frame and judge the result. For AP, `detect` should have no threshold."""
    scores = Scores()
    for frame in frames:
        scores.add(frame.source, frame.number, frame.objects, detect(frame.image))
    return scores


def recommended_thresholds(scores: Scores) -> dict[str, float]:
    """Return the threshold with the least costly mistakes, for each object that is labelled often enough."""
    return {label: _best(scores, label) for label, count in sorted(scores.wanted.items()) if count >= FEWEST_LABELLED}


def _best(scores: Scores, label: str) -> float:
    ranked = scores.ranked(label)
    kept = np.array([verdict.score for verdict in ranked]) >= _CANDIDATES[:, None]
    gains = kept @ np.array([1 if verdict.hit else -_FALSE_COST for verdict in ranked])
    return float(_CANDIDATES[np.argmax(gains - _PULL * np.abs(_CANDIDATES - DEFAULT_MIN_SCORE))])
