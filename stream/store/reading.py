"""Finding stored events."""

import itertools
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from ..monitoring.names import Names
from ..records import Record
from ..wire.requests import EventFilter
from .database import explained, open_for_reading
from .drawn import read_drawn
from .layout import DRAWN

HAS_IDENTITY = "(source, track) IN (SELECT source, track FROM identities WHERE identity = :identity)"

_CONDITIONS = {
    "source": "source = :source",
    "label": "label IN (SELECT value FROM json_each(:label))",
    "type": "type = :type",
    "track": "track = :track",
    "start": "stored >= :start",
    "stop": "stored < :stop",
    "after": "seq > :after",
    "before": "seq < :before",
    "crossed": "json_extract(record, '$.line') IS NOT NULL",
    "identity": HAS_IDENTITY,
    "zone": """EXISTS (SELECT * FROM json_each(:zone) WHERE value IN (
        SELECT value FROM json_each(record, '$.zones') UNION ALL SELECT value FROM json_each(record, '$.exited')
        UNION ALL SELECT key FROM json_each(record, '$.zone_seconds')))""",
}
_WITH_UNSAVED = """(
    SELECT seq, stored, type, source, track, label, record FROM events WHERE seq < json_extract(:unsaved, '$[0].seq')
    UNION ALL SELECT json_extract(value, '$.seq'), json_extract(value, '$.stored'), json_extract(value, '$.type'),
        json_extract(value, '$.source'), json_extract(value, '$.track'), json_extract(value, '$.label'), value
    FROM json_each(:unsaved))"""


def select_events(
    connection: sqlite3.Connection,
    names: Names,
    wanted: EventFilter,
    limit: int | None = None,
    unsaved: Sequence[Record] = (),
) -> Iterator[Record]:
    """Yield the events that pass a filter, with present names, each with the Unix time at which it was `stored`.

    `unsaved` are the newest events, which the disk has not taken yet. They are searched as if it had.
    """
    values = wanted.model_dump() | {"unsaved": json.dumps(unsaved)}
    where = " AND ".join(condition for name, condition in _CONDITIONS.items() if values[name] is not None) or "TRUE"
    values["label"] = json.dumps(names.ids("object", wanted.label or ""))
    values["zone"] = json.dumps(names.ids("zone", wanted.zone or ""))
    order = "DESC" if wanted.newest_first else "ASC"
    table = _WITH_UNSAVED if unsaved else "events"
    rows = connection.execute(f"SELECT record, stored, label FROM {table} WHERE {where} ORDER BY seq {order}", values)
    events = (
        names.named(json.loads(record) | {"stored": stored} | ({} if label is None else {"label": label}))
        for record, stored, label in rows
    )
    return itertools.islice((event for event in events if _has_the_names(event, wanted)), limit)


def _has_the_names(event: Record, wanted: EventFilter) -> bool:
    """An id may have had the wanted name once, or have it on another source."""
    zones = (zone for key in ("zones", "exited", "zone_seconds") for zone in event.get(key, ()))
    return wanted.label in (None, event.get("label")) and (wanted.zone is None or wanted.zone in zones)


def read_events(folder: Path, wanted: EventFilter) -> Iterator[Record]:
    """Yield events from a data folder, whether or not a pipeline is using it."""
    with closing(open_for_reading(folder)) as connection, explained(folder):
        yield from select_events(connection, read_drawn(folder / DRAWN).names, wanted)
