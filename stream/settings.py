"""Everything that a user can set about a pipeline, with its default."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from keepsight.engine.detection import DEFAULT_MIN_SCORE

from .wire.endpoints import DEFAULT_PUBLISH

LONGEST_NAME = 200
"""Characters in the name of a source, a zone, a line, a rule or an identity."""

STANDARD_OUTPUT = Path("-")

_SUSTAIN = 0.5  # of the threshold
_MOST_CORNERS = 1000
_MOST_LOCAL_WORKERS = 1024
_DAY_SECONDS = 86_400.0
_SHORTEST_LINE = 0.01  # of the frame
_HOURS = re.compile(r"\s*(\d\d?):([0-5]\d)\s*[-\u2013]\s*(\d\d?):([0-5]\d)\s*")
_MINUTES_A_DAY = 24 * 60


def _beside_the_settings(path: Path, info: ValidationInfo) -> Path:
    return path if path == STANDARD_OUTPUT else Path((info.context or {}).get("folder", ""), path.expanduser())


def _within_the_frame(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError("give corners as shares of the frame, from 0 to 1, not pixels")
    return share


def _not_blank(path: object) -> object:
    if isinstance(path, str) and not path.strip():
        raise ValueError("give a path, or leave the key out")
    return path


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


LocalPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(_beside_the_settings)]
"""A path that, in a settings file, starts from that file's folder."""

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
_Share = Annotated[float, AfterValidator(_within_the_frame)]
Polygon = Annotated[tuple[tuple[_Share, _Share], ...], Field(min_length=3, max_length=_MOST_CORNERS)]
"""Corners as shares of the frame's width and height, so that they hold when a camera changes its size."""
Line = Annotated[tuple[tuple[_Share, _Share], ...], AfterValidator(_long_enough)]
"""Its two ends, given as a polygon's corners are."""
Direction = Literal["left", "right", "up", "down"]


class Section(BaseModel):
    """A table of the settings file. Unknown keys are refused, and no error repeats a value, which may be secret."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )


@dataclass(frozen=True)
class Painter:
    """A source that draws its own frames. `draw` takes seconds, returns BGR pixels, and is a top-level function."""

    draw: Callable[[float], Any]
    fps: float
    seconds: float | None = None


class Areas(Section):
    """The marked parts of one source's picture. An object is where the bottom centre of its box is."""

    zones: dict[Name, Polygon] = {}
    ignore: tuple[Polygon, ...] = ()
    lines: dict[Name, Line] = {}


class SourceSettings(Areas):
    """One camera, stream, video file or folder of images."""

    url: SecretStr | None = None
    """A stream's address, used exactly as given, or a camera's index or device."""
    path: LocalPath | None = None
    painter: Painter | None = None
    username: str | None = None
    password: SecretStr | None = None
    """As typed. It is percent-encoded once and put into the URL."""
    objects: tuple[str, ...] | None = None
    """The labels to report; all of them when unset."""
    min_score: Fraction | None = None
    thresholds: dict[str, Fraction] = {}
    """`min_score` for single labels."""
    max_fps: Positive | None = None
    decode_all: bool = False
    """Decode every frame even while the picture is still. Without it, a visit between two keyframes may be missed."""
    timeout: Positive = 5.0
    """Seconds of silence after which a camera is offline. Too short, and a slow network keeps reconnecting."""
    transport: Literal["tcp", "udp"] | None = None
    """How an RTSP camera sends its video. When unset, TCP is tried first, since UDP smears when packets are lost."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if [self.url, self.path, self.painter].count(None) != 2:
            raise ValueError("give either `url` or `path`")
        return self

    def with_labels(self, renamed: Mapping[str, str]) -> Self:
        objects = self.objects and tuple(renamed.get(label, label) for label in self.objects)
        thresholds = {renamed.get(label, label): score for label, score in self.thresholds.items()}
        return self.model_copy(update={"objects": objects, "thresholds": thresholds})


def faintest_score(threshold: float) -> float:
    """Return the lowest score that can sustain a track, and so the lowest that workers report."""
    return _SUSTAIN * threshold


class TrackingSettings(Section):
    """How detections become tracks. Times are in seconds of the source's own clock."""

    confirm_seconds: NotNegative = 0.1
    """How long a doubtful object must be seen before `new`. Too short lets flickers through; too long misses cars."""
    leave_seconds: Positive = 2.5
    """How long an object must be unseen before `end`. Too short splits the visit of one that is hard to see."""
    hidden_seconds: NotNegative = _DAY_SECONDS
    """How long an object at rest is taken to be there while something covers it. Too short gives false absences."""
    dark_seconds: NotNegative = _DAY_SECONDS
    """The same, while the picture is too dark to tell."""


