"""Tries each change to a model on the footage, and keeps it only if the fast detector then does better there."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..boxes import Box, iou, size_of, widened
from ..detection import DEFAULT_MIN_SCORE, Detection
from ..model import Model
from ..pictures.view import View
from .flow import is_inside
from .sightings import Labelling, Sighting, evenly
from .threads import Threads

_HIT = 0.5  # IoU
_NEAR = 0.2  # IoU above which a detection is of a sighting's object, if badly framed
_KNOWN = 0.9  # score from which the detector needs no further view of a sighting
_NOTICEABLE = 0.2  # score below which a false detection costs nothing
_FALSE_COST = 2.0  # beside a hit of the same score
_OWN_STILL = 0.6  # weight of a new view's hit on the very still that it was cut from
_LEAST_GAIN = 0.03
_SPARE_TRIES = 4  # for each object, beyond the views that it has room for
_SMALLEST_SIDE = 20  # pixels, the root of a view's area
_CLUTTER_STILLS = 8
_MARGIN = 0.25  # of the root of a sighting's area, around it, that is not taken for clutter
_LEAST_CLUTTER_GAIN = 1.0

Clutter = list[tuple[np.ndarray, list[Box]]]


class _Outcome(NamedTuple):
    """How a model does on the footage: its score on each sighting, and its false detections, by still."""

    hits: dict[Sighting, float]
    false: list[tuple[int, Detection]]
    misframed: list[Detection]

    def merit(self, label: str, tried: Sighting | None = None) -> float:
        """A hit counts by the root of its score: finding an object at all matters more than finding it clearly."""
        own = ((seen, math.sqrt(score)) for seen, score in self.hits.items() if seen.label == label)
        hits = (hit * (_OWN_STILL if seen == tried else 1 if seen.sure else seen.score) for seen, hit in own)
        false = sum(found.score - _NOTICEABLE for _, found in self.false if found.label == label)
        misframed = sum(found.score - _NOTICEABLE for found in self.misframed if found.label == label)
        return sum(hits) - _FALSE_COST * false - misframed

    def alarms(self, label: str) -> int:
        return sum(found.label == label and found.score >= DEFAULT_MIN_SCORE for _, found in self.false)


class Trial:
    """`model` is the best so far. It has gained the sightings in `views`, and `clutter`, marked with `round`."""

    def __init__(self, model: Model, labelling: Labelling, round: int, threads: Threads) -> None:
        self.model = model
        self.views: list[Sighting] = []
        self.clutter: Clutter = []
        self._labelling, self._round, self._threads = labelling, round, threads
        self._sightings: list[list[Sighting]] = [[] for _ in labelling.stills]
        for seen in labelling.sightings:
            self._sightings[seen.still].append(seen)
        self._outcome = self._measure(model)

    @property
    def false_alarms(self) -> list[tuple[int, Detection]]:
        return [(still, found) for still, found in self._outcome.false if found.score >= DEFAULT_MIN_SCORE]

    @property
    def missed_unsure(self) -> list[Sighting]:
        return [seen for seen, score in self._outcome.hits.items() if not seen.sure and score < DEFAULT_MIN_SCORE]

    def view_of(self, seen: Sighting) -> View:
        return View(self._labelling.stills[seen.still].image, seen.label, seen.box)

    def try_views(self, room: Mapping[str, int]) -> None:
        """Add up to `room` views of each object. One of each is tried at a time, since a search serves them all."""
        untried = [seen for seen in self._outcome.hits if seen.sure and self._is_whole(seen)]
        steps = max(room.values()) + _SPARE_TRIES
        for step in range(steps):
            self._threads.report("Trying new views", step / steps)
            added = Counter(seen.label for seen in self.views)
            untried = [seen for seen in untried if added[seen.label] < room[seen.label]]
            missed = [seen for seen in untried if self._outcome.hits[seen] < _KNOWN]
            tried = list({seen.label: seen for seen in sorted(missed, key=self._promise)}.values())
            if not tried:
                return
            untried = [seen for seen in untried if seen not in tried]
            self._try(tried)

    def try_clutter(self) -> None:
        """Add stills with false detections as clutter. That means fitting the whole model again."""
        stills = sorted({still for still, _ in self._outcome.false})
        if _FALSE_COST * sum(found.score - _NOTICEABLE for _, found in self._outcome.false) < _LEAST_CLUTTER_GAIN:
            return
        clutter = [
            (self._labelling.stills[still].image, [widened(seen.box, _MARGIN) for seen in self._sightings[still]])
            for still in evenly(stills, _CLUTTER_STILLS)
        ]
        model = self.model._add_learned([], clutter, self._round)
        model = model.refit(progress=lambda stage, share: self._threads.report(f"Trying new clutter: {stage}", share))
        before, after = self._outcome, self._measure(model)
        gain = sum(after.merit(label) - before.merit(label) for label in model.labels)
        if gain >= _LEAST_CLUTTER_GAIN and all(after.alarms(label) <= before.alarms(label) for label in model.labels):
            self.model, self.clutter, self._outcome = model, clutter, after

    def _promise(self, seen: Sighting) -> float:
        return min(seen.score, 1) * (1 - self._outcome.hits[seen])

    def _is_whole(self, seen: Sighting) -> bool:
        image = self._labelling.stills[seen.still].image
        return is_inside(seen.box, image) and size_of(seen.box) >= _SMALLEST_SIDE

    def _try(self, tried: list[Sighting]) -> None:
        model = self.model._add_learned(map(self.view_of, tried), [], self._round)
        before, after = self._outcome, self._measure(model)
        good = [
            seen
            for seen in tried
            if after.merit(seen.label, seen) - before.merit(seen.label, seen) >= _LEAST_GAIN
            and after.alarms(seen.label) <= before.alarms(seen.label)
        ]
        ids = [view.id for view in model._material.views[-len(tried) :]]
        self.model = model._without({id for id, seen in zip(ids, tried, strict=True) if seen not in good})
        self.views += good
        self._outcome = _merged(before, after, {seen.label for seen in tried if seen not in good})

    def _measure(self, model: Model) -> _Outcome:
        outcome = _Outcome(dict.fromkeys(self._labelling.sightings, 0.0), [], [])
        detections = self._threads.detect(model, [still.image for still in self._labelling.stills])
        for still, found in ((still, found) for still, all_found in enumerate(detections) for found in all_found):
            own = [(iou(seen.box, found.box), seen) for seen in self._sightings[still] if seen.label == found.label]
            overlap, seen = max(own, key=lambda pair: pair[0], default=(0, None))
            if seen and overlap >= _NEAR:
                if overlap >= _HIT:
                    outcome.hits[seen] = max(outcome.hits[seen], found.score)
                elif seen.sure and found.score > _NOTICEABLE:
                    outcome.misframed.append(found)
            elif found.score > _NOTICEABLE and self._labelling.is_wrong(still, found):
                outcome.false.append((still, found))
        return outcome


def _merged(before: _Outcome, after: _Outcome, unchanged: set[str]) -> _Outcome:
    """Return the outcome of a model that has the new views, except those of the `unchanged` objects."""

    def pick(label: str) -> _Outcome:
        return before if label in unchanged else after

    both = before, after
    return _Outcome(
        {seen: pick(seen.label).hits[seen] for seen in before.hits},
        [(still, found) for outcome in both for still, found in outcome.false if pick(found.label) is outcome],
        [found for outcome in both for found in outcome.misframed if pick(found.label) is outcome],
    )
