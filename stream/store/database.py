"""Opening the SQLite file of a data folder, and keeping a second pipeline out of it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from keepsight.engine import KeepsightError

from ..write_faults import has_room
from . import sightings
from .layout import DATABASE, LOCK

_MIGRATIONS = (
    """
CREATE TABLE journal (id TEXT NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, stored REAL NOT NULL, type TEXT NOT NULL, source TEXT NOT NULL,
    track INTEGER, label TEXT, record TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (stored);
CREATE INDEX events_by_track ON events (source, track);
CREATE TABLE sources (source TEXT PRIMARY KEY, last_track INTEGER NOT NULL);
CREATE TABLE open_tracks (source TEXT, track INTEGER, ending TEXT NOT NULL, PRIMARY KEY (source, track));
CREATE TABLE identities (source TEXT, track INTEGER, identity TEXT NOT NULL, PRIMARY KEY (source, track));
INSERT INTO journal VALUES (lower(hex(randomblob(8))));
""",
    """
CREATE INDEX events_by_type ON events (type);
CREATE TABLE rule_states (source TEXT, rule TEXT, state TEXT NOT NULL, PRIMARY KEY (source, rule));
CREATE TABLE views (fingerprint TEXT PRIMARY KEY, label TEXT NOT NULL);
""",
    "DROP TABLE views;" + sightings.SCHEMA,  # records hold ids from here on; the names in earlier ones serve as such
)
"""Each takes the store from one version to the next, starting from an empty file."""

SCHEMA_VERSION = len(_MIGRATIONS)

_BUSY_SECONDS = 0.2  # a writer that waits longer delays the records behind it
_LARGEST_LOG_BYTES = 4 << 20


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure to use a data folder into one line."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise KeepsightError(f"cannot use the data folder {folder}: {cause}; check it or choose another") from None


@contextmanager
def hold_folder(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and hold it. The operating system lets go however the process ends."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / LOCK, timeout=_BUSY_SECONDS)  # `is_held` may be looking
    with closing(lock):
        with explained(folder):
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise KeepsightError(f"another pipeline is using {folder}; stop it or choose another --data") from None
        yield


def is_held(folder: Path) -> bool:
    """Tell whether a pipeline is using a folder."""
    try:
        with closing(sqlite3.connect(f"{(folder / LOCK).absolute().as_uri()}?mode=ro", uri=True, timeout=0)) as lock:
            lock.execute("SELECT * FROM sqlite_master")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def open_for_writing(folder: Path, durable: bool = True) -> sqlite3.Connection:
    """Open the store, making it if it is new. `durable` has each write survive a loss of power."""
    with explained(folder), ExitStack() as on_failure:
        connection = on_failure.enter_context(closing(sqlite3.connect(folder / DATABASE, timeout=_BUSY_SECONDS)))
        connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        connection.execute(f"PRAGMA journal_size_limit = {_LARGEST_LOG_BYTES}")
        if (version := _version(connection, folder)) == 0:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        _migrate(connection, version)
        on_failure.pop_all()
        return connection


def open_unless_full(folder: Path, durable: bool) -> sqlite3.Connection | None:
    """Like `open_for_writing`, but return None on a full disk, where a pipeline must start all the same."""
    try:
        return open_for_writing(folder, durable)
    except KeepsightError:
        if has_room(folder):
            raise
        return None


def open_for_reading(folder: Path) -> sqlite3.Connection:
    if not (folder / DATABASE).is_file():
        raise KeepsightError(f"{folder} holds no events; give the folder that `keepsight run --data` used")
    with explained(folder):
        try:
            return _read_only(folder, "mode=ro")
        except sqlite3.OperationalError:
            # Even a reader makes an index file beside the store, which a full or read-only disk refuses. With nothing
            # in the write-ahead log, the main file is the whole store and can be read without one.
            log = folder / f"{DATABASE}-wal"
            if log.exists() and log.stat().st_size:
                raise
            return _read_only(folder, "immutable=1")


def _read_only(folder: Path, option: str) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        address = f"{(folder / DATABASE).absolute().as_uri()}?{option}"
        connection = on_failure.enter_context(closing(sqlite3.connect(address, uri=True)))
        if _version(connection, folder) == 0:  # the disk has had no room for the tables yet
            return _migrate(sqlite3.connect(":memory:"), 0)
        on_failure.pop_all()
        return connection


def _migrate(connection: sqlite3.Connection, version: int) -> sqlite3.Connection:
    if steps := "".join(_MIGRATIONS[version:]):
        connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT")
    return connection


def last_seq(connection: sqlite3.Connection) -> int:
    """Return the highest number that was ever stored, even if its event is gone."""
    return connection.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'").fetchone()[0]


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise KeepsightError(f"{folder} was written by a later release (schema {version}); upgrade Keepsight")
    return version
