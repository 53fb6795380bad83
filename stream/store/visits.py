"""Visits: the stored `end` events and the open tracks, by when the object was seen."""

import bisect
import json
import math
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..monitoring.names import Names
from ..records import Record, is_unix_time
from ..wire.requests import EventFilter, VisitFilter
from .database import explained, is_held, open_for_reading
from .drawn import read_drawn
from .layout import DRAWN
from .reading import select_events
from .uptime import Span

Position = tuple[float, str, int]

_SEEN = """SELECT DISTINCT source, label, key FROM events LEFT JOIN json_each(record, '$.zone_seconds')
    WHERE events.type = 'end'"""


@dataclass(frozen=True)
class History:
    """A store, and what is not in its events yet: the open tracks, and the events that the disk has not taken."""

    connection: sqlite3.Connection
    names: Names
    open_tracks: Sequence[Record]
    unsaved: Sequence[Record] = ()

    def events(self, kind: str, wanted: VisitFilter, **more: Any) -> Iterator[Record]:
        """Yield the events of a type that may matter, newest first. None is stored before it has happened."""
        keys = wanted.model_dump(include={"source", "label", "zone", "identity", "start"})
        return select_events(
            self.connection, self.names, EventFilter(type=kind, newest_first=True, **keys, **more), unsaved=self.unsaved
        )

    def visits(self, wanted: VisitFilter) -> Iterator[Record]:
        """Yield each visit once: the ended ones as they were stored, newest first, and then the open ones."""
        yield from self._ended(wanted)
        yield from self._open(wanted)

    def latest(self, wanted: VisitFilter, limit: int = sys.maxsize, older_than: Position | None = None) -> list[Record]:
        """Return visits, the one seen last coming first."""
        found: list[Record] = []

        def keep(visit: Record) -> None:
            if older_than is None or _position(visit) < older_than:
                bisect.insort(found, visit, key=_position)
                del found[: max(len(found) - limit, 0)]

        for visit in self._open(wanted):
            keep(visit)
        for visit in self._ended(wanted):
            if len(found) == limit and visit["stored"] < found[0]["seen_until"]:
                break
            keep(visit)
        return found[::-1]

    def choices(self) -> dict[str, list[str]]:
        """Return the values of each filter that some visit has."""
        stored = (
            {"source": source, "label": label, "zone": zone} for source, label, zone in self.connection.execute(_SEEN)
        )
        others = *self.open_tracks, *(event for event in self.unsaved if event["type"] == "end")
        rows = [*stored, *(visit | {"zone": zone} for visit in others for zone in (None, *visit["zone_seconds"]))]
        rows = [self.names.named(row) for row in rows]
        rows += [{"identity": name} for (name,) in self.connection.execute("SELECT DISTINCT identity FROM identities")]
        return {
            key: sorted({row[key] for row in rows if row.get(key)}) for key in ("source", "label", "zone", "identity")
        }

    def _ended(self, wanted: VisitFilter) -> Iterator[Record]:
        return _within(wanted, (event | {"open": False} for event in self.events("end", wanted)))

    def _open(self, wanted: VisitFilter) -> Iterator[Record]:
        """A track may have ended since it was listed."""
        tracks = (
            track
            for track in map(self.names.named, self.open_tracks)
            if all(getattr(wanted, key) in (None, track.get(key)) for key in ("source", "label", "identity"))
            and not any(self.events("end", VisitFilter(source=track["source"]), track=track["track"]))
        )
        return _within(wanted, tracks)


def as_open(ending: Record, stored: float) -> Record:
    """Return the visit of an open track, given the event that would end it."""
    visit = {key: value for key, value in ending.items() if key not in ("type", "reason")}
    return visit | {"open": True, "stored": stored}


@contextmanager
def read_history(folder: Path) -> Iterator[History]:
    """Open a data folder, whether or not a pipeline is using it. A killed one's open tracks count as ended."""
    with closing(open_for_reading(folder)) as connection, explained(folder):
        connection.execute("BEGIN")  # so that all questions see the store at one moment
        endings = [json.loads(ending) for (ending,) in connection.execute("SELECT ending FROM open_tracks")]
        names = read_drawn(folder / DRAWN).names
        if is_held(folder):
            yield History(connection, names, [as_open(ending, time.time()) for ending in endings])
        else:
            (stored,) = connection.execute("SELECT coalesce(max(stored), 0) FROM events").fetchone()
            yield History(connection, names, [ending | {"open": False, "stored": stored} for ending in endings])


def spans(visit: Record, zone: str | None) -> list[Span]:
    """Return the Unix times between which a visit was in the picture, or in a zone.

    A recording has no time of day, so its visits are taken to end when they were stored.
    """
    offset = 0.0 if is_unix_time(visit["last_seen"]) else visit["stored"] - visit["last_seen"]
    whole = [(min(visit["first_seen"], visit["last_seen"]), visit["last_seen"])]
    if zone is not None and zone not in visit["zone_seconds"]:
        return []
    stays = whole if zone is None else visit.get("zone_stays", {}).get(zone, whole)
    return [(start + offset, stop + offset) for start, stop in stays]


def clipped(times: Sequence[Span], wanted: VisitFilter) -> list[Span]:
    start, stop = -math.inf if wanted.start is None else wanted.start, math.inf if wanted.stop is None else wanted.stop
    return [(max(first, start), min(last, stop)) for first, last in times if last >= start and first < stop]


def _within(wanted: VisitFilter, visits: Iterator[Record]) -> Iterator[Record]:
    for visit in visits:
        times = [span for span in spans(visit, wanted.zone) if clipped([span], wanted)]
        if times:
            yield visit | {"seen_from": times[0][0], "seen_until": times[-1][1]}


def _position(visit: Record) -> Position:
    return visit["seen_until"], visit["source"], visit["track"]
