"""`keepsight detect`: each frame on its own, in one process."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from . import _search_options as options

_log = logging.getLogger(__name__)


def detect(
    model: options.ModelFile,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Photos, videos, and folders of them.")],
    min_score: options.MinScore = None,
    every: options.Every = 1,
    search: options.SearchMethod = options.Search.TREE,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    resolution: options.Resolution = None,
) -> None:
    """Search photos and videos, each frame on its own.

    Prints a line of JSON for each frame. A file that cannot be read is reported and passed over, and the status is
    then 1.

    Example: keepsight detect things.keepsight video.mp4 --every 5
    """
    from keepsight.engine import KeepsightError
    from keepsight.stream._media.listing import source_names

    from .._inputs import gather, pictures
    from .._progress import progress_bar
    from .._searching import SearchSettings, detection_record, load_for_search, threshold

    settings = SearchSettings(min_size, max_size, resolution, search)
    files = gather(inputs)
    detector = settings.detector(load_for_search(model), threshold(min_score))
    unreadable = 0
    with progress_bar() as report:
        for done, (path, source) in enumerate(zip(files, source_names(files), strict=True)):
            try:
                for frame, time, image, fraction in pictures(path, every):
                    found = [detection_record(detection) for detection in detector.detect(image)]
                    print(json.dumps({"source": source, "frame": frame, "time": time, "detections": found}), flush=True)
                    report("Searching", (done + fraction) / len(files))
            except KeepsightError as error:
                if len(files) == 1:
                    raise
                _log.error("%s", error)
                unreadable += 1
    if unreadable:
        raise typer.Exit(1)
