"""`detect` and `find`: searching files without a pipeline."""

import json
import logging
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepsight.engine import KeepsightError
from keepsight.engine.options import SearchOptions

from ..thresholds import parse_thresholds
from . import options
from .options import argument, option

_log = logging.getLogger(__name__)

Format = Literal["coco", "yolo"]


def detect(
    model: options.ModelFile,
    inputs: Annotated[list[Path], argument("INPUT", "Photos, videos, and folders of them.")],
    min_score: options.MinScore = None,
    every: options.Every = 1,
    careful: options.Careful = False,
    search: options.SearchMethod = "tree",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
    draw: Annotated[Path | None, option("DIR", "Save each picture with its boxes drawn, in this folder.")] = None,
    export: Annotated[Path | None, option("DIR", "Save pictures and boxes as a data set, in this new folder.")] = None,
    format: Annotated[Format | None, typer.Option(help="The format of --export.  [default: coco]")] = None,
) -> None:
    """Search photos and videos, each frame on its own.

    Prints a line of JSON for each frame. A file that cannot be read is reported and passed over, and the status is
    then 1.

    Example: keepsight detect things.keepsight video.mp4 --every 5
    """
    from keepsight.stream.media.listing import source_names

    from ..datasets.export import CocoExport, Drawings, Saver, WriteError, YoloExport
    from ..inputs import gather, pictures
    from ..progress import progress_bar
    from ..searching import detection_record, load_for_search, searcher_for, thresholds_for, tutor_of

    if format and not export:
        raise KeepsightError("--format needs --export DIR, the folder for the data set")
    if draw and export and draw.resolve().is_relative_to(export.resolve()):
        raise KeepsightError("the drawn pictures would become part of the data set; give --draw another folder")
    given = parse_thresholds(min_score)
    settings = SearchOptions(given.lowest, min_size, max_size, resolution, search)
    files, loaded = gather(inputs), load_for_search(model)
    thresholds = thresholds_for(loaded, given)
    detector = searcher_for(loaded, settings, tutor_of(loaded) if careful else None)
    unreadable = 0
    with ExitStack() as stack, progress_bar() as report:
        savers: list[Saver] = []
        if export:
            savers.append(stack.enter_context((YoloExport if format == "yolo" else CocoExport)(export, loaded.labels)))
        if draw:
            savers.append(stack.enter_context(Drawings(draw)))
        for done, (path, source) in enumerate(zip(files, source_names(files), strict=True)):
            try:
                for picture in pictures(path, every):
                    found = [detection_record(one) for one in detector.detect(picture.image) if thresholds.admit(one)]
                    record = {"source": source, "frame": picture.number, "time": picture.time, "detections": found}
                    for saver in savers:
                        saver.add(path, picture.image, record)
                    print(json.dumps(record), flush=True)
                    report("Searching", (done + picture.fraction) / len(files))
            except KeepsightError as error:
                if len(files) == 1 or isinstance(error, WriteError):
                    raise
                _log.error("%s", error)
                unreadable += 1
    if unreadable:
        raise typer.Exit(1)


def find(
    model: options.ModelFile,
    paths: Annotated[list[Path], argument("PATH", "Videos, folders of them, and folders of stills.")],
    output: Annotated[Path, option("DIR", "For thumbnails, and the state of the search.", "--output", "-o")] = Path(
        "keepsight-found"
    ),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines in place of CSV.")] = False,
    label: Annotated[list[str] | None, option("NAME", "Only this object. Repeatable.")] = None,
    step: Annotated[
        float, option("SECONDS", "Time between looks: a briefer appearance may be missed.", min=0.01)
    ] = 2.0,
    candidates: Annotated[int, option("N", "Also list the N best stretches below the threshold.", min=0)] = 0,
    min_score: options.MinScore = None,
    careful: options.Careful = False,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
    workers: Annotated[int | None, option("N", "How many cores to use.  [default: all]", min=1)] = None,
    ray: Annotated[str | None, option("ADDRESS", "Spread whole files over a Ray cluster that can read them.")] = None,
) -> None:
    """Search recordings quickly, and list each appearance.

    After an interruption, the same command goes on where it was. A file that cannot be read is reported and passed
    over, and the status is then 1.

    Example: keepsight find things.keepsight recordings > found.csv
    """

    from ..finding.archive import ArchiveSearch, Spread, on_threads
    from ..finding.scanning import Question
    from ..inputs import gather_recordings
    from ..progress import progress_bar
    from ..searching import known_label, load_for_search, thresholds_for, tutor_of

    if careful and ray is not None:
        raise KeepsightError("--careful runs on this computer alone; leave out --ray")
    settings = SearchOptions(0, min_size, max_size, resolution)
    files, loaded = gather_recordings(paths), load_for_search(model)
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
