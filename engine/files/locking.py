"""One change at a time to a stored file, among threads and processes."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from ..errors import KeepsightError

_log = logging.getLogger(__name__)

_held: set[tuple[int, Path]] = set()
"""The threads of this process that hold a lock, each with its file."""


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until nobody else is changing the file, and keep others waiting. A thread may nest this.

    The lock is on a hidden file beside it, since saving replaces the file itself. The operating system releases it
    however the process ends. Readers need none, because they always see a whole file.
    """
    target = Path(path).resolve()
    holder = threading.get_ident(), target
    if holder in _held or sys.platform == "win32":
        yield
        return
    lock_file = target.parent / f".{sha256(os.fsencode(target.name)).hexdigest()[:16]}.lock"
    try:
        handle = _acquire(lock_file, str(path))
    except OSError as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; check the folder and its free space") from error
    _held.add(holder)
    try:
        yield
    finally:
        _held.remove(holder)
        with suppress(OSError):
            lock_file.unlink()
        os.close(handle)


def _acquire(lock_file: Path, name: str) -> int:
    """Return a locked handle. Each holder removes the file, so a lock on one that has gone counts for nothing."""
    import fcntl

    while True:
        handle = os.open(lock_file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            with suppress(OSError):
                os.fchmod(handle, 0o666)  # a service and its administrator are different users
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _log.info("waiting for another change to %s", name)
                fcntl.flock(handle, fcntl.LOCK_EX)
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(handle), lock_file.stat()):
                    return os.dup(handle)
        finally:
            os.close(handle)
