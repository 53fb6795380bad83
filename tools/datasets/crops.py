"""A folder with a subfolder for each label, which holds pictures of that object alone."""

import logging
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import photo_size
from keepsight.stream.media.listing import list_files, list_folders

from .labelled import LabelledObject, LabelledPhoto, clean_label
from .photo_index import PHOTO_FOLDERS

_log = logging.getLogger(__name__)

_SPLITS = frozenset({"train", "valid", "val", "test"})


def read_crops(folder: Path) -> list[LabelledPhoto]:
    """Return each crop as a photo that its object fills."""
    photos = []
    for subfolder in list_folders(folder):
        files = list_files(subfolder, recursive=True)
        if subfolder.name.lower() in PHOTO_FOLDERS and files:
            raise KeepsightError(
                f"{folder} holds no labels that can be read; export them as COCO, YOLO, Pascal VOC or LabelMe"
            )
        if subfolder.name.lower() in _SPLITS and files and not list_files(subfolder):
            photos += read_crops(subfolder)
        elif files:
            photos += [_crop(path, clean_label(subfolder.name)) for path in files]
        else:
            _log.warning("left out %s, which holds no photos", subfolder)
    if photos and (loose := list_files(folder)):
        _log.warning("left out %d photos, such as %s, that are in no label's folder", len(loose), loose[0])
    return photos


def _crop(path: Path, label: str) -> LabelledPhoto:
    width, height, _ = photo_size(path)
    return LabelledPhoto(path, (LabelledObject(label, (0, 0, width, height)),), (width, height))
