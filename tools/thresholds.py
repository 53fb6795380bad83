"""`--min-score`: one threshold for all objects, and others for single ones."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from keepsight.engine import Detection, KeepsightError
from keepsight.engine.detection import DEFAULT_MIN_SCORE


@dataclass(frozen=True)
class Thresholds:
    """`general` holds for each label that is not among the `own`."""

    general: float = DEFAULT_MIN_SCORE
    own: dict[str, float] = field(default_factory=dict)

    @classmethod
    def parse(cls, texts: Iterable[str] | None) -> "Thresholds":
        general, own = parse_scores(texts)
        return cls(DEFAULT_MIN_SCORE if general is None else general, own)

    @property
    def lowest(self) -> float:
        return min([self.general, *self.own.values()])

    def of(self, label: str) -> float:
        return self.own.get(label, self.general)

    def admit(self, found: Detection, share: float = 1) -> bool:
        """Tell whether a detection reaches its threshold, or this share of it."""
        return found.score >= share * self.of(found.label)


def parse_scores(texts: Iterable[str] | None) -> tuple[float | None, dict[str, float]]:
    """Read each `S` or `NAME=S`. Return the last score without a name, if any, and the others by name."""
    general, own = None, {}
    for text in texts or ():
        name, equals, number = text.rpartition("=")
        try:
            score = float(number)
        except ValueError:
            score = -1.0
        if not 0 <= score <= 1 or (equals and not name.strip()):
            raise KeepsightError(f"--min-score {text} is no score; give one from 0 to 1, as in 0.4 or mug=0.4")
        if equals:
            own[unicodedata.normalize("NFC", name.strip())] = score
        else:
            general = score
    return general, own
