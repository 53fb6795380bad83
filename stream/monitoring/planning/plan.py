"""What the planner is told, what it asks for, and what a search answers."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from keepsight.engine import Detection
from keepsight.engine.boxes import Box
from keepsight.engine.limits import LONGEST_LABEL
from keepsight.engine.sizes import MOST_ZOOM

from ...records import Message

THUMBNAIL_SHAPE = (120, 160, 3)
STILLS_SECONDS = 10.0
"""Frames that are further apart than this must each speak for themselves."""

_FARTHEST = 1e6  # pixels from the origin
_Place = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]
_Length = Annotated[float, Field(gt=0, le=_FARTHEST)]


class Target(NamedTuple):
    """A track, as the planner sees it."""

    label: str
    box: Box
    """Where it was last detected."""
    expected: Box
    """Where it should be in the next frame."""
    state: Literal["unproven", "seen", "faint", "missed"] = "seen"
    """A `faint` one is kept by low scores or by the look of its place, or is a match that may be a lost one."""
    unseen: float = 0.0
    """Seconds."""
    speed: float = 0.0
    """In its own sizes a second."""
    due: float | None = None
    """The source's clock for which `expected` holds. Slow answers and dropped frames make the next frame later."""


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


class Observation(Message):
    """A frame, and what its search found."""

    frame: int
    time: float
    clock: float
    """Seconds that never jump, unlike the time of day."""
    position: float | None = None
    again: bool = False
    """Another look at the frame on which a file is paused. It gets no frame record."""
    after_rest: bool = False
    """The frames since the last were not decoded, because the picture stood still."""
    alone: bool = False
    """It is a still, and the next is not expected within `STILLS_SECONDS`."""
    width: int
    height: int
    thumbnail: bytes = b""
    """The frame in BGR, squeezed to `THUMBNAIL_SHAPE`."""
    plan: SearchPlan = SearchPlan()
    hypotheses: list[Hypothesis] = Field(default_factory=list)
    error: str | None = None
