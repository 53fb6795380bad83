"""What a client can ask of a running pipeline. A reply is a map, with `error` if the request was refused."""

from typing import Annotated, Literal

from pydantic import Field

from ..monitoring.editing import Area, NamedRule
from ..records import Message, Name, NotNegative

MOST_EVENTS = 1000
"""In one reply, as of visits."""

Grouping = Literal["object", "source", "zone", "line", "day", "hour"]

_Area = Annotated[Area, Field(discriminator="kind")]
_Place = Annotated[float, Field(ge=-1e6, le=1e6)]
_Length = Annotated[float, Field(gt=0, le=1e6)]
_Side = Annotated[int, Field(ge=1, le=640)]
_Number = Annotated[int, Field(ge=0, lt=1 << 63)]


class VisitFilter(Message):
    """Which visits count. A field that is None lets all through."""

    source: str | None = None
    label: str | None = None
    zone: str | None = None
    identity: str | None = None
    start: float | None = None
    """With `stop`, Unix time. A visit counts if any of it lies between them."""
    stop: float | None = None


class EventFilter(VisitFilter):
    """Which stored events to return. Here, `start` and `stop` bound the time of storing."""

    type: str | None = None
    track: _Number | None = None
    after: _Number | None = None
    """With `before`, a `seq`; neither is included."""
    before: _Number | None = None
    crossed: Literal[True] | None = None
    """Only the events of crossing a line."""
    newest_first: bool = False


class GetState(Message):
    """`present` gives the events that describe the open tracks, with the `seq` at which that holds."""

    kind: Literal["status", "tracks", "present", "rules"]


class GetEvents(EventFilter):
    kind: Literal["events"] = "events"
    limit: Annotated[int, Field(ge=1, le=MOST_EVENTS)] = MOST_EVENTS


class GetVisits(VisitFilter):
    kind: Literal["visits"] = "visits"
    limit: Annotated[int, Field(ge=1, le=MOST_EVENTS)] = MOST_EVENTS
    older_than: tuple[float, str, int] | None = None
    """The `seen_until`, `source` and `track` of the last visit on the page before."""


class GetReport(VisitFilter):
    kind: Literal["report"] = "report"
    by: tuple[Grouping, ...] = ("object",)
    time_zone: str | None = None
    """Such as "Europe/Paris", for days and hours; this computer's when unset."""


class GetNames(Message):
    kind: Literal["names"] = "names"


class GetDetail(Message):
    kind: Literal["detail"] = "detail"
    source: str


class GetMedia(Message):
    kind: Literal["media"] = "media"
    path: str


class GetPicture(Message):
    kind: Literal["picture"] = "picture"
    source: str
    frame: _Number | None = None
    longest: Annotated[int, Field(ge=1)] | None = None
    encoding: Literal["bgr", "jpeg"] = "jpeg"
    window: tuple[tuple[_Place, _Place, _Length, _Length], tuple[_Side, _Side]] | None = None
    """Only this box of the frame, at this width and height."""


class SetModel(Message):
    """The payload is the compiled model."""

    kind: Literal["set_model"] = "set_model"
    digest: str
    objects: dict[str, str]


class SetArea(Message):
    """Put a zone, ignored area or line in the place of another. It is refused unless that is still as `before`."""

    kind: Literal["set_area"] = "set_area"
    source: str
    before: _Area | None
    after: _Area | None


class SetRule(Message):
    kind: Literal["set_rule"] = "set_rule"
    before: NamedRule | None
    after: NamedRule | None


class SetIdentity(Message):
    kind: Literal["set_identity"] = "set_identity"
    source: str
    track: _Number
    identity: Name


class Correct(Message):
    """The user's word on a track: `vouch` that one which has gone is there, `undo` that, or `reject` a false one."""

    kind: Literal["correct"] = "correct"
    source: str
    track: _Number
    action: Literal["vouch", "undo", "reject"]


class Playback(Message):
    kind: Literal["playback"] = "playback"
    source: str
    paused: bool | None = None
    step: bool = False
    seek: NotNegative | None = None
    speed: NotNegative | None = None
    """Times real time; 0 is as fast as the file can be read."""


class Count(Message):
    kind: Literal["count"] = "count"
    name: Name
    amount: _Number = 1


class SetDestinations(Message):
    """What waits for each destination of events, and its last error, for the status."""

    kind: Literal["set_destinations"] = "set_destinations"
    destinations: list[dict[str, str | bool | int | float | None]]


class Supervise(Message):
    """The supervisor says which processes there are, and whether the pipeline should start or stop."""

    kind: Literal["supervise"] = "supervise"
    processes: list[dict[str, str | int]]
    wanted_state: Literal["wait", "run", "stop"]


HistoryQuestion = GetEvents | GetVisits | GetReport | GetNames
Question = GetState | HistoryQuestion | GetDetail | GetMedia | GetPicture
"""Served to anyone who may subscribe."""
Command = SetModel | SetArea | SetRule | SetIdentity | Correct | Playback | Count | SetDestinations | Supervise
"""Served only on the private socket."""
