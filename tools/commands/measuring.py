"""`evaluate`, `bench` and `experiments`: how well and how fast objects are found."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from keepsight.engine.options import SearchOptions

from ..plotting import require_matplotlib
from ..thresholds import parse_thresholds
from . import options
from .options import argument, option


def evaluate(
    model: options.ModelFile,
    data: Annotated[
        Path, argument("DATA", "Labelled photos as `teach` reads them, or a folder with truth.jsonl and test/.")
    ],
    plots: Annotated[
        Path | None, option("DIR", "Save ROC and precision-recall plots, and a sheet of the worst errors.")
    ] = None,
    as_json: options.AsJson = False,
    min_score: options.MinScore = None,
    every: options.Every = 1,
    search: options.SearchMethod = "tree",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
) -> None:
    """Measure precision, recall and AP on labelled pictures, and recommend thresholds.

    Use pictures that the model was not taught from.

    Example: keepsight evaluate things.keepsight labelled --plots report
    """

    from ..datasets.truth import read_truth
    from ..evaluation.report import check_labels, figures_of, frames_with_progress, save_pictures, summary_text
    from ..evaluation.scoring import score_frames
    from ..progress import progress_bar
    from ..searching import detector_for, load_for_search, thresholds_for

    if plots is not None:
        require_matplotlib("--plots")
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


def bench(
    model: options.ModelFile,
    video: Annotated[Path, argument("VIDEO", "A recording like what the model will watch.")],
    frames: Annotated[int, option("N", "How many frames to time.", min=1)] = 300,
    as_json: options.AsJson = False,
    min_score: options.MinScore = None,
    search: options.SearchMethod = "tree",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
) -> None:
    """Time the detector on a video, on one thread.

    Gives the time of each stage, frames a second, latency percentiles and memory, and how many cameras like
    the video's this computer can watch.

    Example: keepsight bench things.keepsight video.mp4 --min-size 60
    """

    from ..bench import figures_text, measure
    from ..inputs import gather
    from ..searching import detector_for, load_for_search

    settings = SearchOptions(parse_thresholds(min_score).lowest, min_size, max_size, resolution, search)
    first = gather([video], "videos")[0]
    figures = measure(detector_for(load_for_search(model), settings), first, frames)
    print(json.dumps(figures) if as_json else figures_text(figures))


Group = StrEnum("Group", ["search", "integration", "kc", "kd", "weights", "features", "tree"])


def experiments(
    suite: Annotated[Path, argument("SUITE", "A folder with teach/, test/ and truth.jsonl.")],
    only: Annotated[list[Group] | None, typer.Option(help="Run this group beside the default; repeatable.")] = None,
    rotation: Annotated[float, option("DEGREES", "As for `teach`.", min=0, max=180)] = 0,
    as_json: options.AsJson = False,
    every: options.Every = 1,
) -> None:
    """Repeat the experiments of Mahamud's thesis, chapter 7, on a suite.

    The suite is taught eleven times, so this takes minutes.

    Example: keepsight experiments my-suite --only weights
    """
    from keepsight.engine.teaching.material import Material

    from ..datasets.truth import read_truth
    from ..evaluation.experiments import results_text, run_trials, trials
    from ..evaluation.report import check_labels
    from ..progress import progress_bar
    from ..teaching.material import LabelledMaterial

    photos, sources = LabelledMaterial([suite / "teach"]), read_truth(suite, every)
    default, *others = trials()
    chosen = [default, *(trial for trial in others if not only or trial.group in only)]
    with progress_bar() as report:
        material = Material(rotation=rotation).extended(photos.views(report), photos.background())
        check_labels(material.labels, sources, suite)
        results = list(run_trials(chosen, material, sources, report))
    print(json.dumps(results) if as_json else results_text(results), flush=True)
