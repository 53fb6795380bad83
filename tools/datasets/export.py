"""Saving searched pictures: with their boxes drawn, or as a COCO or YOLO data set. No file is ever replaced."""

import itertools
import json
import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import yaml

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import inside
from keepsight.engine.pictures.photos import is_plain
from keepsight.engine.pictures.pixels import encode_jpeg
from keepsight.stream.media.listing import is_photo
from keepsight.stream.media.overlay import draw

_log = logging.getLogger(__name__)

FrameRecord = Mapping[str, Any]

_QUALITY = 95  # of a JPEG that will be taught from
_COPIED_SUFFIXES = (".jpg", ".jpeg", ".png")
_LONGEST_STEM = 200  # bytes; file systems allow 255 in a name


class WriteError(KeepsightError):
    """A file cannot be written, so going on with other inputs is of no use."""


class Saver(AbstractContextManager["Saver"]):
    """Saves pictures in a folder, each under a name of its own that tells its source and frame."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = 0
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self._taken = {path.stem.casefold() for path in folder.iterdir()}

    def __exit__(self, *_: object) -> None:
        if self._count:
            self._finish()
            _log.info("saved %d picture%s in %s", self._count, "" if self._count == 1 else "s", self._folder)

    def add(self, path: Path, image: np.ndarray, record: FrameRecord) -> None:
        """Save one frame of the file at `path`."""
        self._save(self._free_stem(path, record), path, image, record["detections"])
        self._count += 1

    def _save(self, stem: str, path: Path, image: np.ndarray, detections: Sequence[FrameRecord]) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        """Write what describes all the pictures."""

    def _free_stem(self, path: Path, record: FrameRecord) -> str:
        """Labelling tools match files by stem, some in any letter case, so `a.jpg` and `A.png` need different ones."""
        source = unicodedata.normalize("NFKC", str(PurePosixPath(record["source"]).with_suffix("")))
        stem = re.sub(r"[^\w .-]", "_", source).encode()[-_LONGEST_STEM:].decode(errors="ignore").strip(". ") or "_"
        stem += "" if is_photo(path) else f"-{record['frame']:06d}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        free = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(free.casefold())
        return free

    def _write(self, name: str, content: bytes) -> None:
        path = self._folder / name
        with _writing(path):
            path.parent.mkdir(exist_ok=True)
            with path.open("xb") as file:
                file.write(content)


class Drawings(Saver):
    def _save(self, stem: str, path: Path, image: np.ndarray, detections: Sequence[FrameRecord]) -> None:
        self._write(f"{stem}.jpg", encode_jpeg(draw(image, detections)))


class _Export(Saver):
    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        with _writing(folder):
            if folder.is_dir() and any(not name.startswith(".") for name in os.listdir(folder)):
                raise KeepsightError(f"{folder} is not empty; give --export a new folder, so that nothing is replaced")
        super().__init__(folder)
        self._labels = list(labels)

    def _write_picture(self, stem: str, path: Path, image: np.ndarray) -> str:
        """Return its name. Tools disagree about EXIF rotation and rare formats, so only a plain photo is copied."""
        copied = path.suffix.lower() in _COPIED_SUFFIXES and is_plain(path)
        name = stem + (path.suffix.lower() if copied else ".jpg")
        self._write(name, path.read_bytes() if copied else encode_jpeg(image, _QUALITY))
        return name


class CocoExport(_Export):
    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        super().__init__(folder, labels)
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def _save(self, stem: str, path: Path, image: np.ndarray, detections: Sequence[FrameRecord]) -> None:
        name, (height, width) = self._write_picture(stem, path, image), image.shape[:2]
        self._images.append({"id": len(self._images) + 1, "file_name": name, "width": width, "height": height})
        for found in detections:
            box = [round(value, 2) for value in inside(found["box"], width, height)]
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": len(self._images),
                    "category_id": self._labels.index(found["label"]) + 1,
                    "bbox": box,
                    "area": round(box[2] * box[3], 2),
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": found["score"],
                }
            )

    def _finish(self) -> None:
        document = {
            "info": {"description": "Labelled by a Keepsight model"},
            "licenses": [],
            "categories": [{"id": key, "name": name, "supercategory": ""} for key, name in enumerate(self._labels, 1)],
            "images": self._images,
            "annotations": self._annotations,
        }
        self._write("annotations.json", json.dumps(document).encode())


class YoloExport(_Export):
    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        super().__init__(folder, labels)
        self._taken.add("classes")  # tools would take labels/classes.txt for the list of names

    def _save(self, stem: str, path: Path, image: np.ndarray, detections: Sequence[FrameRecord]) -> None:
        height, width = image.shape[:2]
        lines = []
        for found in detections:
            x, y, across, down = inside(found["box"], width, height)
            shares = (x + across / 2) / width, (y + down / 2) / height, across / width, down / height
            lines.append(" ".join([str(self._labels.index(found["label"])), *(f"{share:.7f}" for share in shares)]))
        self._write(f"labels/{stem}.txt", _text(lines))  # first, since a picture without labels counts as background
        self._write_picture(f"images/{stem}", path, image)

    def _finish(self) -> None:
        document = {"train": "images", "val": "images", "nc": len(self._labels), "names": self._labels}
        self._write("data.yaml", yaml.safe_dump(document, allow_unicode=True, sort_keys=False).encode())
        self._write("classes.txt", _text(self._labels))


def _text(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}; check the folder and its free space") from None
