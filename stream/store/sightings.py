"""The `sightings` table: the times in visits and crossings, as plain columns that SQL can search and sum.

A visit has a row for the whole picture, whose `zone` is empty, and one for each of its stays in a zone. A crossing has
a `line`, and likewise a row for the picture and one for each zone. `start` and `stop` are Unix times. `previous` is the
`stop` of the stay before. `share` is how much of the stay counts: the first release stored how long a visit was in a
zone, but not when. Triggers keep the table in step with `events`.
"""

from ..monitoring.names import Names
from ..records import EARLIEST_UNIX_TIME, Record
from ..wire.requests import VisitFilter

_COLUMNS = "zone, stop, seq, part, start, previous, share, source, track, label, line, direction"

# A recording has no time of day, so its visits are taken to end when they were stored.
_ROWS = f"""
WITH visit AS (
    SELECT *, iif(last >= {EARLIEST_UNIX_TIME}, 0, stored - last) AS shift FROM (
        SELECT *, json_extract(record, '$.last_seen') AS last,
            min(json_extract(record, '$.first_seen'), json_extract(record, '$.last_seen')) AS first
        FROM {{events}} WHERE type = 'end'
    ) WHERE first IS NOT NULL
), in_zone AS (
    SELECT visit.*, zone.key AS zone, zone.value AS seconds,
        (SELECT value FROM json_each(record, '$.zone_stays') WHERE key = zone.key) AS stays
    FROM visit, json_each(record, '$.zone_seconds') AS zone
), crossing AS (
    SELECT *, json_extract(record, '$.line') AS line, json_extract(record, '$.direction') AS direction,
        iif(json_extract(record, '$.time') >= {EARLIEST_UNIX_TIME}, json_extract(record, '$.time'), stored) AS moment
    FROM {{events}} WHERE type = 'update' AND json_extract(record, '$.line') IS NOT NULL
)
SELECT '', last + shift, seq, 0, first + shift, NULL, 1, source, track, label, NULL, NULL FROM visit
UNION ALL SELECT zone, coalesce(json_extract(stay.value, '$[1]'), last) + shift, seq, coalesce(stay.key, 0),
    coalesce(json_extract(stay.value, '$[0]'), first) + shift,
    iif(stay.key > 0, json_extract(stays, '$[' || (stay.key - 1) || '][1]') + shift, NULL),
    coalesce(1.0 * seconds / iif(stays IS NULL, last - first,
        (SELECT total(json_extract(value, '$[1]') - json_extract(value, '$[0]')) FROM json_each(stays))), 1),
    source, track, label, NULL, NULL
    FROM in_zone LEFT JOIN json_each(stays) AS stay
UNION ALL SELECT '', moment, seq, 0, moment, NULL, 0, source, track, label, line, direction FROM crossing
UNION ALL SELECT zone.value, moment, seq, zone.key, moment, NULL, 0, source, track, label, line, direction
    FROM crossing, json_each(record, '$.zones') AS zone
"""

_NEW_EVENT = """(SELECT NEW.seq AS seq, NEW.stored AS stored, NEW.type AS type, NEW.source AS source,
    NEW.track AS track, NEW.label AS label, NEW.record AS record)"""

SCHEMA = f"""
CREATE TABLE sightings (
    zone TEXT, stop REAL, seq INTEGER, part INTEGER, start REAL, previous REAL, share REAL, source TEXT, track INTEGER,
    label TEXT, line TEXT, direction TEXT, PRIMARY KEY (zone, stop, seq, part)
) WITHOUT ROWID;
INSERT OR IGNORE INTO sightings {_ROWS.format(events="events")};
CREATE INDEX sightings_by_event ON sightings (seq);
CREATE TRIGGER add_sightings AFTER INSERT ON events WHEN NEW.type IN ('end', 'update') BEGIN
    INSERT OR IGNORE INTO sightings SELECT * FROM ({_ROWS.format(events=_NEW_EVENT)});
END;
CREATE TRIGGER remove_sightings AFTER DELETE ON events BEGIN DELETE FROM sightings WHERE seq = OLD.seq; END;
"""
"""Part of the step to version 3 of the store."""


def view_of(name: str, events: str) -> str:
    """Return the statement that gives one connection a view of the sightings in a table or query of events."""
    return f"CREATE TEMP VIEW {name} ({_COLUMNS}) AS {_ROWS.format(events=events)}"


def matching(wanted: VisitFilter, names: Names, every_zone: bool = False) -> tuple[str, Record]:
    """Return the condition for the rows that may pass a filter, and its values. Identities are left to the caller.

    So is the name of a row's zone, since one id may have different names on different sources.
    """
    values: Record = wanted.model_dump(include={"source", "start", "stop", "identity"})
    tests = {"source": "source = :source", "start": "stop >= :start", "stop": "start < :stop"}
    conditions = [test for key, test in tests.items() if values[key] is not None]

    def one_of(column: str, ids: list[str]) -> None:
        own = {f"{column}{number}": id for number, id in enumerate(ids)}
        values.update(own)
        conditions.append(f"{column} IN ({', '.join(f':{key}' for key in own)})")

    if wanted.label is not None:
        one_of(
            "label", [id for id in names.ids("object", wanted.label) if names.name("object", "", id) == wanted.label]
        )
    if wanted.zone is not None:
        one_of("zone", [id for id in names.ids("zone", wanted.zone) if id])
    else:
        conditions.append("zone > ''" if every_zone else "zone = ''")
    return " AND ".join(conditions), values
