"""Finding stored events."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from ..wire.codec import Record
from ..wire.requests import EventFilter
from .database import explained, open_for_reading

_CONDITIONS = {
    "source": "source = :source",
    "label": "label = :label",
    "type": "type = :type",
    "track": "track = :track",
    "start": "stored >= :start",
    "stop": "stored < :stop",
    "after": "seq > :after",
    "before": "seq < :before",
    "crossed": "json_extract(record, '$.line') IS NOT NULL",
    "identity": "(source, track) IN (SELECT source, track FROM identities WHERE identity = :identity)",
    "zone": """:zone IN (
        SELECT value FROM json_each(record, '$.zones') UNION ALL SELECT value FROM json_each(record, '$.exited')
        UNION ALL SELECT key FROM json_each(record, '$.zone_seconds'))""",
}
_WITH_UNSAVED = """(
    SELECT seq, stored, type, source, track, label, record FROM events WHERE seq < json_extract(:unsaved, '$[0].seq')
    UNION ALL SELECT json_extract(value, '$.seq'), json_extract(value, '$.stored'), json_extract(value, '$.type'),
        json_extract(value, '$.source'), json_extract(value, '$.track'), json_extract(value, '$.label'), value
    FROM json_each(:unsaved))"""
_NO_LIMIT = -1


def select_events(
    connection: sqlite3.Connection, wanted: EventFilter, limit: int = _NO_LIMIT, unsaved: Sequence[Record] = ()
) -> Iterator[Record]:
    """Yield the events that pass a filter, each with the Unix time at which it was `stored`.

    `unsaved` are the newest events, which the disk has not taken yet. They are searched as if it had.
    An object that has been renamed goes by its present label.
    """
    values = wanted.model_dump() | {"limit": limit, "unsaved": json.dumps(unsaved)}
    where = " AND ".join(condition for name, condition in _CONDITIONS.items() if values[name] is not None) or "TRUE"
    order = "DESC" if wanted.newest_first else "ASC"
    table = _WITH_UNSAVED if unsaved else "events"
    query = f"SELECT record, stored, label FROM {table} WHERE {where} ORDER BY seq {order} LIMIT :limit"
    for record, stored, label in connection.execute(query, values):
        yield json.loads(record) | {"stored": stored} | ({} if label is None else {"label": label})


def read_events(folder: Path, wanted: EventFilter) -> Iterator[Record]:
    """Yield events from a data folder, whether or not a pipeline is using it."""
    with closing(open_for_reading(folder)) as connection, explained(folder):
        yield from select_events(connection, wanted)
