"""Sums over the stored visits: how many, for how long, and how many crossings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from keepsight.engine import KeepsightError

from ..records import Record, is_unix_time
from ..wire.requests import GetReport, Grouping
from .uptime import Span
from .visits import History, clipped, spans

_QUARTER = 900  # seconds; in every time zone, hours and days begin at a multiple of this
_SECONDS_DIGITS = 1
_NOTHING: Record = {"visits": 0, "seconds": 0.0, "crossings": 0}


def columns(by: Sequence[Grouping]) -> list[str]:
    """Return the keys of a report's rows. Only crossings have a line."""
    names = list(dict.fromkeys(by))
    return [*names, "direction", "crossings"] if "line" in by else [*names, "visits", "seconds", "crossings"]


def report(history: History, wanted: GetReport) -> list[Record]:
    """Return a row for each group in which something happened, in the order of the groups.

    A visit counts once, in the period in which it begins. Its seconds are shared out among the periods.
    """
    sums = _Sums(wanted)
    if "line" not in wanted.by:
        for visit in history.visits(wanted):
            sums.add_visit(visit)
    for event in history.events("update", wanted, crossed=True):
        sums.add_crossing(event)
    return sums.rows()


class _Sums:
    def __init__(self, wanted: GetReport) -> None:
        self._wanted = wanted
        self._columns = columns(wanted.by)
        self._keys = [name for name in self._columns if name not in _NOTHING]
        self._time_zone = _time_zone(wanted.time_zone)
        self._by_time = "day" in wanted.by or "hour" in wanted.by
        self._sums: defaultdict[tuple[str, ...], Record] = defaultdict(_NOTHING.copy)
        self._began: dict[tuple[str, str], float] = {}

    def add_visit(self, visit: Record) -> None:
        for zone in self._zones(visit["zone_seconds"]):
            whole = spans(visit, zone)
            if not (times := clipped(whole, self._wanted)):
                continue
            self._group(visit, zone, times[0][0])["visits"] += 1
            # The first release stored how long a visit was in a zone, but not when.
            length = sum(stop - start for start, stop in whole)
            share = visit["zone_seconds"][zone] / length if zone is not None and length else 1.0
            for start, stop in (piece for span in times for piece in self._pieces(span)):
                self._group(visit, zone, start)["seconds"] += share * (stop - start)

    def add_crossing(self, event: Record) -> None:
        moment = event["time"] if is_unix_time(event["time"]) else event["stored"]
        if clipped([(moment, moment)], self._wanted):
            for zone in self._zones(event["zones"]):
                self._group(event, zone, moment)["crossings"] += 1

    def rows(self) -> list[Record]:
        def order(group: tuple[str, ...]) -> list[object]:
            return [self._began.get(pair, pair[1]) for pair in zip(self._keys, group, strict=True)]

        rows = []
        for group in sorted(self._sums, key=order):
            row: Record = dict(zip(self._keys, group, strict=True)) | self._sums[group]
            row["seconds"] = round(row["seconds"], _SECONDS_DIGITS)
            rows.append({name: row[name] for name in self._columns})
        return rows

    def _zones(self, names: Sequence[str]) -> Sequence[str | None]:
        if self._wanted.zone is not None:
            return [name for name in names if name == self._wanted.zone]
        return list(names) if "zone" in self._wanted.by else [None]

    def _pieces(self, span: Span) -> Iterator[Span]:
        start, stop = span
        while start < stop:
            end = min((start // _QUARTER + 1) * _QUARTER, stop) if self._by_time else stop
            yield start, end
            start = end

    def _group(self, record: Record, zone: str | None, moment: float) -> Record:
        values: Record = record | {"object": record["label"], "zone": zone}
        if self._by_time:
            local = datetime.fromtimestamp(moment, UTC).astimezone(self._time_zone)
            hour = local.replace(minute=0, second=0, microsecond=0)
            # The offset tells apart the two hours of one name at the end of summer time.
            values |= {"day": local.date().isoformat(), "hour": hour.isoformat(timespec="minutes")}
            self._began["hour", values["hour"]] = hour.timestamp()
        return self._sums[tuple(values[key] for key in self._keys)]


def _time_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise KeepsightError(f"there is no time zone {name!r}; give one such as Europe/Paris") from None
