"""Sightings of an object, joined into stretches of time."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel, ConfigDict

from keepsight.engine.boxes import Box


class Stored(BaseModel):
    """What is kept on disk for a search that is interrupted."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Appearance(Stored):
    """A stretch in which a label was seen, in seconds, with its best sighting. `thumbnail` is a JPEG of that."""

    label: str
    start: float
    end: float
    score: float
    best_time: float
    box: Box
    thumbnail: bytes


class Findings(Stored):
    """What one piece showed. `faint` stretches stayed below the threshold; `problem` says why it was not searched."""

    key: str
    appearances: list[Appearance] = []
    faint: list[Appearance] = []
    seconds: float = 0.0
    longest_gap: float = 0.0
    resting: list[str] = []
    """The labels of the objects that were at rest when it ended."""
    damage: str | None = None
    problem: str | None = None


def joined(appearances: Iterable[Appearance], longest_absence: float) -> list[Appearance]:
    """Join each label's stretches that are no further apart than this. Earliest first."""
    stretches: list[Appearance] = []
    latest: dict[str, int] = {}
    for later in sorted(appearances, key=lambda appearance: (appearance.start, appearance.label)):
        earlier = stretches[latest[later.label]] if later.label in latest else None
        if earlier is None or later.start - earlier.end > longest_absence:
            latest[later.label] = len(stretches)
            stretches.append(later)
        else:
            best = max(earlier, later, key=lambda appearance: appearance.score)
            span = {"start": earlier.start, "end": max(earlier.end, later.end)}
            stretches[latest[later.label]] = best.model_copy(update=span)
    return stretches


def best_apart(faint: Iterable[Appearance], clear: Sequence[Appearance], margin: float, count: int) -> list[Appearance]:
    """Return the best faint stretches, without those that are only the fringe of a clear appearance."""

    def is_fringe(stretch: Appearance) -> bool:
        return any(
            seen.label == stretch.label and seen.start - margin <= stretch.best_time <= seen.end + margin
            for seen in clear
        )

    apart = (stretch for stretch in faint if not is_fringe(stretch))
    return sorted(apart, key=lambda stretch: -stretch.score)[:count]
