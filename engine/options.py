"""What a user can say about a search: how sure it must be, and which sizes it covers."""

import math
from dataclasses import dataclass, field

from .detection import DEFAULT_MIN_SCORE, Detection
from .errors import KeepsightError


@dataclass(frozen=True)
class Thresholds:
    """The score at which an object counts as seen. `general` holds for each label that is not among the `own`."""

    general: float = DEFAULT_MIN_SCORE
    own: dict[str, float] = field(default_factory=dict)

    @property
    def lowest(self) -> float:
        return min([self.general, *self.own.values()])

    def of(self, label: str) -> float:
        return self.own.get(label, self.general)

    def admit(self, found: Detection, share: float = 1) -> bool:
        """Tell whether a detection reaches its threshold, or this share of it."""
        return found.score >= share * self.of(found.label)


@dataclass(frozen=True)
class SearchOptions:
    """The arguments of a `Detector`, which explains them."""

    min_score: float = DEFAULT_MIN_SCORE
    min_size: float | None = None
    max_size: float | None = None
    resolution: int | None = None
    search: str = "tree"

    def __post_init__(self) -> None:
        if self.search not in ("tree", "exact"):
            raise KeepsightError(f"search must be 'tree' or 'exact', not {self.search!r}")
        if not 0 <= self.min_score <= 1:
            raise KeepsightError(f"min_score must lie between 0 and 1, not {self.min_score}")
        for name in "min_size", "max_size", "resolution":
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise KeepsightError(f"{name} must be a number of pixels, not {getattr(self, name)}")
        if self.sizes[0] > self.sizes[1]:
            raise KeepsightError(f"min_size ({self.min_size:g}) is above max_size ({self.max_size:g}); swap them")

    @property
    def sizes(self) -> tuple[float, float]:
        return self.min_size or 0, self.max_size or math.inf
