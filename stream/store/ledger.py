"""Which stills of a watched folder have been dealt with, so that a restart neither repeats nor misses one."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically

from ..logs import Trouble
from .layout import ledger_path

_HEADER = b"keepsight stills 1"
_KEY_BYTES = 8


def key_of(path: str, facts: os.stat_result) -> str:
    """Return what a file is known by. It changes when the file is written to, but not when that is moved."""
    told = os.fsencode(f"{os.path.basename(path)}/{facts.st_size}/{facts.st_mtime_ns}")
    return hashlib.blake2s(told, digest_size=_KEY_BYTES).hexdigest()


class Ledger:
    """A header, and then a key on each line. While the disk fails, watching goes on without it."""

    def __init__(self, folder: Path, source: str) -> None:
        self._path = folder / ledger_path(source)
        self._errors = Trouble()

    def load(self) -> set[str] | None:
        """Return the keys, or None if the source has not been watched before."""
        try:
            header, *keys = self._path.read_bytes().split(b"\n")
        except OSError:
            return None
        return {key.decode(errors="replace") for key in keys} if header == _HEADER else None

    def replace(self, keys: Iterable[str]) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, b"\n".join([_HEADER, *map(str.encode, keys)]))
        except (OSError, KeepsightError) as error:
            self._report(error)

    def add(self, key: str) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(b"\n" + key.encode())
        except OSError as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        self._errors.report(f"Cannot note which stills were read, so a restart may repeat or miss some: {error}")
