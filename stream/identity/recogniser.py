"""Deciding who a track is, from named examples and from the tracks before it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from keepsight.engine.boxes import Box
from keepsight.engine.identify.pairwise.identifier import Example, Identifier, probability
from keepsight.engine.identify.pairwise.named_examples import threshold_among

from ..records import LONGEST_NAME, Record
from .settings import IdentitySettings

_GAPS = (0.12, 0.12, 0.3, 0.6, 1.2, 2.4, 4.8)  # seconds between looks: quick for an answer, then slow for variety
_EDGE = 2.0  # pixels from the frame's edge within which an object is taken to be cut off
_CUT_OFF_SECONDS = 1.5  # seconds for which a cut-off object is given to come fully into view

MOST_REMEMBERED = 100
"""Ended tracks. Each look is compared with all of their looks, so this bounds both time and memory."""

_LOOKS_TO_DECIDE = 3
_VISITS_PER_IDENTITY = 3

NameScores = Callable[[np.ndarray], Mapping[str, float]]
"""Takes a crop, and scores the enrolled names that it may be."""


@dataclass(eq=False)
class Visit:
    """Times are on the source's clock, but for `ended`, which is on one clock for all sources."""

    source: str
    track: int
    label: str
    own_identity: str
    """What it is called if it is like nothing known."""
    first_seen: float
    last_seen: float
    identity: str | None = None
    ended: float | None = None
    examples: list[Example] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=dict)
    """For each known identity, how well each look matched it."""
    last_look: float = 0.0

    def is_due(self, box: Box, width: int, height: int) -> bool:
        """Tell whether the object, just seen in this box, is worth another look."""
        looks = len(self.examples)
        if looks > len(_GAPS):
            return False
        due = self.last_look + _GAPS[looks - 1] if looks else self.first_seen
        x, y, box_width, box_height = box
        is_cut_off = min(x, y, width - x - box_width, height - y - box_height) < _EDGE
        return self.last_seen >= due + (_CUT_OFF_SECONDS if is_cut_off else 0)

    def was_beside(self, other: "Visit") -> bool:
        """Two things in one picture are not one object. Two cameras, though, may see one object at once."""
        overlap = self.first_seen <= other.last_seen and other.first_seen <= self.last_seen
        return other is not self and self.source == other.source and overlap


class Recogniser:
    """Takes a pipeline's records and crops of its tracks, and gives the tracks identities."""

    def __init__(self, settings: IdentitySettings, identifier: Identifier, names: NameScores | None = None) -> None:
        self._settings = settings
        self._identifier = identifier
        self._names = names
        self._open: dict[tuple[str, int], Visit] = {}
        self._ended: list[Visit] = []

    def begin(self, event: Record, other_names: Collection[str] = ()) -> None:
        """Take a `new` event. Its `seq` makes an identity that nothing else in the data folder has.

        The settings may call its object by one of the `other_names` that it had before.
        """
        if self._settings.objects is None or {event["label"], *other_names} & set(self._settings.objects):
            number = f"-{event['seq']}"
            own_identity = event["label"][: LONGEST_NAME - len(number)] + number
            visit = Visit(event["source"], event["track"], event["label"], own_identity, event["time"], event["time"])
            self._open[visit.source, visit.track] = visit

    def visit(self, source: str, track: int) -> Visit | None:
        """Return an open track, if it is one to identify."""
        return self._open.get((source, track))

    def due(self, detail: Record) -> list[tuple[Visit, Record]]:
        """Take a frame's detail record, and return the tracks to `look` at in that frame, with their detections."""
        wanted = []
        for detection in detail["detections"]:
            if detection["seen"] and (visit := self.visit(detail["source"], detection["track"])):
                visit.label, visit.last_seen = detection["label"], detail["time"]
                if visit.is_due(detection["box"], detail["width"], detail["height"]):
                    wanted.append((visit, detection))
        return wanted

    def look(self, visit: Visit, crop: np.ndarray, now: float) -> str | None:
        """Take a crop of a track. Return its identity, if this crop settles or changes it."""
        self._forget(now)
        example = self._identifier.describe(crop)
        visit.examples.append(example)
        visit.last_look = visit.last_seen
        if visit.identity not in (None, visit.own_identity):
            return None
        for identity, score in self._compare(visit, crop, example).items():
            visit.scores.setdefault(identity, []).append(score)
        return self._decide(visit) if len(visit.examples) >= _LOOKS_TO_DECIDE else None

    def end(self, visit: Visit, now: float) -> str | None:
        """Close a track. Return its identity, if the visit was so brief that this is settled only now."""
        del self._open[visit.source, visit.track]
        visit.ended = now
        identity = self._decide(visit) if visit.examples and not visit.identity else None
        if visit.identity:
            namesakes = [other for other in self._ended if other.identity == visit.identity]
            if len(namesakes) >= _VISITS_PER_IDENTITY:
                self._ended.remove(namesakes[1])  # the first visit stays, so that an identity cannot drift away
            self._ended = [*self._ended, visit][-MOST_REMEMBERED:]
        return identity

    def _forget(self, now: float) -> None:
        oldest = now - self._settings.remember_seconds
        self._ended = [visit for visit in self._ended if visit.ended is not None and visit.ended > oldest]

    def _compare(self, visit: Visit, crop: np.ndarray, example: Example) -> dict[str, float]:
        """Return the crop's best score against each identity."""
        probe = self._identifier.quick_probe(example)
        log_odds: dict[str, list[float]] = defaultdict(list)
        for other in self._others(visit) if self._settings.remember_seconds else ():
            if other.identity and other.examples and other.label == visit.label and not visit.was_beside(other):
                log_odds[other.identity] += [self._identifier.log_odds(probe, known) for known in other.examples]
        scores = dict(self._names(crop)) if self._names else {}
        for identity, found in log_odds.items():
            scores[identity] = max(probability(max(found) - threshold_among(len(log_odds))), scores.get(identity, 0.0))
        return scores

    def _decide(self, visit: Visit) -> str | None:
        taken = {other.identity for other in self._others(visit) if visit.was_beside(other)} | {visit.own_identity}
        counted = (len(visit.examples) + 1) // 2  # the better half of the looks: others may be blurred or hidden
        scores = {
            identity: fmean([*sorted(found, reverse=True), *[0.0] * counted][:counted])
            for identity, found in visit.scores.items()
            if identity not in taken
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < self._settings.min_score:
            best = visit.own_identity if self._settings.remember_seconds else None
        if best == visit.identity:
            return None
        visit.identity = best
        return best

    def _others(self, visit: Visit) -> list[Visit]:
        return [other for other in (*self._ended, *self._open.values()) if other is not visit]
