"""Visits: the stored `end` events and the open tracks, by when the object was seen."""

import json
import math
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ..monitoring.names import Names
from ..records import Record, is_unix_time
from ..wire.requests import VisitFilter
from .database import explained, is_held, last_seq, open_for_reading
from .drawn import read_drawn
from .layout import DRAWN
from .reading import HAS_IDENTITY
from .sightings import matching, view_of
from .uptime import Span

Position = tuple[float, str, int]

_ROUNDING_SECONDS = 0.001  # SQLite and Python may read a number's last digit differently
_HAS_ENDED = "SELECT * FROM events WHERE source = :source AND track = :track AND +type = 'end'"  # +: not by that index


class History:
    """A store, and what is not in its events yet: the open tracks, and the events that the disk has not taken.

    It gives the connection the view `pending_sightings` of the latter, and `sightings` if the store is too old for it.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        names: Names,
        open_tracks: Sequence[Record],
        unsaved: Sequence[Record] = (),
    ) -> None:
        self.connection = connection
        self.names = names
        execute, saved = connection.execute, last_seq(connection)
        events = [event | {"open": False} for event in unsaved if event["seq"] > saved]
        ended = {(event["source"], event["track"]) for event in events if event["type"] == "end"}
        # A track may have ended since it was listed.
        tracks = [one for one in open_tracks if (one["source"], one["track"]) not in ended]
        self._pending = events + [one for one in tracks if not execute(_HAS_ENDED, one).fetchone()]
        if not execute("SELECT * FROM sqlite_master WHERE name = 'sightings'").fetchone():
            execute(view_of("sightings", "events"))
        execute("CREATE TEMP TABLE pending (seq, stored, type, source, track, label, identity, record)")
        for number, one in enumerate(self._pending):
            columns = map(one.get, ("source", "track", "label", "identity"))
            row = number, one["stored"], one.get("type", "end"), *columns, json.dumps(one)
            execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        execute(view_of("pending_sightings", "pending"))

    def selections(self, wanted: VisitFilter, every_zone: bool = False) -> tuple[tuple[str, str], Record]:
        """Return the stored and the pending sightings that may pass a filter, as "table WHERE ...", and the values."""
        stored, values = matching(wanted, self.names, every_zone)
        pending = stored
        if wanted.identity is not None:
            stored += f" AND {HAS_IDENTITY}"
            pending += f" AND ({HAS_IDENTITY} OR seq IN (SELECT seq FROM pending WHERE identity = :identity))"
        return (f"sightings WHERE {stored}", f"pending_sightings WHERE {pending}"), values

    def latest(self, wanted: VisitFilter, limit: int = sys.maxsize, older_than: Position | None = None) -> list[Record]:
        """Return visits, the one seen last coming first."""
        (stored, pending), values = self.selections(wanted)
        values["newest"] = older_than[0] + _ROUNDING_SECONDS if older_than else math.inf

        def listed(record: Record) -> list[Record]:
            visit = self.names.named(record)
            if not (times := [span for span in _spans(visit, wanted.zone) if _overlaps(span, wanted)]):
                return []
            visit |= {"seen_from": times[0][0], "seen_until": times[-1][1]}
            return [visit] if older_than is None or _position(visit) < older_than else []

        found: list[Record] = []
        taken: set[int] = set()
        query = f"SELECT seq, stop FROM {stored} AND line IS NULL AND stop <= :newest ORDER BY stop DESC"
        for seq, stop in self.connection.execute(query, values):
            if len(found) >= limit and stop < found[limit - 1]["seen_until"] - _ROUNDING_SECONDS:
                break
            if seq not in taken:
                taken.add(seq)
                found += listed(self._ended(seq))
        for (number,) in self.connection.execute(f"SELECT DISTINCT seq FROM {pending} AND line IS NULL", values):
            found += listed(self._pending[number])
        return sorted(found, key=_position, reverse=True)[:limit]

    def choices(self) -> dict[str, list[str]]:
        """Return the values of each filter that some visit has."""
        rows = [{"identity": name} for (name,) in self.connection.execute("SELECT DISTINCT identity FROM identities")]
        for table in "sightings", "pending_sightings":
            seen = self.connection.execute(f"SELECT DISTINCT source, label, zone FROM {table} WHERE line IS NULL")
            rows += [self.names.named({"source": source, "label": label, "zone": zone}) for source, label, zone in seen]
        return {
            key: sorted({row[key] for row in rows if row.get(key)}) for key in ("source", "label", "zone", "identity")
        }

    def _ended(self, seq: int) -> Record:
        query = "SELECT record, stored, label FROM events WHERE seq = ?"
        record, stored, label = self.connection.execute(query, (seq,)).fetchone()
        return json.loads(record) | {"stored": stored, "label": label, "open": False}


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


def _spans(visit: Record, zone: str | None) -> list[Span]:
    """Return the Unix times between which a visit was in the picture, or in a zone.

    A recording has no time of day, so its visits are taken to end when they were stored.
    """
    offset = 0.0 if is_unix_time(visit["last_seen"]) else visit["stored"] - visit["last_seen"]
    whole = [(min(visit["first_seen"], visit["last_seen"]), visit["last_seen"])]
    if zone is not None and zone not in visit["zone_seconds"]:
        return []
    stays = whole if zone is None else visit.get("zone_stays", {}).get(zone, whole)
    return [(start + offset, stop + offset) for start, stop in stays]


def _overlaps(span: Span, wanted: VisitFilter) -> bool:
    return (wanted.start is None or span[1] >= wanted.start) and (wanted.stop is None or span[0] < wanted.stop)


def _position(visit: Record) -> Position:
    return visit["seen_until"], visit["source"], visit["track"]
