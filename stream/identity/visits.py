"""A track as identification sees it: when it was there, and when to look at it again."""

from dataclasses import dataclass, field

from keepsight.engine.boxes import Box
from keepsight.engine.identify.pairwise.identifier import Example

_GAPS = (0.12, 0.12, 0.3, 0.6, 1.2, 2.4, 4.8)  # seconds between looks: quick for an answer, then slow for variety
_EDGE = 2.0  # pixels from the frame's edge within which an object is taken to be cut off
_CUT_OFF_SECONDS = 1.5  # seconds for which a cut-off object is given to come fully into view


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
