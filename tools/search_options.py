"""Options that say how a frame is searched, shared by the commands that search in this process."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from keepsight.engine.detection import DEFAULT_MIN_SCORE


class Search(StrEnum):
    TREE = "tree"
    EXACT = "exact"


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model made by `keepsight teach`.")]
MinScore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="S",
        help=f"The lowest score to report; NAME=S sets it for one object. Repeatable.  [default: {DEFAULT_MIN_SCORE}]",
    ),
]
Every = Annotated[int, typer.Option(min=1, metavar="N", help="Search every Nth frame of a video.")]
SearchMethod = Annotated[Search, typer.Option(help="`exact` tries every part everywhere: the slow reference.")]
Careful = Annotated[
    bool, typer.Option("--careful", help="Search with the tutor too: finds more, at about a second a frame.")
]
MinSize = Annotated[
    float | None,
    typer.Option(min=1, metavar="PIXELS", help="Skip smaller objects, which is faster. Size is sqrt(width x height)."),
]
MaxSize = Annotated[float | None, typer.Option(min=1, metavar="PIXELS", help="Skip larger objects.")]
Resolution = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="PIXELS",
        help="Shrink frames to this longer side first; 0 never does. Boxes stay in the source's pixels.  "
        "[default: 1280]",
    ),
]
