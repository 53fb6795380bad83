"""What a user can set about monitoring: areas, thresholds, tracking and rules."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from keepsight.engine.detection import DEFAULT_MIN_SCORE
from keepsight.engine.options import Thresholds

from ..records import Fraction, Name, NotNegative, Positive, Section

FAINTEST = 0.5
"""The share of the threshold that can sustain a track, and so the least that workers report."""

_MOST_CORNERS = 1000
_SHORTEST_LINE = 0.01  # of the frame
_HOURS = re.compile(r"\s*(\d\d?):([0-5]\d)\s*[-\u2013]\s*(\d\d?):([0-5]\d)\s*")
_MINUTES_A_DAY = 24 * 60


def _within_the_frame(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError("give corners as shares of the frame, from 0 to 1, not pixels")
    return share


def _long_enough(ends: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(ends) != 2 or math.dist(*ends) < _SHORTEST_LINE:
        raise ValueError("give a line as its two ends, which must differ: [[0.5, 0], [0.5, 1]]")
    return ends


def minutes_in(hours: str) -> tuple[int, int]:
    """Return the minutes of the day at which a span such as "22:00-06:00" starts and stops."""
    if found := _HOURS.fullmatch(hours):
        start, stop = (int(found[group]) * 60 + int(found[group + 1]) for group in (1, 3))
        if start != stop and start < _MINUTES_A_DAY and stop <= _MINUTES_A_DAY:
            return start, stop
    raise ValueError('write two different times of day, such as "22:00-06:00"')


def _span_of_the_day(hours: str) -> str:
    minutes_in(hours)
    return hours


_Share = Annotated[float, AfterValidator(_within_the_frame)]
Polygon = Annotated[tuple[tuple[_Share, _Share], ...], Field(min_length=3, max_length=_MOST_CORNERS)]
"""Corners as shares of the frame's width and height, so that they hold when a camera changes its size."""
Line = Annotated[tuple[tuple[_Share, _Share], ...], AfterValidator(_long_enough)]
"""Its two ends, given as a polygon's corners are."""
Direction = Literal["left", "right", "up", "down"]


class Areas(Section):
    """The marked parts of one source's picture. An object is where the bottom centre of its box is."""

    zones: dict[Name, Polygon] = Field(default_factory=dict)
    ignore: tuple[Polygon, ...] = ()
    lines: dict[Name, Line] = Field(default_factory=dict)


class TrackingSettings(Section):
    """How detections become tracks. Times are in seconds of the source's own clock."""

    confirm_seconds: NotNegative = 0.1
    """How long a doubtful object must be seen before `new`. Too short lets flickers through; too long misses cars."""
    leave_seconds: Positive = 2.5
    """How long an object must be unseen before `end`. Too short splits the visit of one that is hard to see."""
    hidden_seconds: NotNegative | None = None
    """After how long under a cover an object at rest counts as gone. Any limit can give a false absence."""
    dark_seconds: NotNegative | None = None
    """The same, while the picture is too dark to tell."""


class Rule(Section):
    """When to raise an alert. Times are in seconds of the source's own clock."""

    when: Literal["present", "absent", "count", "crossed", "blind"]
    object: Name | None = None
    source: Name | None = None
    """When unset, each source that has the object, zone and line is judged by itself."""
    zone: Name | None = None
    seconds: NotNegative = 0.0
    """How long it must be true. Too short, and `present` alerts for what only passes by."""
    above: Annotated[int, Field(ge=0)] | None = None
    below: Annotated[int, Field(ge=1)] | None = None
    line: Name | None = None
    direction: Direction | None = None
    """In the picture."""
    hours: Annotated[str, AfterValidator(_span_of_the_day)] | None = None
    """In this computer's time zone."""
    cooldown: NotNegative = 0.0
    """The least time between two alerts."""
    off: bool = False
    """For `blind`, which is watched on a live source even if no rule says so."""

    @model_validator(mode="after")
    def _has_the_keys_of_its_kind(self) -> Self:
        for key, kind in ("above", "count"), ("below", "count"), ("line", "crossed"), ("direction", "crossed"):
            if getattr(self, key) is not None and self.when != kind:
                raise ValueError(f'`{key}` goes only with when = "{kind}"')
        if self.when == "blind" and (self.object or self.zone):
            raise ValueError("a camera is blind for all objects and zones; leave `object` and `zone` out")
        if self.when != "blind" and (self.off or not self.object):
            raise ValueError('`off` goes only with when = "blind"' if self.off else "name the `object`")
        if self.when == "count" and (self.above is None) == (self.below is None):
            raise ValueError("give either `above` or `below`")
        if self.when == "crossed" and self.seconds:
            raise ValueError("a crossing takes no time; leave `seconds` out, or use `cooldown`")
        return self


class Watched(Areas):
    """What to watch for on one source."""

    objects: tuple[str, ...] | None = None
    """The labels to report; all of them when unset."""
    min_score: Fraction | None = None
    thresholds: dict[str, Fraction] = Field(default_factory=dict)
    """`min_score` for single labels."""


class MonitorSettings(Section):
    sources: Mapping[Name, Watched] = Field(default_factory=dict)
    min_score: Fraction = DEFAULT_MIN_SCORE
    thresholds: dict[str, Fraction] = Field(default_factory=dict)
    tracking: TrackingSettings = TrackingSettings()
    rules: dict[Name, Rule] = Field(default_factory=dict)

    def is_live(self, source: str) -> bool:
        """Tell whether a source drops frames when workers are busy, instead of waiting for them."""
        return False

    def thresholds_of(self, source: str) -> Thresholds:
        own = self.sources[source]
        return Thresholds(self.min_score if own.min_score is None else own.min_score, self.thresholds | own.thresholds)
