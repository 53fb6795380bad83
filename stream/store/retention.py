"""Keeping a data folder within its age and size."""

import json
import math
import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import KeepsightError

from ..logs import Trouble
from ..settings import PipelineSettings
from .database import open_for_writing
from .layout import MEDIA
from .uptime import Span, Uptime

_DAY = 86_400
_GIGABYTE = 1e9
_BATCH = 500  # events to a transaction, so that the journal never waits long
_EVENTS_SHARE = 0.5  # of the size; within it, pictures go first, since they are far larger
_SHORTEST_REST_SECONDS = 5.0
_REST_PER_WORK = 200
_TOO_OLD = """WHERE stored < ? AND NOT EXISTS (
    SELECT * FROM json_each(?) WHERE stored BETWEEN json_extract(value, '$[0]') AND json_extract(value, '$[1]'))"""
_FIRST_STORED = "ORDER BY seq"  # which, unlike the time of day, never goes back


class RetentionLimits(NamedTuple):
    seconds: float
    size: float
    """In bytes."""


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
    """Remove what was stored too long ago and in no `recent` span, and then the oldest until the rest fits."""
    oldest = now - limits.seconds
    with closing(open_for_writing(folder)) as connection:
        room = limits.size - min(_size(connection), _EVENTS_SHARE * limits.size)
        _remove_media(folder / MEDIA, oldest, recent, room)
        while _remove_events(connection, _TOO_OLD, (oldest, json.dumps(recent))):
            pass
        while _size(connection) > _EVENTS_SHARE * limits.size and _remove_events(connection, _FIRST_STORED):
            pass


def _size(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def _remove_events(connection: sqlite3.Connection, selection: str, values: Sequence[object] = ()) -> bool:
    query = f"SELECT seq, source, track FROM events {selection} LIMIT {_BATCH}"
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


def _remove_media(media: Path, oldest: float, recent: Sequence[Span], room: float) -> None:
    files = []
    for parent, _, names in os.walk(media):
        for name in names:
            with suppress(OSError):
                facts = os.stat(path := os.path.join(parent, name))
                files.append((_span_number(facts.st_mtime, oldest, recent), -facts.st_mtime, facts.st_size, path))
    for span, _, size, path in sorted(files):
        room -= size
        if room < 0 or span == math.inf:
            with suppress(OSError):
                os.remove(path)


def _span_number(written: float, oldest: float, recent: Sequence[Span]) -> float:
    """Return which span a time lies in, from the newest, or infinity if it is too old."""
    for number, (start, end) in enumerate(recent):
        if start <= written <= end:
            return number
    return math.inf if written < oldest else 0
