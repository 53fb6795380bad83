"""One change at a time to a stored file, among threads and processes."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from ..errors import KeepsightError

_log = logging.getLogger(__name__)

_ANY_USER = 0o666  # a service and its administrator are different users


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until nobody else is changing the file, and keep others waiting. A thread may nest this.

    The lock is on a hidden file beside it, since saving replaces the file itself. The operating system releases it
    however the process ends. Readers need none, because they always see a whole file.
    """
    from filelock import FileLock, Timeout  # slow to import, and most processes only read

    target = Path(path).resolve()
    lock_file = target.parent / f".{sha256(os.fsencode(target.name)).hexdigest()[:16]}.lock"
    lock = FileLock(lock_file, mode=_ANY_USER, is_singleton=True)
    try:
        target.parent.stat()  # filelock would make a folder that is missing
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _log.info("waiting for another change to %s", path)
            lock.acquire()
    except OSError as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; check the folder and its free space") from error
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                lock_file.unlink()  # filelock counts a lock on a file that has gone for nothing
        lock.release()
