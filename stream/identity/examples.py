"""Example crops on disk: those that a user sorts into a folder for each name, and those kept of each track."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically
from keepsight.engine.pictures.pixels import encode_jpeg, shrunk

from ..media.listing import list_files, list_folders
from ..store.layout import OBJECT_SUFFIX, track_stem

_log = logging.getLogger(__name__)

_LONGEST_SIDE = 192  # pixels of a kept crop: enough to compare it, and for a person to recognise it
_QUALITY = 92


def list_named_photos(folder: Path) -> list[tuple[str, Path]]:
    """Return each photo in the folder's subfolders, under its subfolder's name."""
    named = []
    for subfolder in list_folders(folder):
        photos = list_files(subfolder, recursive=True)
        named += [(subfolder.name, photo) for photo in photos]
        if not photos:
            _log.warning("left out %s, which holds no photos", subfolder)
    if not named:
        raise KeepsightError(f"{folder} has no subfolder with photos; put the crops of each name in {folder}/NAME/")
    if loose := list_files(folder):
        _log.warning("left out %d photos, such as %s, that are in no name's folder", len(loose), loose[0])
    return named


def keep_crop(data: Path, source: str, track: int, number: int, crop: np.ndarray) -> None:
    """Store a track's crop beside its snapshot, where retention finds it. They are numbered from 1."""
    path = _crop_path(data, source, track, number)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, encode_jpeg(shrunk(crop, _LONGEST_SIDE), _QUALITY))


def kept_crops(data: Path, source: str, track: int) -> Iterator[Path]:
    """Yield the files that show a track's object alone. Its best one is there even if identity was not turned on."""
    if (best := data / (track_stem(source, track) + OBJECT_SUFFIX)).is_file():
        yield best
    number = 1
    while (path := _crop_path(data, source, track, number)).is_file():
        yield path
        number += 1


def _crop_path(data: Path, source: str, track: int, number: int) -> Path:
    return data / f"{track_stem(source, track)}.crop{number}.jpg"
