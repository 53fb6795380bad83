"""`keepsight detect`: each frame on its own, in one process."""

import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from .. import search_options as options

_log = logging.getLogger(__name__)

Format = Literal["coco", "yolo"]


def detect(
    model: options.ModelFile,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Photos, videos, and folders of them.")],
    min_score: options.MinScore = None,
    every: options.Every = 1,
    careful: options.Careful = False,
    search: options.SearchMethod = options.Search.TREE,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each picture with its boxes drawn, in this folder.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save pictures and boxes as a data set, in this new folder.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="The format of --export.  [default: coco]")] = None,
) -> None:
    """Search photos and videos, each frame on its own.

    Prints a line of JSON for each frame. A file that cannot be read is reported and passed over, and the status is
    then 1.

    Example: keepsight detect things.keepsight video.mp4 --every 5
    """
    from keepsight.engine import KeepsightError
    from keepsight.engine.options import SearchOptions
    from keepsight.stream.media.listing import source_names

    from ..datasets.export import CocoExport, Drawings, Saver, WriteError, YoloExport
    from ..inputs import gather, pictures
    from ..progress import progress_bar
    from ..searching import detection_record, load_for_search, searcher_for, thresholds_for, tutor_of
    from ..thresholds import parse_thresholds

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
