"""Reading the events that wait for a destination."""

import json
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from sqlite3 import Connection

from keepsight.stream.monitoring.setup import Setup
from keepsight.stream.records import Record
from keepsight.stream.service import Context
from keepsight.stream.store.bookmarks import Types
from keepsight.stream.store.database import explained, last_seq, open_for_reading
from keepsight.stream.store.drawn import drawn_file, read_drawn
from keepsight.stream.store.journal import MOST_UNSAVED
from keepsight.stream.store.layout import read_media
from keepsight.stream.wire.requests import MOST_EVENTS

_PAGE = 100
_WAITING = "FROM events WHERE seq > :after AND (:types = 'null' OR type IN (SELECT value FROM json_each(:types)))"


class Backlog:
    """Reads the store itself, so that no slow request delays it. Only what a full disk refused is asked of results.

    Any thread may use it. A store or a pipeline that does not answer is a `KeepsightError`.
    """

    def __init__(self, context: Context) -> None:
        self._control = context.control
        self._settings = context.settings
        self._folder = context.plan.store_folder
        self._unsaved: deque[Record] = deque(maxlen=MOST_UNSAVED)
        self._asking = threading.Lock()

    def read(self, after: int, types: Types) -> tuple[list[Record], int]:
        """Return the next events, each with the time it was `stored`, and the `seq` up to which there are no more."""
        status = self._control.status()
        with self._store() as store:
            values = {"after": after, "types": json.dumps(types)}
            rows = store.execute(f"SELECT record, stored {_WAITING} ORDER BY seq LIMIT {_PAGE}", values).fetchall()
            stored_seq = last_seq(store)
        if rows:
            names = Setup(self._settings, read_drawn(drawn_file(self._settings)), status["model"]["objects"]).names
            events = [names.named(json.loads(record)) | {"stored": stored} for record, stored in rows]
            return events, events[-1]["seq"]
        events = self._not_stored(after, types, stored_seq, status["seq"])
        return events, max(after, stored_seq, status["seq"], *(event["seq"] for event in events))

    def count(self, after: int, types: Types, latest: int) -> Counter[str]:
        """Return how many events of each type wait. `latest` is the last `seq` that is known to exist."""
        if after >= latest:
            return Counter()
        with self._store() as store:
            values = {"after": after, "types": json.dumps(types)}
            counts = Counter(dict(store.execute(f"SELECT type, count(*) {_WAITING} GROUP BY +type", values)))
            stored_seq = last_seq(store)
        return counts + Counter(event["type"] for event in self._not_stored(after, types, stored_seq, latest))

    def picture(self, path: str) -> bytes:
        """Return the JPEG at a path from an event, or nothing if it is not there."""
        return read_media(self._folder, path)

    @contextmanager
    def _store(self) -> Iterator[Connection]:
        with closing(open_for_reading(self._folder)) as store, explained(self._folder):
            store.execute("BEGIN")  # so that all queries see it at one moment
            yield store

    def _not_stored(self, after: int, types: Types, stored_seq: int, latest: int) -> list[Record]:
        if stored_seq >= latest:
            return []
        with self._asking:
            known = max(stored_seq, self._unsaved[-1]["seq"] if self._unsaved else 0)
            while known < latest and (events := self._control.events(MOST_EVENTS, after=known)):
                self._unsaved.extend(events)
                known = events[-1]["seq"]
            later = [event for event in self._unsaved if event["seq"] > max(after, stored_seq)]
        return [event for event in later if types is None or event["type"] in types]
