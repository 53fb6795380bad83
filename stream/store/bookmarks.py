"""How far each destination of events, such as a webhook, has been served."""

import hashlib
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically

from ..logs import log
from .layout import BOOKMARKS

ALERT_TYPES = ("alert", "clear")
"""The events that are never dropped to make room or to save time."""

Types = tuple[str, ...] | None
"""The types of event that a destination wants. None stands for all."""

_HASH_ROUNDS = 50_000
_KEY_BYTES = 8


class _Bookmark(BaseModel, defer_build=True):
    seq: int
    types: Types


class _Stored(BaseModel, defer_build=True):
    version: Literal[1] = 1
    destinations: dict[str, _Bookmark]


def key_of(address: str) -> str:
    """Return what a destination is known by. An address may be a short secret, so guessing it is made slow."""
    return hashlib.pbkdf2_hmac("sha256", address.encode(), b"keepsight bookmark", _HASH_ROUNDS, _KEY_BYTES).hex()


class Bookmarks:
    """The last event that each destination is done with. One that has none yet begins after `first_seq`."""

    def __init__(self, folder: Path, destinations: Mapping[str, Types], first_seq: int) -> None:
        self._path = folder / BOOKMARKS
        self._saved = _read(folder)
        self._types = destinations
        self._saving = threading.Lock()
        self.seqs = {key: self._saved[key].seq if key in self._saved else first_seq for key in destinations}

    def save(self) -> None:
        """Any thread may call this. On a full disk nothing is saved, and a restart then repeats some events."""
        with self._saving, suppress(KeepsightError):
            marks = {key: _Bookmark(seq=self.seqs[key], types=types) for key, types in self._types.items()}
            if marks != self._saved:
                write_atomically(self._path, _Stored(destinations=marks).model_dump_json().encode())
                self._saved = marks


def enlist(folder: Path, destinations: Mapping[str, Types], first_seq: int) -> None:
    """Give these destinations, and no others, a bookmark. Call it before a launch's first event can be stored."""
    bookmarks = Bookmarks(folder, destinations, first_seq)
    for key, seq in bookmarks.seqs.items():
        bookmarks.seqs[key] = min(seq, first_seq)  # the store may have been replaced by an earlier or empty one
    bookmarks.save()


def awaited_after(folder: Path) -> dict[str, int]:
    """Return, for each of the `ALERT_TYPES` that is wanted, the `seq` after which some destination still lacks it."""
    earliest_last = sorted(_read(folder).values(), key=lambda mark: -mark.seq)
    return {type: mark.seq for mark in earliest_last for type in ALERT_TYPES if type in (mark.types or ALERT_TYPES)}


def _read(folder: Path) -> dict[str, _Bookmark]:
    try:
        return _Stored.model_validate_json((folder / BOOKMARKS).read_bytes()).destinations
    except FileNotFoundError:
        return {}
    except (OSError, ValidationError):
        log.warning("Cannot read %s, so events from before this start are not delivered", folder / BOOKMARKS)
        return {}
