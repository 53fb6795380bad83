"""A confirmed track as the outside sees it: its number, its zones and its events."""

from collections import Counter
from dataclasses import dataclass, field

from keepsight.engine import Detection
from keepsight.engine.boxes import Box, iou, scaled

from ...records import Record
from .tracking import Track

_UPDATE_SECONDS = 1.0
_UNMOVED_OVERLAP = 0.75
_MOST_STAYS = 50  # in one zone; earlier ones are joined
_BOX_DIGITS = 1
_SCORE_DIGITS = 3
_TIME_DIGITS = 3


def rounded(box: Box) -> list[float]:
    return [round(value, _BOX_DIGITS) for value in box]


def explain(detection: Detection) -> Record:
    """Return a detection with the parts that matched."""
    parts = [rounded(part) for part in detection.parts]
    score = round(detection.score, _SCORE_DIGITS)
    return {"label": detection.label, "score": score, "box": rounded(detection.box), "parts": parts}


@dataclass
class Visit:
    """`first_seen` and `last_seen` are in the source's `time`."""

    track: Track
    number: int
    object: str
    """The id of what it was first taken for."""
    score: float
    box: Box
    first_seen: float
    last_seen: float
    hidden: bool = False
    zones: list[str] = field(default_factory=list)
    zone_seconds: Counter[str] = field(default_factory=Counter)
    zone_stays: dict[str, list[list[float]]] = field(default_factory=dict)
    """The first and last time of each stay in each zone."""
    line_sides: dict[str, complex] = field(default_factory=dict)
    identity: str | None = None
    _published_box: Box = (0, 0, 0, 0)
    _published_at: float = 0.0

    def detection(self) -> Record:
        """Return its entry in a frame record."""
        score = round(self.score, _SCORE_DIGITS)
        entry = {"label": self.track.label, "score": score, "box": rounded(self.box), "track": self.number}
        return entry | ({"identity": self.identity} if self.identity else {})

    def fields(self) -> Record:
        """Return what each of its events says about it."""
        fields = {"track": self.number} | self.detection()
        return fields | {"label": self.object, "zones": self.zones, "hidden": self.hidden}

    def stay(self) -> Record:
        """Return the times of the visit so far."""
        return {
            "first_seen": self.first_seen,
            "last_seen": self.last_seen,
            "duration": round(max(self.last_seen - self.first_seen, 0), _TIME_DIGITS),
            "zone_seconds": {zone: round(seconds, _TIME_DIGITS) for zone, seconds in self.zone_seconds.items()},
            "zone_stays": {zone: [list(stay) for stay in stays] for zone, stays in self.zone_stays.items()},
        }

    def see(self, time: float) -> None:
        """Count it as having been where it is until now."""
        self.zone_seconds.update(dict.fromkeys(self.zones, max(time - self.last_seen, 0)))
        self.last_seen = time
        for zone in self.zones:
            self.zone_stays[zone][-1][1] = time

    def shift_times(self, seconds: float) -> None:
        self.first_seen, self.last_seen = self.first_seen + seconds, self.last_seen + seconds
        for stays in self.zone_stays.values():
            stays[:] = [[start + seconds, stop + seconds] for start, stop in stays]

    def move_to(self, zones: list[str]) -> Record:
        """Return the zones entered and exited, or nothing if they are the same."""
        before, self.zones = self.zones, zones
        self.zone_seconds.update(dict.fromkeys(zones, 0))
        entered, exited = sorted(set(zones) - set(before)), sorted(set(before) - set(zones))
        for zone in entered:
            stays = self.zone_stays.setdefault(zone, [])
            stays.append([self.last_seen, self.last_seen])
            if len(stays) > _MOST_STAYS:
                stays[:2] = [[stays[0][0], stays[1][1]]]
        return {"entered": entered, "exited": exited} if entered or exited else {}

    def rescale(self, across: float, down: float) -> None:
        self.box, self._published_box = scaled(self.box, across, down), scaled(self._published_box, across, down)

    def needs_update(self, now: float) -> bool:
        return now - self._published_at >= _UPDATE_SECONDS and iou(self.box, self._published_box) < _UNMOVED_OVERLAP

    def note_published(self, now: float) -> None:
        self._published_box, self._published_at = self.box, now
