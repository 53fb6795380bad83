"""The one place where events get their numbers and are stored."""

import json
import secrets
import sqlite3
import struct
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from keepsight.engine import KeepsightError

from ..records import WIRE_VERSION, Record
from ..write_faults import WriteFaults
from .database import explained, last_seq, open_for_reading, open_for_writing, open_unless_full
from .layout import DATABASE, RESERVE

MOST_UNSAVED = 10_000
_RETRY_SECONDS = 2.0
_RESERVE = struct.Struct("<QQ")  # the last seq and the highest track number that were published but not stored


class Journal:
    """Numbers and stores events. While the disk fails, they wait in memory, and the caller publishes them anyway."""

    def __init__(self, folder: Path, durable: bool) -> None:
        self.run = secrets.token_hex(4)
        self.errors = WriteFaults()
        self.unsaved: deque[tuple[Record, float]] = deque(maxlen=MOST_UNSAVED)
        self._folder = folder
        self._durable = durable
        self._connection = open_unless_full(folder, durable)
        self._retry_at = 0.0
        self._rule_states: dict[str, Mapping[str, Record]] = {}  # by source, until they are stored
        with closing(open_for_reading(folder)) as store, explained(folder):
            self.id: str = store.execute("SELECT id FROM journal").fetchone()[0]
            self._last_tracks = dict(store.execute("SELECT source, last_track FROM sources"))
            stored_seq = last_seq(store)
        reserved_seq, reserved_track = self._read_reserve()
        self.seq = max(stored_seq, reserved_seq)
        self._lowest_track = reserved_track

    def close(self) -> None:
        self._retry_at = 0.0
        self.flush()
        if self._connection:
            self._connection.close()

    def next_track(self, source: str) -> int:
        """Return a number that no track of this source has had in this folder."""
        self._last_tracks[source] = max(self._last_tracks.get(source, 0), self._lowest_track) + 1
        return self._last_tracks[source]

    def interrupted(self) -> list[Record]:
        """Return the `end` events of the tracks that an earlier process left open."""
        with closing(open_for_reading(self._folder)) as store, explained(self._folder):
            rows = store.execute("SELECT ending FROM open_tracks ORDER BY source, track")
            return [json.loads(ending) for (ending,) in rows]

    def rule_states(self, source: str) -> dict[str, Record]:
        """Return what a source's rules last knew."""
        with closing(open_for_reading(self._folder)) as store, suppress(sqlite3.OperationalError):  # not migrated yet
            rows = store.execute("SELECT rule, state FROM rule_states WHERE source = ?", (source,))
            return {rule: json.loads(state) for rule, state in rows}
        return {}

    def note_rule_states(self, source: str, states: Mapping[str, Record]) -> None:
        """They are stored with the next events, so that no crash can part an alert from the memory of it."""
        self._rule_states[source] = states

    def checkpoint(self, endings: Iterable[Record]) -> None:
        """Store `endings` and the rules' states. This is frequent, so it survives a crash but not a loss of power."""
        if self._connection is None or not self._durable or self.unsaved:
            self._save(endings)
            return
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._save(endings)
        self._connection.execute("PRAGMA synchronous = FULL")

    def write(self, events: Iterable[Record], endings: Iterable[Record] = ()) -> list[Record]:
        """Number and store events. `endings` are the events that would end the open tracks after a crash."""
        numbered = []
        for event in events:
            self.seq += 1
            numbered.append({"v": WIRE_VERSION, "run": self.run, "seq": self.seq, **event})
        self.unsaved.extend((event, time.time()) for event in numbered)
        if not self._save(endings) and numbered:
            self._write_reserve(self.seq, max([self._lowest_track, *self._last_tracks.values()]))
        return numbered

    def flush(self) -> None:
        """Try again to store what could not be."""
        if self.unsaved or self.errors.unwritable:
            self._save(())

    def name_track(self, source: str, track: int, identity: str) -> None:
        """Note the identity of a track that has already ended."""
        try:
            with self._connected() as connection:
                connection.execute("REPLACE INTO identities VALUES (?, ?, ?)", (source, track, identity))
        except (sqlite3.Error, KeepsightError) as error:
            self.errors.report(f"Cannot store an identity in {self._folder}: {error}")

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = open_for_writing(self._folder, self._durable)
            # A new store is made only now, and subscribers already know it by this name.
            self._connection.execute("UPDATE journal SET id = ?", (self.id,))
        return self._connection

    def _save(self, endings: Iterable[Record]) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            with self._connected() as connection:
                if self.errors.unwritable:  # a real write, so that success shows that there is room again
                    connection.execute("DELETE FROM journal")
                    connection.execute("INSERT INTO journal VALUES (?)", (self.id,))
                for event, stored in self.unsaved:
                    self._insert(event, stored)
                for source, states in self._rule_states.items():
                    connection.execute("DELETE FROM rule_states WHERE source = ?", (source,))
                    rows = [(source, rule, json.dumps(state)) for rule, state in states.items()]
                    connection.executemany("INSERT INTO rule_states VALUES (?, ?, ?)", rows)
                connection.executemany(
                    "REPLACE INTO open_tracks VALUES (?, ?, ?)",
                    [(ending["source"], ending["track"], json.dumps(ending)) for ending in endings],
                )
        except (sqlite3.Error, KeepsightError) as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.errors.failed(self._folder / DATABASE, error, "store events")
            return False
        for stored_now in self.unsaved, self._rule_states:
            stored_now.clear()
        self.errors.recovered(self._folder / DATABASE)
        return True

    def _insert(self, event: Record, stored: float) -> None:
        execute = self._connected().execute
        track = event["source"], event.get("track")
        row = event["seq"], stored, event["type"], *track, event.get("label"), json.dumps(event)
        execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if event["type"] == "new":
            execute("REPLACE INTO sources VALUES (?, ?)", track)
        elif event["type"] == "end":
            execute("DELETE FROM open_tracks WHERE source = ? AND track = ?", track)
        if "identity" in event:
            execute("REPLACE INTO identities VALUES (?, ?, ?)", (*track, event["identity"]))

    def _read_reserve(self) -> tuple[int, int]:
        """The reserve is made in good times and overwritten in place, which works on a full disk."""
        with suppress(OSError, struct.error):
            return _RESERVE.unpack((self._folder / RESERVE).read_bytes())
        with suppress(OSError):
            (self._folder / RESERVE).write_bytes(_RESERVE.pack(0, 0))
        return 0, 0

    def _write_reserve(self, seq: int, track: int) -> None:
        with suppress(OSError), open(self._folder / RESERVE, "r+b") as file:
            file.write(_RESERVE.pack(seq, track))
