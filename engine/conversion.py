"""Detections, tracks and events in the forms that other code takes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .boxes import Box
from .errors import KeepsightError


class Sighting(NamedTuple):
    """What detections, tracks, events and the entries of frame records have in common."""

    label: str
    score: float
    box: Box
    track: int | None
    identity: str | None


def sighting(found: Any) -> Sighting | None:
    """Return None for an event that is about no object."""
    if not isinstance(found, Mapping) and not hasattr(found, "box"):
        raise KeepsightError(f"expected a list of detections, tracks or events, but one is a {type(found).__name__}")
    fields = found if isinstance(found, Mapping) else {name: getattr(found, name, None) for name in Sighting._fields}
    return None if fields.get("box") is None else Sighting._make(map(fields.get, Sighting._fields))


def to_arrays(detections: Iterable[Any], labels: Sequence[str] | None = None) -> dict[str, Any]:
    """Return detections or tracks as the arguments of `supervision.Detections`.

    The keys are `xyxy` (left, top, right and bottom, in a row for each), `confidence`, `class_id`, `tracker_id` (None
    for detections) and `data`, which holds `class_name`. A class id is the label's place in `labels`. Pass the model's:
    otherwise the labels at hand are counted, and an id may change from one picture to the next.
    """
    found = list(filter(None, map(sighting, detections)))
    names = [one.label for one in found]
    ids = {label: place for place, label in enumerate(sorted(set(names)) if labels is None else labels)}
    if unknown := [name for name in names if name not in ids]:
        raise KeepsightError(f"{unknown[0]!r} is not in `labels`; pass the labels of the model that found it")
    corners = np.array([one.box for one in found], np.float32).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    tracks = [one.track for one in found]
    return {
        "xyxy": corners,
        "confidence": np.array([one.score for one in found], np.float32),
        "class_id": np.array([ids[name] for name in names], int),
        "tracker_id": None if None in tracks else np.array(tracks, int),
        "data": {"class_name": np.array(names, str)},
    }
