"""Finds the photo that a label file means, although the path in it may be another computer's."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote

from keepsight.engine import KeepsightError
from keepsight.stream.media.listing import is_photo, list_files

PHOTO_FOLDERS = frozenset({"images", "jpegimages", "img", "imgs"})
_LABEL_FOLDERS = frozenset({"annotations", "labels", "ann"})


class PhotoIndex:
    """The photos of one export: those under `root` and, if that is its labels' folder, those beside it."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def photos(self) -> list[Path]:
        here = self._root.absolute()
        export = next((folder.parent for folder in (here, here.parent) if folder.name.lower() in _LABEL_FOLDERS), None)
        return list_files(self._root, recursive=True) or (list_files(export, recursive=True) if export else [])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for path in self.photos:
            by_stem[_plain(path.stem)].append(path)
        return by_stem

    def find(self, name: str, origin: Path) -> Path:
        """Return the photo that the label file `origin` calls `name`."""
        path = self.named(name, origin)
        if path is None:
            raise KeepsightError(f"{origin} names the photo {name!r}, which is not there; put it beside that file")
        return path

    def named(self, name: str, origin: Path) -> Path | None:
        """Do as `find`, but return None for a photo that is not there."""
        told = PureWindowsPath(name.strip())  # it splits at both kinds of slash
        direct = origin.parent / told.as_posix()
        if os.path.isfile(direct):
            return direct
        for spelling in (told, PureWindowsPath(unquote(name.strip()).rpartition("?d=")[2])):  # Label Studio's URLs
            if candidates := self._by_stem.get(_plain(spelling.stem)):
                return _nearest(candidates, spelling, origin)
        return None

    def namesake(self, origin: Path) -> Path | None:
        """Return the photo that has the label file's own name, if there is one."""
        told = origin.with_suffix("")
        stems = [told.name, unquote(told.name), *([told.stem] if is_photo(told) else [])]  # as in 1.jpg.txt
        candidates = next(filter(None, (self._by_stem.get(_plain(stem)) for stem in stems)), None)
        return _nearest(candidates, told, origin) if candidates else None


def nearest_label_file(photo: Path, files: list[Path]) -> Path:
    """Of label files with a photo's name, choose by the words in their paths ("train")."""
    return max(files, key=lambda file: len(_words(file) & _words(photo)))


def _nearest(candidates: list[Path], told: PurePath, origin: Path) -> Path:
    """Of photos with one name, choose by the path told, then by the words in the label file's path ("train")."""
    hints = _words(origin)

    def likeness(path: Path) -> tuple[int, bool, bool, int]:
        alike = [
            _plain(ours) == _plain(theirs) for ours, theirs in zip(path.parts[::-1], told.parts[::-1], strict=False)
        ]
        among_photos = not PHOTO_FOLDERS.isdisjoint(_words(path))  # and not among masks
        return [*alike, False].index(False), path.parent == origin.parent, among_photos, len(hints & _words(path))

    best, *others = sorted(candidates, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        raise KeepsightError(f"{origin} may mean {best} or {others[0]}; move one of them away")
    return best


def _words(path: Path) -> set[str]:
    return set(re.split(r"[\W_]+", _plain(str(path.absolute().with_suffix("")))))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
