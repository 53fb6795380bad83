"""`keepsight find`: when objects appear in a folder of recordings."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options

_log = logging.getLogger(__name__)


def find(
    model: options.ModelFile,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Videos, and folders of them.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For thumbnails, and the state of the search.")
    ] = Path("keepsight-found"),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines in place of CSV.")] = False,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this object. Repeatable.")] = None,
    step: Annotated[
        float, typer.Option(min=0.01, metavar="SECONDS", help="Time between looks: a briefer appearance may be missed.")
    ] = 2.0,
    candidates: Annotated[
        int, typer.Option(min=0, metavar="N", help="Also list the N best stretches below the threshold.")
    ] = 0,
    min_score: options.MinScore = None,
    careful: options.Careful = False,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many cores to use.  [default: all]")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread whole files over a Ray cluster that can read them.")
    ] = None,
) -> None:
    """Search recordings quickly, and list each appearance.

    After an interruption, the same command goes on where it was. A file that cannot be read is reported and passed
    over, and the status is then 1.

    Example: keepsight find things.keepsight recordings > found.csv
    """
    from keepsight.engine import KeepsightError
    from keepsight.engine.options import SearchOptions

    from ..finding.archive import ArchiveSearch, Spread, on_threads
    from ..finding.scanning import Question
    from ..inputs import gather
    from ..progress import progress_bar
    from ..searching import known_label, load_for_search, thresholds_for, tutor_of
    from ..thresholds import parse_thresholds

    if careful and ray is not None:
        raise KeepsightError("--careful runs on this computer alone; leave out --ray")
    settings = SearchOptions(0, min_size, max_size, resolution)
    files, loaded = gather(paths, "videos"), load_for_search(model)
    labels = tuple(known_label(loaded, name) for name in label or [])
    thresholds = thresholds_for(loaded, parse_thresholds(min_score))
    question = Question(settings, thresholds, step, labels, candidates, tutor_of(loaded) if careful else None)
    search = ArchiveSearch(loaded._compiled, question, output, as_json)
    spread: Spread = partial(on_threads, workers)
    if ray is not None:
        from keepsight.stream.worker.cluster import spread as on_cluster

        spread = partial(on_cluster, ray)
    with progress_bar() as report:
        search.run(files, spread, whole_files=ray is not None, report=report)
    _log.info("%s", search.summary())
    if search.unreadable:
        raise typer.Exit(1)
