"""Making a whole frame's hypotheses from an answer about parts of it."""

from collections.abc import Iterable

from keepsight.engine import Detection
from keepsight.engine.boxes import shared_area

from .plan import Hypothesis, SearchPlan


class HypothesisCache:
    """Keeps each hypothesis until its place changes or is searched again."""

    def __init__(self) -> None:
        self._kept: list[tuple[Detection, bool]] = []

    def complete(self, plan: SearchPlan, fresh: Iterable[Hypothesis]) -> list[Detection]:
        """Return the hypotheses for the whole frame. One that is kept is the very object that was returned before."""
        kept = [(old, fine) for old, fine in self._kept if not _is_void(old, fine, plan)]
        self._kept = kept + [(one.detection(), one.fine) for one in fresh]
        return [detection for detection, _ in self._kept]


def _is_void(old: Detection, fine: bool, plan: SearchPlan) -> bool:
    if (plan.whole and not fine) or any(shared_area(old.box, region) for region in plan.changed):
        return True
    asked = (tile for tile in plan.tiles if (tile.label == old.label if tile.label else tile.fine == fine))
    return any(shared_area(old.box, tile.place) for tile in asked)
