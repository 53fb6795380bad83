"""`keepsight events`."""

import json
import re
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from keepsight.engine import KeepsightError

from . import options
from .options import option

_AGO = re.compile(r"(\d+(?:\.\d+)?) ?([smhd])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_GROUPINGS = ("object", "source", "zone", "line", "day", "hour")
_UNIX_TIME = re.compile(r"\d{9,11}(\.\d*)?")


Kind = Literal["new", "update", "end", "alert", "clear", "online", "offline", "finished"]


def _groupings(given: list[str]) -> list[str]:
    names = [name.strip().lower() for text in given for name in text.split(",")]
    if wrong := [name for name in names if name not in _GROUPINGS]:
        raise typer.BadParameter(
            f"cannot sum up by {wrong[0]!r}; choose from {', '.join(_GROUPINGS)}", param_hint="--by"
        )
    return names


def _moment(text: str) -> float:
    if ago := _AGO.fullmatch(text):
        return time.time() - float(ago[1]) * _UNIT_SECONDS[ago[2]]
    try:
        return float(text) if _UNIX_TIME.fullmatch(text) else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise typer.BadParameter("write how long ago (30m, 2h, 7d), a date (2025-06-01 18:00) or Unix time") from None


def _last_default_folder() -> Path:
    from ..launch.data_folder import default_folders

    if not (folders := default_folders()):
        raise KeepsightError("no live run has kept a history here yet; give --data, with the folder that `run` used")
    print(f"Reading {folders[0]}", file=sys.stderr)
    for other in folders[1:]:
        print(f"For an earlier run, give --data {other}", file=sys.stderr)
    return folders[0]


def events(
    data: Annotated[
        Path | None, option("DIR", "The folder that `run --data` used; else that of the last live run without it.")
    ] = None,
    source: options.SourceFilter = None,
    label: options.LabelFilter = None,
    zone: Annotated[str | None, option("NAME", "Only in, or on leaving, this zone.")] = None,
    identity: Annotated[str | None, option("NAME", "Only the tracks with this identity.")] = None,
    kind: Annotated[Kind | None, typer.Option("--type", help="Only this type of event.")] = None,
    start: Annotated[
        float | None, option("TIME", "From then on: 2h (ago), or 2025-06-01 18:00.", parser=_moment)
    ] = None,
    stop: Annotated[float | None, option("TIME", "Before then.", parser=_moment)] = None,
    since: Annotated[int | None, option("SEQ", "After this event.", min=0, max=1 << 62)] = None,
    visits: Annotated[bool, typer.Option("--visits", help="Print visits, the one seen last coming first.")] = False,
    last_seen: Annotated[bool, typer.Option("--last-seen", help="Print only the visit that was seen last.")] = False,
    by: Annotated[
        list[str] | None, option("NAMES", f"Sum up visits, seconds and crossings by any of: {', '.join(_GROUPINGS)}.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print the sums as CSV instead of a table.")] = False,
) -> None:
    """Print stored events as JSON Lines, oldest first; or visits, or their sums. The pipeline may be running or not.

    Example: keepsight events --data ./data --label van --zone gate --start 7d --by day
    """
    from keepsight.stream.store.reading import read_events
    from keepsight.stream.store.reports import columns, report
    from keepsight.stream.store.visits import read_history
    from keepsight.stream.wire.requests import EventFilter, GetReport, VisitFilter

    from ..table import csv_line, table

    sums = bool(by or csv)
    chosen = VisitFilter(source=source, label=label, zone=zone, identity=identity, start=start, stop=stop)
    if sums + visits + last_seen + (kind is not None or since is not None) > 1:
        raise KeepsightError("choose one of --by, --visits and --last-seen, and use --type and --since without them")
    data = data or _last_default_folder()
    if sums:
        wanted = GetReport.model_validate(dict(chosen) | {"by": _groupings(by or ["object"])})
        with read_history(data) as history:
            header, rows = columns(wanted.by), [list(row.values()) for row in report(history, wanted)]
        print("\n".join(map(csv_line, [header, *rows])) if csv else table(header, rows))
    elif visits or last_seen:
        with read_history(data) as history:
            found = history.latest(chosen, 1 if last_seen else sys.maxsize)
        for visit in found:
            print(json.dumps(visit))
        if not found:
            print("No stored visit matches. `--by object,source` shows what has been seen.", file=sys.stderr)
    else:
        for event in read_events(data, EventFilter(**dict(chosen), type=kind, after=since)):
            del event["stored"]  # each line is the event as it was published
            print(json.dumps(event))
