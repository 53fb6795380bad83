"""The messages between capture and results."""

from typing import Literal

from pydantic import Field

from keepsight.engine.boxes import Box

from ..monitoring.planning.plan import Observation, Target
from ..records import Message, Record
from .requests import Playback

LONGEST_CLIP_SECONDS = 30.0
"""Of a visit. A parked car's clip shows its arrival."""
LINK_QUEUE = 10_000
"""Messages that may wait in either direction."""


class FrameCounts(Message):
    """What became of a source's frames. Those that are read but in none of the other counts are still on their way."""

    read: int = 0
    searched: int = 0
    dropped: int = 0
    """Live frames for which no worker was free, or whose worker failed."""
    skipped: int = 0
    """Left out by `max_fps` or while the picture stood still, or unreadable."""


class SourceMessage(Message):
    """A frame or a change of state. Capture gives a source's messages serial numbers; results restores that order."""

    source: str
    serial: int = 0
    settled: int = 0
    """Every message of this source below this number has been sent, or never will be."""
    counts: FrameCounts | None = None


class Searched(SourceMessage, Observation):
    kind: Literal["searched"] = "searched"


class Notice(SourceMessage):
    """A `cut` is a jump within a file, across which nothing can be followed."""

    kind: Literal["notice"] = "notice"
    type: Literal["online", "offline", "finished", "cut"]
    reason: str | None = None
    """Why a source is offline, or why a file finished early."""


class Lost(SourceMessage):
    """A live frame whose worker never answered."""

    kind: Literal["lost"] = "lost"


class Report(Message):
    """Capture's part of the status, a few times a second. It is also how capture introduces itself."""

    kind: Literal["report"] = "report"
    workers: list[Record]
    sources: dict[str, Record]
    counters: dict[str, int]
    counts: dict[str, FrameCounts] = Field(default_factory=dict)
    """For the sources that have started."""
    unwritable: dict[str, str] = Field(default_factory=dict)
    drained: bool = False
    """Capture was told to stop, and has passed on every answer."""


class Bookmark(Message):
    """How far a source had come, for a restarted capture to go on from."""

    frame: int = 0
    clock: float = 0.0
    position: float | None = None
    counts: FrameCounts = Field(default_factory=FrameCounts)
    finished: bool = False
    zones: list[Box] = Field(default_factory=list)
    """As in `Done`, so that a replay's plans do not depend on when the first of those comes."""


class Start(Message):
    """Results is ready, and the sources may start."""

    kind: Literal["start"] = "start"
    bookmarks: dict[str, Bookmark]


class Done(Message):
    """Results has dealt with a source's messages up to this one, so their pixels may go."""

    kind: Literal["done"] = "done"
    source: str
    serial: int
    targets: list[Target] = Field(default_factory=list)
    zones: list[Box] = Field(default_factory=list)
    """Their bounds, in shares of the frame."""
    parts: bool = False


class Snapshot(Message):
    kind: Literal["snapshot"] = "snapshot"
    source: str
    frame: int
    box: Box
    stem: str


class HoldFrame(Message):
    """Keep a frame in memory, in place of the one held for that path, until `SaveHeldFrame`."""

    kind: Literal["hold_frame"] = "hold_frame"
    source: str
    frame: int
    box: Box | None = None
    path: str


class SaveHeldFrame(Message):
    kind: Literal["save_held_frame"] = "save_held_frame"
    path: str


class AlertPicture(Message):
    kind: Literal["alert_picture"] = "alert_picture"
    source: str
    frame: int
    path: str
    label: str = ""
    boxes: list[Box] = Field(default_factory=list)
    outlines: dict[str, tuple[tuple[float, float], ...]] = Field(default_factory=dict)
    """The rule's zone and line."""
    caption: str
    earlier: tuple[str, str] | None = None
    """The path and caption of a picture to show beside it."""


class Clip(Message):
    """Start recording at a clock reading, or with `closing` set, stop at one."""

    kind: Literal["clip"] = "clip"
    source: str
    stem: str
    clock: float
    closing: bool = False


class Instruction(Message):
    """`reload`: the model in the private folder has changed. `drain`: stop reading."""

    kind: Literal["instruction"] = "instruction"
    to: Literal["reload", "drain"]


FromCapture = Searched | Notice | Lost | Report
ToCapture = Start | Done | Snapshot | HoldFrame | SaveHeldFrame | AlertPicture | Clip | Instruction | Playback
