"""The date and time that recorders write into a file's name and the folders above it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

_DATE = r"(?<!\d)(?P<year>20\d\d)[-_.Y/]?(?P<month>[01]\d)[-_.M/]?(?P<day>[0-3]\d)D?"
_DAY_FIRST = r"(?<!\d)(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>20\d\d)"
_HOUR = r"(?P<hour>\d\d|\d(?=[-_.:h]\d\d[-_.:m]\d\d[ _\u202f]?[AP]M))"
_MINUTE_AND_SECOND = r"(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d)"
_TIME = rf"{_HOUR}[-_.:h]?{_MINUTE_AND_SECOND}(?:[ _\u202f]?(?P<half>[AP])M(?![a-z]))?"
_LONE_TIME = rf"(?<!\d)(?!20\d\d[-_.]\d\d[-_.]){_TIME}(?:\d{{3}})?(?!\d)"  # no date, and no part of a longer number
_FOLDERS = r"(?!\d)[^/]*/(?:[^/]*/){0,3}?"  # the rest of the date's folder, and those of a channel or an hour
_HOUR_FOLDER = r"[-_ T/]?(?P<hour>\d\d)H?/(?:[^/]*/)?"
_IN_NAME = r"[^/]*$"
_LAYOUTS = [
    re.compile(layout.replace("DATE", date), re.IGNORECASE)
    for layout in (
        rf"(?={_IN_NAME})DATE(?:[-_ T.]{{1,3}}| at )?{_TIME}",  # door-20260314-195347
        rf"DATE{_FOLDERS}[^/]*?{_LONE_TIME}{_IN_NAME}",  # 2026-03-14/19-53-47
        rf"DATE{_HOUR_FOLDER}{_MINUTE_AND_SECOND}(?!\d){_IN_NAME}",  # 2026-03-14/19/door/53.47
        rf"DATE{_HOUR_FOLDER}(?P<minute>\d\d)$",  # 20260314/19/53
        rf"DATE{_FOLDERS}(?P<hour>\d\d)[-_.:h](?P<minute>\d\d)m?$",  # 2026-03-14/19-53
    )
    for date in (_DATE, _DAY_FIRST)
]


def time_in_path(path: Path) -> datetime | None:
    """Return the moment that a path spells, if any. Of several dates, the one nearest to the file counts."""
    text = Path(os.path.abspath(path)).with_suffix("").as_posix()
    return next((moment for layout in _LAYOUTS for moment in _moments(layout, text)), None)


def _moments(layout: re.Pattern[str], text: str) -> Iterator[datetime]:
    folder_ends = [slash.end() for slash in re.finditer("/", text)]
    for start in reversed(folder_ends):
        if match := layout.search(text, start):
            told = match.groupdict()
            hour = int(told["hour"])
            if half := told.get("half"):
                hour = hour % 12 + 12 * (half.upper() == "P")
            with suppress(ValueError):
                day = datetime(int(told["year"]), int(told["month"]), int(told["day"]))
                yield day.replace(hour=hour, minute=int(told["minute"]), second=int(told.get("second", 0)))
