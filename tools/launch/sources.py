"""Reading the SOURCE arguments of a command line."""

import itertools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.stream.media.listing import source_names

_NAMED = re.compile(r"([^/:=]+)=(.+)", re.DOTALL)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_PASSWORD_VARIABLE = "KEEPSIGHT_CAMERA_PASSWORD"


def name_sources(arguments: Sequence[str]) -> dict[str, dict[str, object]]:
    """Return each source's table of settings, by its name."""
    pairs = [_split(argument) for argument in arguments]
    files = [Path(source) for name, source in pairs if name is None and not _is_camera(source)]
    file_names = iter(source_names(files))
    taken = {name for name, _ in pairs}
    camera_names = (name for number in itertools.count(1) if (name := f"camera-{number}") not in taken)
    sources: dict[str, dict[str, object]] = {}
    for given, source in pairs:
        name = given or next(camera_names if _is_camera(source) else file_names)
        name = name.encode(errors="replace").decode()  # a file's name need not be UTF-8, but a record must
        if name in sources:
            raise KeepsightError(f"two sources are called {name!r}; name them, as in first=SOURCE second=SOURCE")
        sources[name] = _camera(source) if _is_camera(source) else {"path": Path(source).absolute()}
    return sources


def _split(argument: str) -> tuple[str | None, str]:
    match = None if os.path.exists(argument) else _NAMED.fullmatch(argument)
    return (match[1], match[2]) if match else (None, argument)


def _is_camera(source: str) -> bool:
    if os.path.exists(source):
        return Path(source).is_char_device()
    return source.isdecimal() or bool(_URL.match(source))


def _camera(source: str) -> dict[str, object]:
    if source.isdecimal() and sys.platform == "linux" and not os.path.exists(f"/dev/video{int(source)}"):
        raise KeepsightError(
            f"there is no camera {source} (/dev/video{int(source)}); plug it in, or try another number"
        )
    if "@" in source and _PASSWORD_VARIABLE in os.environ:
        return {"url": source, "password": os.environ[_PASSWORD_VARIABLE]}
    return {"url": source}
