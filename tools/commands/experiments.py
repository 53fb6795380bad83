"""`keepsight experiments`: what each piece of the method is worth."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


class Group(StrEnum):
    SEARCH = "search"
    INTEGRATION = "integration"
    KC = "kc"
    KD = "kd"
    WEIGHTS = "weights"
    FEATURES = "features"
    TREE = "tree"


def experiments(
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A folder with teach/, test/ and truth.jsonl.")],
    only: Annotated[list[Group] | None, typer.Option(help="Run this group beside the default; repeatable.")] = None,
    rotation: Annotated[float, typer.Option(metavar="DEGREES", min=0, max=180, help="As for `teach`.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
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
