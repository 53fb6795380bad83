"""The messages between capture and a worker."""

from typing import Annotated, Literal

from pydantic import Field

from keepsight.engine.options import SearchOptions

from ..monitoring.planning.plan import Hypothesis, SearchPlan
from ..records import Message

MOST_HYPOTHESES = 1000
_LONGEST_TEXT = 1000

_Text = Annotated[str, Field(max_length=_LONGEST_TEXT)]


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


class Load(Message):
    """The payload is the compiled model."""

    kind: Literal["load"] = "load"
    model: str
    """A digest of the payload and the search settings together."""
    search: SearchOptions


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
