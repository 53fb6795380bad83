"""Labels footage with the tutor, which learns from its surest sightings to recognise the less sure.

Three rules keep it from talking itself into a wrong object. An object is learned only if it was plainly seen at least
once, or followed from where the fast detector saw it clearly. A still is scored by a classifier that has no example
from it. And whatever else lies in a still with a sure sighting is an example of what that object is not.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..boxes import iou, overlaps
from ..detection import Detection
from ..model import Model
from ..tutor.classifier import Classifier, Example
from ..tutor.features import descriptor
from ..tutor.inspection import Inspection
from ..tutor.locator import Locator, second_moment
from ..tutor.tutor import Tutor
from .sightings import Labelling, Sighting, Still, evenly
from .threads import Threads

_QUOTAS = (2, 4, 6), (9, 12, 16), (20, 24)
"""Sightings of each object that become examples, step by step. The stills are searched again before each group."""

_FOLDS = 4
_PLAINLY = 0.57  # score, from the taught examples alone, at which an object is plainly there
_SURE = 0.47
_LEAD = 0.15  # by which a sure sighting's score exceeds that of any other label
_RESEMBLANCE = 0.2  # score from the taught examples alone, below which no sighting is sure
_POSSIBLE = 0.3  # score of an unsure sighting
_CONCEIVABLE = 0.2  # the same, for the best sighting in a still of an object that is known to be in the footage
_UNLIKE = 0.1  # score of most clutter
_TWIN = 0.8  # of a sure sighting's score: another that reaches it may be a second such object
_OTHER_BOX = 0.45  # IoU with a sure sighting, below which a box does not show that object rightly
_COUNTER_EXAMPLES = 4  # from each still, for each object
_MOST_FOLLOWED = 24  # sightings from following, of all objects
_OWN_FOLLOWED = 4  # of one


class SelfTraining:
    """A `Labelling`. What was `followed` through video starts it off on sides that the tutor barely knows."""

    def __init__(self, tutor: Tutor, model: Model, stills: list[Still], threads: Threads, followed: Labelling) -> None:
        self.stills = stills = list(stills)
        self._tutor, self._threads = tutor, threads
        self._followed: dict[int, Sighting] = {}
        self._adopt(followed)
        hints = threads.detect(model, [still.image for still in stills], "Searching the footage")
        self._inspections = threads.map(
            lambda at: Inspection(tutor.network, tutor.labels, stills[at].image, hints[at]),
            range(len(stills)),
            "Describing it",
        )
        for still, seen in self._followed.items():
            self._inspections[still].add(seen.box)
        clutter = tutor.taught.clutter + second_moment(inspection.grid for inspection in self._inspections)
        locator = Locator(len(tutor.labels), tutor.taught.outlines, clutter)
        self._classifiers = [tutor.classifier] * _FOLDS
        self._present: set[str] = set()
        for number, quotas in enumerate(_QUOTAS, 1):
            self._search(locator, f"Finding the objects, pass {number} of {len(_QUOTAS)}")
            self._present = self._present or self._plainly_seen()
            self.sightings = self._sight()
            if not self._present:
                return
            for quota in quotas:
                self._classifiers = self._fit(self._surest(quota))
                self.sightings = self._sight()
            outlines = [
                locator.outline(self._inspections[seen.still].close_look(seen.box), self._number(seen), seen.box)
                for seen in self._surest(quotas[-1])
            ]
            locator = Locator(len(tutor.labels), [*tutor.taught.outlines, *outlines], clutter)

    def is_wrong(self, still: int, found: Detection) -> bool:
        """The tutor misses objects too, so where nothing else speaks against a detection, mere doubt does not."""
        inspection = self._inspections[still]
        inspection.add(found.box)
        if not inspection.boxes:
            return True
        nearest = np.argmax([iou(found.box, box) for box in inspection.boxes])
        scores = self._classifiers[still % _FOLDS].scores([inspection.descriptors[nearest]])[0]
        own = scores[self._tutor.labels.index(found.label)]
        elsewhere = any(seen.sure and (seen.still, seen.label) == (still, found.label) for seen in self.sightings)
        if elsewhere or found.label not in self._present or scores.max() >= _SURE:
            return bool(own < max(_POSSIBLE, scores.max()))
        return bool(own < _UNLIKE)

    def _adopt(self, followed: Labelling) -> None:
        """Take over a few sure sightings that resemble their object, and that would not be sure without following."""

        def is_telling(seen: Sighting) -> bool:
            described = descriptor(self._tutor.network, followed.stills[seen.still].image, seen.box)
            scores = self._tutor.classifier.scores([described])[0]
            return bool(scores.argmax() == self._number(seen) and _RESEMBLANCE <= scores.max() < _SURE)

        sure = [seen for seen in followed.sightings if seen.sure]
        telling = list(itertools.compress(sure, self._threads.map(is_telling, sure)))
        by_label = ([seen for seen in telling if seen.label == label] for label in self._tutor.labels)
        for seen in evenly([seen for own in by_label for seen in evenly(own, _OWN_FOLLOWED)], _MOST_FOLLOWED):
            self._followed[len(self.stills)] = replace(seen, still=len(self.stills))
            self.stills.append(followed.stills[seen.still])

    def _search(self, locator: Locator, stage: str) -> None:
        self._threads.map(lambda inspection: inspection.search(locator), self._inspections, stage)

    def _plainly_seen(self) -> set[str]:
        return {seen.label for seen in self._followed.values()} | {
            found.label
            for inspection in self._inspections
            for found in inspection.verdicts(self._tutor.classifier.scores(inspection.descriptors))
            if found.score >= _PLAINLY
        }

    def _sight(self) -> list[Sighting]:
        sightings = []
        for still, inspection in enumerate(self._inspections):
            scores = self._classifiers[still % _FOLDS].scores(inspection.descriptors)
            as_taught = self._tutor.classifier.scores(inspection.descriptors)
            seen: set[str] = set()
            if followed := self._followed.get(still):
                seen.add(followed.label)
                sightings.append(followed)
            for found in inspection.verdicts(scores):
                if found.score < (_CONCEIVABLE if found.label in self._present - seen else _POSSIBLE):
                    continue
                if followed and iou(found.box, followed.box) >= _OTHER_BOX:
                    continue
                sure = (
                    found.label in self._present - seen
                    and found.score >= _SURE
                    and found.lead >= _LEAD
                    and as_taught[found.candidate, self._tutor.labels.index(found.label)] >= _RESEMBLANCE
                )
                seen.add(found.label)
                sightings.append(Sighting(still, found.label, found.box, found.score, bool(sure)))
        return sightings

    def _surest(self, quota: int) -> list[Sighting]:
        ranked = sorted((seen for seen in self.sightings if seen.sure), key=lambda seen: -seen.score)
        return [seen for label in self._tutor.labels for seen in [own for own in ranked if own.label == label][:quota]]

    def _fit(self, chosen: Sequence[Sighting]) -> list[Classifier]:
        examples = [(seen.still, example) for seen in chosen for example in self._examples(seen)]
        folds = ([example for still, example in examples if still % _FOLDS != fold] for fold in range(_FOLDS))
        return [Classifier(self._tutor.taught.examples + found) for found in folds]

    def _examples(self, seen: Sighting) -> list[Example]:
        """Return the sighting, and the other boxes in its still that are most easily taken for its object."""
        inspection, label = self._inspections[seen.still], self._number(seen)
        is_label = np.eye(len(self._tutor.labels))[label]
        scores = self._tutor.classifier.scores(inspection.descriptors)[:, label]
        own = overlaps(inspection.boxes, [seen.box]).argmax()
        twins = [
            box
            for box, score in zip(inspection.boxes, scores, strict=True)
            if score >= _TWIN * max(scores[own], _SURE) and not iou(box, seen.box)
        ]
        others = [
            box
            for box in np.argsort(-scores)
            if all(iou(inspection.boxes[box], right) < _OTHER_BOX for right in (seen.box, *twins))
        ]
        is_not = np.where(is_label, 0, np.nan)
        counter_examples = [Example(inspection.descriptors[box], is_not) for box in others[:_COUNTER_EXAMPLES]]
        return [Example(inspection.descriptors[own], is_label), *counter_examples]

    def _number(self, seen: Sighting) -> int:
        return self._tutor.labels.index(seen.label)
