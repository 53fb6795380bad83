"""Keeping a data folder within its age and size."""

import json
import math
import os
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import KeepsightError

from ..logs import Trouble
from ..settings import PipelineSettings
from .bookmarks import awaited_after
from .database import open_for_writing
from .layout import MEDIA
from .uptime import Span, Uptime

_DAY = 86_400
_GIGABYTE = 1e9
_BATCH = 500  # events to a transaction, so that the journal never waits long
_EVENTS_SHARE = 0.5  # of the size; within it, pictures go first, since they are far larger
_SHORTEST_REST_SECONDS = 5.0
_REST_PER_WORK = 200
_AWAITED = "EXISTS (SELECT * FROM json_each(:awaited) WHERE key = events.type AND seq > value)"
_TOO_OLD = """AND stored < :oldest AND NOT EXISTS (SELECT * FROM json_each(:recent)
    WHERE stored BETWEEN json_extract(value, '$[0]') AND json_extract(value, '$[1]'))"""
_FIRST_STORED = "ORDER BY seq"  # which, unlike the time of day, never goes back
_AWAITED_PICTURES = "SELECT json_extract(record, '$.snapshot') FROM events WHERE type = ? AND seq > ?"


class RetentionLimits(NamedTuple):
    seconds: float
    size: float
    """In bytes."""


class _File(NamedTuple):
    path: str
    size: int
    too_old: bool


def limits_of(settings: PipelineSettings) -> RetentionLimits:
    if settings.data is None:  # the store goes when the pipeline ends
        return RetentionLimits(seconds=7 * _DAY, size=64 << 20)
    return RetentionLimits(settings.storage.keep_days * _DAY, settings.storage.max_gigabytes * _GIGABYTE)


def keep_within(folder: Path, limits: RetentionLimits, stopping: threading.Event, errors: Trouble) -> None:
    """Prune now, every so often, and once more after `stopping` is set."""
    uptime = Uptime(folder, limits.seconds)
    while True:
        last, began, now = stopping.is_set(), time.monotonic(), time.time()
        uptime.advance(now, began)
        try:
            prune(folder, limits, now, uptime.spans)
        except (sqlite3.Error, KeepsightError) as error:
            errors.report(f"Cannot remove old events from {folder}: {error}")
        if last:
            uptime.save()
            return
        stopping.wait(max(_SHORTEST_REST_SECONDS, _REST_PER_WORK * (time.monotonic() - began)))


def prune(folder: Path, limits: RetentionLimits, now: float, recent: Sequence[Span] = ()) -> None:
    """Remove what was stored too long ago and in no `recent` span, and then the oldest until the rest fits.

    An alert that waits for a destination is spared, with its picture.
    """
    oldest, awaited = now - limits.seconds, awaited_after(folder)
    values = {"oldest": oldest, "recent": json.dumps(recent), "awaited": json.dumps(awaited)}
    with closing(open_for_writing(folder)) as connection:
        room = limits.size - min(_size(connection), _EVENTS_SHARE * limits.size)
        files = _list_media(folder / MEDIA, oldest, recent)  # first, so that each picture's alert is stored by now
        rows = (row for after in awaited.items() for row in connection.execute(_AWAITED_PICTURES, after))
        _remove_media(files, {str(folder / path) for (path,) in rows if path}, room)
        while _remove_events(connection, _TOO_OLD, values):
            pass
        while _size(connection) > _EVENTS_SHARE * limits.size and _remove_events(connection, _FIRST_STORED, values):
            pass


def _size(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def _remove_events(connection: sqlite3.Connection, selection: str, values: Mapping[str, object]) -> bool:
    query = f"SELECT seq, source, track FROM events WHERE NOT {_AWAITED} {selection} LIMIT {_BATCH}"
    if not (expired := connection.execute(query, values).fetchall()):
        return False
    with connection:
        connection.executemany("DELETE FROM events WHERE seq = ?", [row[:1] for row in expired])
        connection.executemany(
            """DELETE FROM identities WHERE source = :source AND track = :track
            AND NOT EXISTS (SELECT * FROM events WHERE source = :source AND track = :track)""",
            [{"source": source, "track": track} for _, source, track in expired],
        )
    connection.executescript("PRAGMA incremental_vacuum")
    return True


def _list_media(media: Path, oldest: float, recent: Sequence[Span]) -> list[_File]:
    """Return the files, the newest first."""
    files = []
    for parent, _, names in os.walk(media):
        for name in names:
            with suppress(OSError):
                facts = os.stat(path := os.path.join(parent, name))
                files.append((_span_number(facts.st_mtime, oldest, recent), -facts.st_mtime, facts.st_size, path))
    return [_File(path, size, too_old=span == math.inf) for span, _, size, path in sorted(files)]


def _remove_media(files: list[_File], spared: set[str], room: float) -> None:
    room -= sum(file.size for file in files if file.path in spared)
    for path, size, too_old in (file for file in files if file.path not in spared):
        room -= size
        if room < 0 or too_old:
            with suppress(OSError):
                os.remove(path)


def _span_number(written: float, oldest: float, recent: Sequence[Span]) -> float:
    """Return which span a time lies in, from the newest, or infinity if it is too old."""
    for number, (start, end) in enumerate(recent):
        if start <= written <= end:
            return number
    return math.inf if written < oldest else 0
