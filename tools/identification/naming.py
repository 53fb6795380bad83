"""Enrolling a folder of names in a gallery, and naming crops by it."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.engine.files.locking import locked
from keepsight.engine.identify.gallery.enrolment import add_names, enroll
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.engine.progress import Progress
from keepsight.stream.identity.examples import list_named_photos

from ..inputs import gather
from ..progress import progress_bar
from .pairs import read_crop

_log = logging.getLogger(__name__)


def read_named_crops(folder: Path, report: Progress) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each crop in a folder's subfolders, with its subfolder's name."""
    photos = list_named_photos(folder)
    for done, (name, path) in enumerate(photos):
        report("Reading photos", done / len(photos))
        yield name, read_crop(path)


def enroll_folder(folder: Path, output: Path, add: bool) -> None:
    """Save a gallery of the folder's names or, with `add`, extend the one that is there."""
    with locked(output), progress_bar() as report:
        named = read_named_crops(folder, report)
        gallery = add_names(Gallery.load(output), named, report) if add else enroll(named, report)
        gallery.save(output)
    means = "a fitted distance" if gallery.fitted else "patches, being too few to fit a distance to"
    _log.info(
        "Saved %s. Names: %d; photos: %d; compared by %s", output, len({*gallery.names}), len(gallery.names), means
    )


def match(gallery_file: Path, inputs: Sequence[Path], min_score: float, exact: bool) -> Iterator[dict[str, object]]:
    """Yield a record for each photo, those in folders and their subfolders too."""
    gallery = Gallery.load(gallery_file)
    for path in gather(inputs, "photos"):
        name, score = gallery.match(read_crop(path), min_score, exact)
        yield {"source": str(path), "name": name, "score": score}
