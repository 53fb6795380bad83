"""`--min-score`: one threshold for all objects, and others for single ones."""

import unicodedata
from collections.abc import Iterable

from keepsight.engine import KeepsightError
from keepsight.engine.detection import DEFAULT_MIN_SCORE
from keepsight.engine.options import Thresholds


def parse_thresholds(texts: Iterable[str] | None) -> Thresholds:
    general, own = parse_scores(texts)
    return Thresholds(DEFAULT_MIN_SCORE if general is None else general, own)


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
