"""Sums over the stored visits: how many, for how long, and how many crossings."""

import itertools
import math
import operator
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from keepsight.engine import KeepsightError

from ..monitoring.names import Kind, Names
from ..records import Record
from ..wire.requests import GetReport, Grouping
from .visits import History

_MINUTE, _HOUR = 60, 3600
_SECONDS_DIGITS = 1
_SUMS = ("visits", "seconds", "crossings")
_IDS = ("object", "source", "zone", "line", "direction")
_NAMED: tuple[Kind, ...] = ("object", "zone", "line")

# `counts` marks a visit's first stay within the report's time.
_CLIPPED = """(SELECT label AS object, source, zone, line, direction, share,
    max(start, :from) AS start, min(stop, :until) AS stop,
    line IS NULL AND (previous IS NULL OR previous < :from) AS counts FROM {})"""
_IN_ALL = """SELECT NULL, sum(counts), total(share * (stop - start)), count(line), {ids} FROM {table} GROUP BY {ids}"""
_BY_PERIOD = """SELECT opens, sum(counts AND opens <= start), total(share * (min(stop, closes) - max(start, opens))),
        count(line), {ids}
    FROM {table} CROSS JOIN periods
    WHERE opens BETWEEN (SELECT max(opens) FROM periods WHERE opens <= start) AND stop
        AND (opens < stop OR opens <= start AND (counts OR line IS NOT NULL))
    GROUP BY opens, {ids}"""


def columns(by: Sequence[Grouping]) -> list[str]:
    """Return the keys of a report's rows. Only crossings have a line."""
    names = list(dict.fromkeys(by))
    return [*names, "direction", "crossings"] if "line" in by else [*names, "visits", "seconds", "crossings"]


def report(history: History, wanted: GetReport) -> list[Record]:
    """Return a row for each group in which something happened, in the order of the groups.

    A visit counts once, in the period in which it begins. Its seconds are shared out among the periods.
    """
    header = columns(wanted.by)
    keys = [name for name in header if name not in _SUMS]
    time_zone = _time_zone(wanted.time_zone)
    selections, values = history.selections(wanted, every_zone="zone" in keys)
    values["from"] = -math.inf if wanted.start is None else wanted.start
    values["until"] = math.inf if wanted.stop is None else wanted.stop
    tables = [_CLIPPED.format(one + (" AND line IS NOT NULL" if "line" in keys else "")) for one in selections]
    periods = _make_periods(history.connection, tables, values, keys, time_zone)
    sums: defaultdict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0, 0.0, 0])
    for table in tables:
        for period, ids, amounts in _summed(history.connection, table, values, keys, wanted):
            named = _named(history.names, ids) | periods.get(period, {})
            if wanted.zone in (None, named.get("zone")):
                total = sums[tuple(named[key] for key in keys)]
                total[:] = map(operator.add, total, amounts)
    began = {names["hour"]: start for start, names in periods.items() if "hour" in names}

    def order(group: tuple[Any, ...]) -> list[object]:
        return [began[value] if key == "hour" else value for key, value in zip(keys, group, strict=True)]

    rows = []
    for group in sorted(sums, key=order):
        visits, seconds, crossings = sums[group]
        row = dict(zip([*keys, *_SUMS], [*group, visits, round(seconds, _SECONDS_DIGITS), crossings], strict=True))
        rows.append({name: row[name] for name in header})
    return rows


def _summed(
    connection: sqlite3.Connection, table: str, values: Record, keys: Sequence[str], wanted: GetReport
) -> Iterator[tuple[float, Record, Sequence[float]]]:
    """Yield each group's period, ids and sums. Groups whose ids share a name are still apart."""
    needed = {*keys, *([] if wanted.zone is None else ["zone"])}
    if needed & {"zone", "line"}:
        needed.add("source")  # which has its own names for them
    ids = [name for name in _IDS if name in needed]
    query = _BY_PERIOD if needed & {"day", "hour"} else _IN_ALL
    for period, visits, seconds, crossings, _, *found in connection.execute(
        query.format(table=table, ids=", ".join(["NULL", *ids])), values
    ):
        yield period, dict(zip(ids, found, strict=True)), (visits, seconds, crossings)


def _named(names: Names, ids: Record) -> Record:
    kinds = [kind for kind in _NAMED if kind in ids]
    return ids | {kind: names.name(kind, ids.get("source", ""), ids[kind]) for kind in kinds}


def _make_periods(
    connection: sqlite3.Connection, tables: Sequence[str], values: Record, keys: Sequence[str], time_zone: tzinfo | None
) -> dict[float, Record]:
    """Fill the table `periods` with the days or hours that sightings lie in. Return their names, by their starts."""
    if "day" not in keys and "hour" not in keys:
        return {}
    spans = [connection.execute(f"SELECT min(start), max(stop) FROM {table}", values).fetchone() for table in tables]
    times = [time for span in spans for time in span if time is not None]
    periods: dict[float, Record] = {}
    moment, before = math.floor(min(times, default=0)), None
    last = max(times, default=-1)
    while moment <= last:
        local = datetime.fromtimestamp(moment, UTC).astimezone(time_zone)
        names = {"day": local.date().isoformat()}
        if "hour" in keys:  # the offset tells apart the two hours of one name at the end of summer time
            names["hour"] = local.replace(minute=0, second=0).isoformat(timespec="minutes")
        if names != before:
            periods[moment] = before = names
        moment += _HOUR - _MINUTE * local.minute - local.second
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS periods (opens INTEGER PRIMARY KEY, closes INTEGER)")
    connection.execute("DELETE FROM periods")
    connection.executemany("INSERT INTO periods VALUES (?, ?)", itertools.pairwise([*periods, moment]))
    return periods


def _time_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise KeepsightError(f"there is no time zone {name!r}; give one such as Europe/Paris") from None
