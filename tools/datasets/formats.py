"""Tells which format a file or folder of labelled photos has, and reads it."""

import logging
from dataclasses import replace
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import photo_size
from keepsight.stream.media.listing import is_photo, is_video, list_files, list_folders

from .coco import is_coco, read_coco
from .documents import read_json, read_xml
from .labelled import LabelledObject, LabelledPhoto, clean_label
from .labelme import is_labelme, read_labelme
from .photo_index import PHOTO_FOLDERS, PhotoIndex
from .voc import is_voc, read_voc
from .yolo import YAML_SUFFIXES, is_class_list, read_yolo

_log = logging.getLogger(__name__)

_FORMATS = "COCO, YOLO, Pascal VOC or LabelMe"
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")

_SPLITS = frozenset({"train", "valid", "val", "test"})


def read_labelled(path: Path) -> list[LabelledPhoto]:
    """Return the photos of a label file, of an export's folder, or of a folder with a subfolder of crops a label."""
    if not path.exists():
        raise KeepsightError(f"{path} does not exist; check the path")
    if (path / "annotations.json").is_file():
        path /= "annotations.json"
    return _merged(_read_folder(path) if path.is_dir() else _read_file(path))


def _read_file(path: Path) -> list[LabelledPhoto]:
    if is_photo(path):
        raise KeepsightError(f"{path} is a photo without labels; name its object with `keepsight teach --label NAME`")
    if is_video(path):
        raise KeepsightError(f"{path} is a video; teach from a moment of it with --at TIME --label NAME --box X,Y,W,H")
    if path.suffix.lower() in _ARCHIVES:
        raise KeepsightError(f"{path} is an archive; unpack it and give the folder")
    if path.suffix.lower() in YAML_SUFFIXES or is_class_list(path):
        return _read_folder(path.parent)
    if photos := _read_labels([path], PhotoIndex(path.parent)):
        return photos
    raise KeepsightError(f"{path} lists no photos as {_FORMATS} does; export the labels in one of those formats")


def _read_folder(folder: Path) -> list[LabelledPhoto]:
    files = list_files(folder, lambda path: not is_photo(path), recursive=True)
    if photos := _read_labels(files, PhotoIndex(folder)) or _read_crops(folder):
        return photos
    if list_files(folder):
        raise KeepsightError(
            f"{folder} holds photos but no labels; name their object with `keepsight teach --label NAME`, "
            f"or add labels as {_FORMATS}"
        )
    raise KeepsightError(
        f"{folder} holds no photos; give it a subfolder of crops for each object, or labels as {_FORMATS}"
    )


def _read_labels(files: list[Path], index: PhotoIndex) -> list[LabelledPhoto]:
    """Read one format only, the first that is there: a folder often holds labels beside a conversion of them."""

    def ending(suffix: str) -> list[Path]:
        return [path for path in files if path.suffix.lower() == suffix]

    coco, labelme = [], []
    for path in ending(".json"):
        document = read_json(path)
        if is_coco(document):
            coco += read_coco(path, document, index)
        elif is_labelme(document):
            labelme.append(read_labelme(path, document, index))
    return (
        coco
        or labelme
        or [read_voc(path, root, index) for path in ending(".xml") if is_voc(root := read_xml(path))]
        or read_yolo(ending(".txt"), index)
    )


def _merged(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    """Join what several files say of one photo, and drop boxes that are given twice."""
    merged: dict[Path, LabelledPhoto] = {}
    for photo in photos:
        earlier = merged[photo.path].objects if photo.path in merged else ()
        merged[photo.path] = replace(photo, objects=tuple(dict.fromkeys(earlier + photo.objects)))
    return list(merged.values())


def _read_crops(folder: Path) -> list[LabelledPhoto]:
    """Read a subfolder for each label, with pictures of that object alone. Each is a photo that its object fills."""
    photos = []
    for subfolder in list_folders(folder):
        files = list_files(subfolder, recursive=True)
        if subfolder.name.lower() in PHOTO_FOLDERS and files:
            raise KeepsightError(f"{folder} holds no labels that can be read; export them as {_FORMATS}")
        if subfolder.name.lower() in _SPLITS and files and not list_files(subfolder):
            photos += _read_crops(subfolder)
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
