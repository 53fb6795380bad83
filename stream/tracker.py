"""The pipeline's planning, search, tracking and rules for one source, in the caller's own process."""

import itertools
import math
import numbers
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from keepsight.engine import Detector, KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.pictures.view import AnyPicture, as_bgr

from .client.subscription import Event
from .monitoring.local import LocalMonitor
from .monitoring.settings import FAINTEST, MonitorSettings
from .monitoring.setup import Drawn, Setup
from .records import WIRE_VERSION

_Corners = Sequence[Sequence[float]]


@dataclass(frozen=True, slots=True)
class TrackedObject:
    """One object in view. `track` is its number, which stays the same from frame to frame.

    `score` and `box` are as a `Detection`'s, but smoothed. `zones` are those that hold the box's bottom centre.
    """

    track: int
    label: str
    score: float
    box: Box
    zones: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """What a tracker makes of one frame: the objects in view, and the events that the frame caused."""

    tracks: list[TrackedObject]
    events: list[Event]


class Tracker:
    """Follows objects through one camera's frames, as `keepsight run` does, but in this process.

    `zones`, `lines`, `ignore`, `rules` and `tracking` take what the settings file's tables of those names do, as dicts
    and lists. `source` is the name in events. `full_search` searches all of every frame, which is slower.
    """

    def __init__(
        self,
        detector: Detector,
        *,
        zones: Mapping[str, _Corners] | None = None,
        lines: Mapping[str, _Corners] | None = None,
        ignore: Sequence[_Corners] = (),
        rules: Mapping[str, Mapping[str, Any]] | None = None,
        tracking: Mapping[str, float] | None = None,
        source: str = "camera",
        full_search: bool = False,
    ) -> None:
        if not isinstance(detector, Detector):
            raise KeepsightError("a Tracker needs a Detector; make one with Detector.load(path)")
        areas = {"zones": zones, "lines": lines, "ignore": ignore}
        settings = _settings(source, areas, rules=rules, tracking=tracking, min_score=detector._options.min_score)
        setup = Setup(settings, Drawn(), {label: label for label in detector.labels})
        for name, problem in setup.problems.items():
            raise KeepsightError(f"rules.{name}: {problem}")
        self._local = LocalMonitor(setup, detector._with_min_score(FAINTEST * settings.min_score), full_search)
        self._monitor = self._local.monitor
        self._run, self._seq = secrets.token_hex(4), itertools.count(1)
        self._seconds = -math.inf

    def __repr__(self) -> str:
        return (
            f"<Tracker of {self._monitor.name!r}, frames={self._local.frames}, open tracks={len(self._monitor.visits)}>"
        )

    def update(self, image: AnyPicture, seconds: float) -> Step:
        """Take in the next frame, which is any picture that `Detector.detect` takes, and its time in seconds."""
        frame, self._seconds = as_bgr(image), self._checked(seconds)
        shown = self._local.update(frame, self._seconds)["detections"]
        zones = {visit.number: tuple(visit.zones) for visit in self._monitor.visits.values()}
        tracks = [
            TrackedObject(one["track"], one["label"], one["score"], tuple(one["box"]), zones[one["track"]])
            for one in shown
        ]
        return Step(tracks, self._events())

    def finish(self) -> list[Event]:
        """End the open tracks, as the end of a file does, and return the last events."""
        self._monitor.set_state("finished")
        return self._events()

    def _checked(self, seconds: float) -> float:
        if self._monitor.state == "finished":
            raise KeepsightError("this tracker has finished; make a new Tracker for more frames")
        if not isinstance(seconds, numbers.Real) or not math.isfinite(seconds):
            raise KeepsightError(f"`seconds` must be the frame's time as a number, not {repr(seconds)[:40]}")
        if seconds < self._seconds:
            raise KeepsightError(
                f"time runs backwards, from {self._seconds} to {seconds} s; give frames in order, "
                "and make a new Tracker for another video"
            )
        return float(seconds)

    def _events(self) -> list[Event]:
        events = self._monitor.take_events()
        return [Event({"v": WIRE_VERSION, "run": self._run, "seq": next(self._seq), **event}) for event in events]


def _settings(source: str, areas: Mapping[str, object], **others: object) -> MonitorSettings:
    """Check the arguments as a settings file's are."""

    def given(table: Mapping[str, object]) -> dict[str, object]:
        return {key: value for key, value in table.items() if value is not None}

    try:
        return MonitorSettings.model_validate({"sources": {source: given(areas)}, **given(others)})
    except ValidationError as error:
        first = min(error.errors(), key=lambda mistake: mistake["type"] != "extra_forbidden")
        place = first["loc"][2:] if first["loc"][0] == "sources" else first["loc"]
        problem = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        name = ".".join(str(step) for step in place if step != "[key]") or "source"
        raise KeepsightError(f"{name}: {problem}") from None
