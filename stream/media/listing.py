"""Which files in a folder are pictures, in what order they come, and what they are called."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from natsort import natsorted, ns

from keepsight.engine import KeepsightError

_PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif"),
    *(".tif", ".tiff", ".pgm", ".ppm", ".heic", ".heif"),  # HEIC is listed so that it is refused by name
}
_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".flv", ".wmv", ".asf", ".ogv", ".dav"),
}
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def is_photo(path: Path) -> bool:
    """Tell by the name alone."""
    return path.suffix.lower() in _PHOTO_SUFFIXES


def is_video(path: Path) -> bool:
    """Tell by the name alone."""
    return path.suffix.lower() in _VIDEO_SUFFIXES


def list_folders(folder: Path) -> list[Path]:
    """Return the folders directly inside, in natural order, without hidden ones."""
    return [path for path in _entries(folder) if path.is_dir()]


def list_files(folder: Path, accept: Callable[[Path], bool] = is_photo, recursive: bool = False) -> list[Path]:
    """Return a folder's files in natural order (2 before 10), without what operating systems leave there."""
    files = []
    for path in _entries(folder):
        if not path.is_dir():
            files += [path] if accept(path) else []
        elif recursive and not folder.resolve().is_relative_to(path.resolve()):  # a link may lead back up
            files += list_files(path, accept, recursive)
    return files


def walk_photos(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield a photo, or those in and below a folder, quickly and in any order. Links to folders are not followed."""
    if path.is_file():
        yield str(path), path.stat()
        return
    for name in filter(_is_shown, os.listdir(path)):
        with suppress(OSError):  # it has just been removed, or is closed to us
            inner = os.path.join(path, name)
            if os.path.splitext(name)[1].lower() in _PHOTO_SUFFIXES:
                yield inner, os.stat(inner)
            elif os.path.isdir(inner) and not os.path.islink(inner):
                yield from walk_photos(Path(inner))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise KeepsightError(f"cannot list the folder {folder}: {error.strerror}; check the path") from None
    return [folder / name for name in natsorted(filter(_is_shown, names), alg=ns.IGNORECASE)]


def source_names(paths: Sequence[Path]) -> list[str]:
    """Name each file by its own name or, where names clash, by the shortest end of its path that is distinct."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    endings = Counter(whole[start:] for whole in set(parts) for start in range(len(whole)))
    return [
        Path(*next(whole[-count:] for count in range(1, len(whole) + 1) if endings[whole[-count:]] == 1)).as_posix()
        for whole in parts
    ]
