"""YOLO: a text file a photo, in fractions of its size, with the class names in a file of their own."""

import logging
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.photos import photo_size
from keepsight.stream.media.listing import list_files

from .documents import number, read_text
from .labelled import LabelledObject, LabelledPhoto, labelled_photo
from .outlines import polygon_object
from .photo_index import PhotoIndex, nearest_label_file

_log = logging.getLogger(__name__)

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_SUFFIXES = (".names", ".labels")
_LEVELS_TO_NAMES = 3  # from labels/train/1.txt, data.yaml is in the third folder up
_LARGEST_FRACTION = 2.0  # a box may stick out of the photo, but beyond this its numbers are pixels
_BOX_LINE = re.compile(r"\s*\d[\d.]*([ \t]+[-+.\deE]+){4}")
_FIRST_LINE_LETTERS = 200
_MOST_NAMED = 10  # files in one message


def is_class_list(path: Path) -> bool:
    return path.suffix.lower() in _NAME_SUFFIXES or path.name.lower() == "classes.txt"


def read_yolo(texts: list[Path], index: PhotoIndex) -> list[LabelledPhoto]:
    """Read those text files that have a photo's name. Photos beside these without one show no object."""
    claims = defaultdict(list)
    for text in texts:
        if not is_class_list(text) and (photo := index.namesake(text)):
            claims[photo].append(text)
    pairs = {nearest_label_file(photo, files): photo for photo, files in claims.items()}
    classes = {folder: _Classes(folder) for folder in {text.parent for text in pairs}}
    labelled = [_read(text, photo, classes[text.parent]) for text, photo in pairs.items()]
    folders = {photo.parent for photo in claims}
    bare = [photo for photo in index.photos if photo.parent in folders and photo not in claims]
    if strays := [text for text in texts if text not in pairs and _holds_boxes(text)]:
        if not labelled:
            raise KeepsightError(f"no photo has the name of {_some(strays)}; name each label file as its photo")
        _log.warning("left out %s, for want of a photo of that name; name each label file as its photo", _some(strays))
        if bare:
            _log.warning("left out %s too, which may show those objects and so cannot be background", _some(bare))
        return labelled
    return labelled + [labelled_photo(photo, photo, []) for photo in bare]


def _holds_boxes(text: Path) -> bool:
    """Tell a label file from the notes and lists of photos that exports hold too."""
    with suppress(OSError), text.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_BOX_LINE.match(file.read(_FIRST_LINE_LETTERS)))
    return False


def _some(paths: list[Path]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(map(str, paths[:_MOST_NAMED])) + more


class _Classes:
    """The names of the classes, from the nearest file that lists them in or above a folder of labels."""

    def __init__(self, folder: Path) -> None:
        self.file: Path | None = None
        self.names: dict[int, str] = {}
        self.has_keypoints = False
        for above in [folder, *folder.absolute().parents][:_LEVELS_TO_NAMES]:
            for self.file in list_files(
                above, lambda path: path.suffix.lower() in YAML_SUFFIXES or is_class_list(path)
            ):
                self._read(self.file)
                if self.names:
                    return
        _log.warning("%s has no data.yaml, classes.txt or obj.names, so its objects go by their class numbers", folder)

    def _read(self, file: Path) -> None:
        if is_class_list(file):
            self.names = dict(enumerate(read_text(file).strip().splitlines()))
            return
        try:
            document = yaml.load(read_text(file), yaml.BaseLoader)  # all text: a class may be called "no"
            names = document.get("names", {}) if isinstance(document, dict) else {}
            pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
            self.names = {int(key): name for key, name in pairs if isinstance(name, str)}
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise KeepsightError(f"{file} is not valid YAML ({' '.join(str(error).split())}); correct it") from None
        self.has_keypoints = bool(self.names) and "kpt_shape" in document

    def name(self, value: float, place: str) -> str:
        if not value.is_integer() or (self.names and value not in self.names):
            raise KeepsightError(
                f"{place} has class {value:g}, which has no name; list it in {self.file or 'classes.txt'}"
            )
        return self.names.get(int(value), str(int(value)))


def _read(text: Path, photo: Path, classes: _Classes) -> LabelledPhoto:
    size = photo_size(photo)[:2]
    lines = enumerate(read_text(text).splitlines(), 1)
    objects = [_object(line, f"{text}, line {count}", size, classes) for count, line in lines if line.strip()]
    return labelled_photo(text, photo, objects)


def _object(line: str, place: str, size: tuple[int, int], classes: _Classes) -> LabelledObject:
    kind, *values = (number(word, f"{place}: a value") for word in line.split())
    if len(values) == 5 and not classes.has_keypoints and not 0 <= values[4] <= 1:
        raise KeepsightError(f"{place} seems to end with a rotation, in no known unit; export turned boxes as YOLO OBB")
    if len(values) == 5 or classes.has_keypoints:  # the box is followed by a score or by keypoints
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise KeepsightError(f"{place} is not a class, then centre x, centre y, width and height; correct it")
    if max(values) > _LARGEST_FRACTION:
        raise KeepsightError(f"{place} has {max(values):g}; give YOLO boxes in fractions of the photo, not in pixels")
    points = np.reshape(values, (-1, 2)) * size
    if len(points) > 2:
        return polygon_object(classes.name(kind, place), [points])
    (x, y), (width, height) = points.tolist()
    return LabelledObject(classes.name(kind, place), (x - width / 2, y - height / 2, width, height))
