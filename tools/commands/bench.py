"""`keepsight bench`: how fast a model runs on this computer."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


def bench(
    model: options.ModelFile,
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A recording like what the model will watch.")],
    frames: Annotated[int, typer.Option(min=1, metavar="N", help="How many frames to time.")] = 300,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    min_score: options.MinScore = None,
    search: options.SearchMethod = options.Search.TREE,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
) -> None:
    """Time the detector on a video, on one thread.

    Gives the time of each stage, frames a second, latency percentiles and memory, and how many cameras like
    the video's this computer can watch.

    Example: keepsight bench things.keepsight video.mp4 --min-size 60
    """
    from keepsight.engine.options import SearchOptions

    from ..bench import figures_text, measure
    from ..inputs import gather
    from ..searching import detector_for, load_for_search
    from ..thresholds import parse_thresholds

    settings = SearchOptions(parse_thresholds(min_score).lowest, min_size, max_size, resolution, search)
    first = gather([video], "videos")[0]
    figures = measure(detector_for(load_for_search(model), settings), first, frames)
    print(json.dumps(figures) if as_json else figures_text(figures))
