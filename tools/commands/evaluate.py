"""`keepsight evaluate`: accuracy on labelled data."""

import importlib.util
import json
from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


def evaluate(
    model: options.ModelFile,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="Labelled photos as `teach` reads them, or a folder with truth.jsonl and test/."
        ),
    ],
    plots: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save ROC and precision-recall plots, and a sheet of the worst errors."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    min_score: options.MinScore = None,
    every: options.Every = 1,
    search: options.SearchMethod = options.Search.TREE,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
) -> None:
    """Measure precision, recall and AP on labelled pictures, and recommend thresholds.

    Use pictures that the model was not taught from.

    Example: keepsight evaluate things.keepsight labelled --plots report
    """
    from keepsight.engine import KeepsightError
    from keepsight.engine.options import SearchOptions

    from ..datasets.truth import read_truth
    from ..evaluation.report import check_labels, figures_of, frames_with_progress, save_pictures, summary_text
    from ..evaluation.scoring import score_frames
    from ..progress import progress_bar
    from ..searching import detector_for, load_for_search, thresholds_for
    from ..thresholds import parse_thresholds

    if plots is not None and importlib.util.find_spec("matplotlib") is None:
        raise KeepsightError("--plots needs matplotlib; install it with `pip install matplotlib`")
    given, settings = parse_thresholds(min_score), SearchOptions(0, min_size, max_size, resolution, search)
    loaded, sources = load_for_search(model), read_truth(data, every)
    thresholds = thresholds_for(loaded, given)
    check_labels(loaded.labels, sources, data)
    if plots is not None:
        plots.mkdir(parents=True, exist_ok=True)
    with progress_bar() as report:
        scores = score_frames(detector_for(loaded, settings).detect, frames_with_progress(sources, report))
    summary = figures_of(scores, thresholds)
    print(json.dumps(summary) if as_json else summary_text(summary), flush=True)
    if plots is not None:
        save_pictures(scores, sources, thresholds, plots)
