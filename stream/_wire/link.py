"""The conversation between capture and results."""

from typing import Literal

from pydantic import Field

from keepsight.engine._detection import Box

from .codec import Message, Record
from .jobs import Hypothesis
from .requests import Playback

GLIMPSE_SHAPE = (60, 80)
LINK_QUEUE = 10_000
"""Messages that may wait in either direction."""


class Turn(Message):
    """One step in a source's story. Capture numbers them as they happen; results restores that order."""

    source: str
    turn: int = 0
    settled: int = 0
    """Every turn of this source below this number has been sent, or never will be."""


class Searched(Turn):
    kind: Literal["searched"] = "searched"
    frame: int
    time: float
    clock: float
    """Seconds that never jump, unlike the time of day."""
    position: float | None = None
    again: bool = False
    """Another look at the frame on which a file is paused. It gets no frame record."""
    width: int
    height: int
    glimpse: bytes = b""
    """The frame in grey, squeezed to `GLIMPSE_SHAPE`."""
    colour: float = 0.0
    """The mean difference between a pixel's channels, which is 0 in night vision."""
    regions: list[Box] | None = None
    """Where the hypotheses are fresh; None for everywhere."""
    hypotheses: list[Hypothesis] = Field(default_factory=list)
    error: str | None = None


class Notice(Turn):
    """A `cut` is a jump within a file, across which nothing can be followed."""

    kind: Literal["notice"] = "notice"
    type: Literal["online", "offline", "finished", "cut"]
    reason: str | None = None
    """Why a source is offline, or why a file finished early."""


class Lost(Turn):
    """A live frame whose worker never answered."""

    kind: Literal["lost"] = "lost"


class Report(Message):
    """Capture's part of the status, a few times a second. It is also how capture introduces itself."""

    kind: Literal["report"] = "report"
    workers: list[Record]
    sources: dict[str, Record]
    counters: dict[str, int]
    drained: bool = False
    """Capture was told to stop, and has passed on every answer."""


class Bookmark(Message):
    """How far a source had come, for a restarted capture to go on from."""

    frame: int = 0
    clock: float = 0.0
    position: float | None = None
    dropped: int = 0
    finished: bool = False


class Welcome(Message):
    """Results is ready, and the sources may start."""

    kind: Literal["welcome"] = "welcome"
    bookmarks: dict[str, Bookmark]


class Done(Message):
    """Results has dealt with a source's turns up to this one, so their pixels may go."""

    kind: Literal["done"] = "done"
    source: str
    turn: int
    doubts: list[Box] = Field(default_factory=list)
    """Places to search again even if nothing changes there."""
    parts: bool = False


class Snapshot(Message):
    kind: Literal["snapshot"] = "snapshot"
    source: str
    frame: int
    box: Box
    stem: str


class Clip(Message):
    """Start recording at a clock reading, or with `closing` set, stop at one."""

    kind: Literal["clip"] = "clip"
    source: str
    stem: str
    clock: float
    closing: bool = False


class Order(Message):
    """`reload`: the model in the private folder has changed. `drain`: stop reading."""

    kind: Literal["order"] = "order"
    to: Literal["reload", "drain"]


FromCapture = Searched | Notice | Lost | Report
ToCapture = Welcome | Done | Snapshot | Clip | Order | Playback
