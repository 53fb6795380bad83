"""Tells which format a file or folder of labelled photos has, and reads it."""

from dataclasses import replace
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.stream.media.listing import is_photo, is_video, list_files

from .coco import is_coco, read_coco
from .crops import read_crops
from .documents import read_json, read_xml
from .labelled import LabelledPhoto
from .labelme import is_labelme, read_labelme
from .photo_index import PhotoIndex
from .voc import is_voc, read_voc
from .yolo import YAML_SUFFIXES, is_class_list, read_yolo

_FORMATS = "COCO, YOLO, Pascal VOC or LabelMe"
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar")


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
    if photos := _read_labels(files, PhotoIndex(folder)) or read_crops(folder):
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