class Rule(Section):
    """When to raise an alert. Times are in seconds of the source's own clock."""

    when: Literal["present", "absent", "count", "crossed"]
    object: Name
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

    @model_validator(mode="after")
    def _has_the_keys_of_its_kind(self) -> Self:
        for key, kind in ("above", "count"), ("below", "count"), ("line", "crossed"), ("direction", "crossed"):
            if getattr(self, key) is not None and self.when != kind:
                raise ValueError(f'`{key}` goes only with when = "{kind}"')
        if self.when == "count" and (self.above is None) == (self.below is None):
            raise ValueError("give either `above` or `below`")
        if self.when == "crossed" and self.seconds:
            raise ValueError("a crossing takes no time; leave `seconds` out, or use `cooldown`")
        return self

    def with_labels(self, renamed: Mapping[str, str]) -> Self:
        return self.model_copy(update={"object": renamed.get(self.object, self.object)})


class StorageSettings(Section):
    """What the data folder keeps."""

    keep_days: Positive = 30.0
    max_gigabytes: Positive = 5.0
    clips: bool = False
    seconds_before: Annotated[float, Field(ge=0, le=60)] = 3.0
    seconds_after: Annotated[float, Field(ge=0, le=60)] = 3.0


class PipelineSettings(Section):
    """A whole pipeline. docs/settings.md explains each key."""

    version: Literal[1] = 1
    model: LocalPath
    new: bool = False
    sources: dict[Name, SourceSettings] = {}

    min_score: Fraction = DEFAULT_MIN_SCORE
    thresholds: dict[str, Fraction] = {}
    min_size: Positive | None = None
    max_size: Positive | None = None
    resolution: Annotated[int, Field(ge=0)] | None = None
    max_fps: Positive | None = None
    full_search: bool = False
    decode_all: bool = False
    tracking: TrackingSettings = TrackingSettings()
    rules: dict[Name, Rule] = {}

    realtime: bool = False
    loop: bool = False
    start: NotNegative = 0.0
    stop: Positive | None = None
    seconds: Positive | None = None

    frames: LocalPath | None = None
    events: LocalPath | None = None
    video: LocalPath | None = None
    data: LocalPath | None = None
    storage: StorageSettings = StorageSettings()
    publish: str = DEFAULT_PUBLISH
    requests: str | None = None
    wait_for_subscriber: bool = False

    workers: Annotated[int, Field(ge=0, le=_MOST_LOCAL_WORKERS)] | None = None
    listen: str | None = None
    ray: str | None = None
    jpeg: Annotated[int, Field(ge=1, le=100)] | None = None
    keys: LocalPath | None = None
    insecure: bool = False

    @model_validator(mode="after")
    def _has_ordered_ranges(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise ValueError("`stop` must come after `start`")
        if self.min_size and self.max_size and self.max_size < self.min_size:
            raise ValueError("`max_size` must not be below `min_size`")
        return self

    def labels(self) -> set[str]:
        """Return every label that is named here."""
        own = (label for source in self.sources.values() for label in (*(source.objects or ()), *source.thresholds))
        return {*own, *(rule.object for rule in self.rules.values())}

    def with_labels(self, renamed: Mapping[str, str]) -> Self:
        """Return these settings as they would be written after objects were renamed."""
        sources = {name: source.with_labels(renamed) for name, source in self.sources.items()}
        rules = {name: rule.with_labels(renamed) for name, rule in self.rules.items()}
        return self.model_copy(update={"sources": sources, "rules": rules})

    def is_live(self, source: str) -> bool:
        """Tell whether a source drops frames when workers are busy, instead of waiting for them."""
        return self.realtime or self.sources[source].url is not None

    def threshold(self, source: str, label: str | None = None) -> float:
        """Return the score at which an object counts as seen in a source."""
        own = self.sources[source]
        general = self.min_score if own.min_score is None else own.min_score
        return general if label is None else own.thresholds.get(label, self.thresholds.get(label, general))

    def lowest_threshold(self) -> float:
        scores = [
            self.threshold(name, label) for name, own in self.sources.items() for label in (None, *own.thresholds)
        ]
        return min([*(scores or [self.min_score]), *self.thresholds.values()])
