"""What lies where in a data folder."""

import hashlib
from pathlib import Path
from urllib.parse import quote

BOOKMARKS = "bookmarks.json"
DATABASE = "events.sqlite"
DRAWN = "zones.json"
LOCK = "lock"
RESERVE = "reserve"
UPTIME = "uptime.json"
MEDIA = "media"

SNAPSHOT_SUFFIX = ".jpg"
OBJECT_SUFFIX = ".object.jpg"
LAST_SUFFIX = ".last"
"""Before the suffix of the snapshot and the clip that show the end of a visit."""
CLIP_SUFFIX = ".mp4"

_LONGEST_FILE_NAME = 100
_DIGEST_BYTES = 8


def file_name(text: str) -> str:
    """Return a name for one file or folder that no other text shares, whatever the text holds."""
    name = quote(text, safe="")
    if name.startswith("."):
        name = "%2E" + name[1:]
    if len(name) > _LONGEST_FILE_NAME:
        name = name[:_LONGEST_FILE_NAME] + hashlib.blake2s(name.encode(), digest_size=_DIGEST_BYTES).hexdigest()
    return name


def track_stem(source: str, track: int) -> str:
    """Return the path of a track's files within the data folder, without a suffix."""
    return f"{MEDIA}/{file_name(source)}/{track}"


def zone_stem(source: str, track: int, zone: str) -> str:
    """Return the path of a track's picture in a zone, without a suffix."""
    return f"{track_stem(source, track)}-{file_name(zone)}"


def rule_stem(source: str, rule: str) -> str:
    """Return the start of the paths of a rule's pictures."""
    return f"{MEDIA}/{file_name(source)}/alerts/{file_name(rule)}"


def looks_path(source: str) -> str:
    return f"looks/{file_name(source)}.looks"


def ledger_path(source: str) -> str:
    return f"stills/{file_name(source)}.read"


def read_media(folder: Path, path: str) -> bytes:
    """Return the snapshot or clip at a path from an event, or nothing if there is none or the path leads elsewhere."""
    try:
        file = (folder / path).resolve()
        return file.read_bytes() if file.is_relative_to((folder / MEDIA).resolve()) else b""
    except (OSError, ValueError):
        return b""
