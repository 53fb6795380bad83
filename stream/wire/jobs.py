"""The messages between capture and a worker."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from keepsight.engine import Detection
from keepsight.engine.boxes import Box
from keepsight.engine.limits import LONGEST_LABEL
from keepsight.engine.sizes import MOST_ZOOM

from .codec import Message

MOST_HYPOTHESES = 1000
_LONGEST_TEXT = 1000
_FARTHEST = 1e6  # pixels from the origin

_Text = Annotated[str, Field(max_length=_LONGEST_TEXT)]
_Place = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]
_Length = Annotated[float, Field(gt=0, le=_FARTHEST)]


class Hypothesis(NamedTuple):
    """A detection as it travels: an array instead of a map."""

    label: Annotated[str, Field(max_length=LONGEST_LABEL)]
    score: Annotated[float, Field(ge=0, le=1)]
    box: tuple[_Place, _Place, _Length, _Length]
    parts: tuple[Box, ...] = ()
    fine: bool = False
    """It is from a fine tile, so a search of the whole frame does not replace it."""

    def detection(self) -> Detection:
        return Detection(self.label, self.score, self.box, self.parts)


class Tile(NamedTuple):
    """A piece of a frame to search. All lengths are in the frame's pixels."""

    place: Box
    """The objects that touch it are wanted."""
    box: tuple[int, int, int, int]
    """The pixels to search: the place, and a margin."""
    zoom: Annotated[float, Field(gt=0, le=MOST_ZOOM)]
    sizes: tuple[float, float]
    label: str | None = None
    """None stands for all."""
    fine: bool = False
    """It is for objects too small for a search of the whole frame."""


class SearchPlan(NamedTuple):
    """What to search in one frame."""

    whole: bool = True
    tiles: tuple[Tile, ...] = ()
    changed: tuple[Box, ...] = ()
    """Where earlier hypotheses no longer hold, whether or not a tile lies there."""
    grey: bool = False
    """Whether the frame is a grey one, which a tile cannot tell."""


class Hello(Message):
    """A worker has nothing to do. It says so every second, so that either side may restart."""

    kind: Literal["hello"] = "hello"
    wire: int
    release: _Text = ""
    host: _Text = ""
    pid: int = 0
    token: _Text = ""
    """Known only to the workers that the pipeline started itself, which it may therefore kill."""
    model: _Text = ""
    """The digest of the model that the worker holds."""


class Answer(Message):
    kind: Literal["answer"] = "answer"
    job: int
    hypotheses: list[Hypothesis] = Field(default_factory=list, max_length=MOST_HYPOTHESES)
    seconds: Annotated[float, Field(ge=0)] = 0.0
    error: _Text | None = None


class Goodbye(Message):
    """A worker leaves of its own accord; the frames that it holds are not to blame."""

    kind: Literal["goodbye"] = "goodbye"


class Search(Message):
    """How a worker sets up its detector."""

    min_score: float
    min_size: float | None = None
    max_size: float | None = None
    resolution: int | None = None


class Load(Message):
    """The payload is the compiled model."""

    kind: Literal["load"] = "load"
    model: str
    """A digest of the payload and the search settings together."""
    search: Search


class Job(Message):
    """The payload is the frame, or else each tile in turn, as BGR rows or as a JPEG. The size is the frame's."""

    kind: Literal["job"] = "job"
    job: int
    model: str
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    encoding: Literal["bgr", "jpeg"] = "bgr"
    plan: SearchPlan = SearchPlan()
    lengths: list[int] = Field(default_factory=list)
    """Of each piece of the payload, in bytes."""
    parts: bool = False
    """Whether anyone is looking at the matched parts."""


class Ping(Message):
    """Needs no answer: failing to send it is how capture learns that a worker is gone."""

    kind: Literal["ping"] = "ping"


class Refusal(Message):
    kind: Literal["refusal"] = "refusal"
    reason: _Text


FromWorker = Hello | Answer | Goodbye
ToWorker = Load | Job | Ping | Refusal
