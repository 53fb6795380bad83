"""Where a live run keeps its history when it is given no `--data`."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from keepsight.engine import KeepsightError
from keepsight.stream.logs import log
from keepsight.stream.settings import PipelineSettings, SourceSettings
from keepsight.stream.store.database import explained, is_held, open_unless_full
from keepsight.stream.store.layout import DATABASE

_CLAIM = "claim"  # locked by the run that has chosen the folder
_STARTED = "started"  # touched at each start
_DIGEST_BYTES = 4
_LONGEST_STEM = 40
_LOGIN = re.compile(r"(?<=://)\S*@")
_PRIVATE = 0o700  # the folders hold pictures of people's homes


@contextmanager
def default_folder(settings: PipelineSettings, config: Path | None, named: Iterable[str]) -> Iterator[Path | None]:
    """Hold this command's own folder. Give None if the run needs none, or none can be had.

    `named` are the sources on the command line. Those of a settings file may change without a change of folder.
    """
    watches = any(settings.is_live(name) and not source.painter for name, source in settings.sources.items())
    with ExitStack() as stack:
        folder = None
        if watches and settings.data is None:
            try:
                folder = _claim(_folder_name(settings, config, named), stack)
                log.info("Keeping the history in %s; --data chooses another folder", folder)
            except KeepsightError as error:
                log.warning("The history ends with this run, unless you give --data: %s", error)
        yield folder


def default_folders() -> list[Path]:
    """Return the folders that such runs have left, the one that was started last coming first."""
    with explained(_root()):
        marks = [mark for mark in _root().glob(f"*/{_STARTED}") if mark.with_name(DATABASE).exists()]
        return [mark.parent for mark in sorted(marks, key=os.path.getmtime, reverse=True)]


def _root() -> Path:
    return user_data_path("keepsight", appauthor=False) / "history"


def _folder_name(settings: PipelineSettings, config: Path | None, named: Iterable[str]) -> str:
    files = [os.path.abspath(path) for path in (settings.model, config) if path]
    origins = sorted((name, _origin(settings.sources[name])) for name in named)
    digest = hashlib.blake2s(json.dumps([files, origins]).encode(), digest_size=_DIGEST_BYTES).hexdigest()
    return f"{(config or settings.model).stem[:_LONGEST_STEM]}-{digest}"


def _origin(source: SourceSettings) -> str:
    """A camera with a new password is the same camera."""
    return _LOGIN.sub("", source.url.get_secret_value()) if source.url else str(source.path)


def _claim(name: str, stack: ExitStack) -> Path:
    """While the same command runs already, take the next number."""
    if not (root := _root()).is_absolute():
        raise KeepsightError("this user has no home folder")
    numbers, folder = itertools.count(2), root / name
    with explained(root):
        root.mkdir(_PRIVATE, parents=True, exist_ok=True)
        while not _hold(folder, stack):
            folder = root / f"{name}-{next(numbers)}"
        if store := open_unless_full(folder, durable=True):
            store.close()
        (folder / _STARTED).touch()
    return folder


def _hold(folder: Path, stack: ExitStack) -> bool:
    folder.mkdir(exist_ok=True)
    try:
        stack.enter_context(FileLock(folder / _CLAIM, timeout=0))
    except Timeout:
        return False
    return not is_held(folder)  # as by a run that names it with --data
