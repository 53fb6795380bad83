"""Replacing a file so that it is always whole, and telling when it has been replaced."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from ..errors import KeepsightError


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    target = Path(path).resolve()
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
        _sync_folder(target.parent)
    except OSError as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; check the folder and its free space") from error
    finally:
        if draft.exists():
            draft.unlink()


def revision_of(path: Path) -> str:
    """Return what differs whenever a file does, whoever changed it; nothing, if it is missing."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"
    return ""


def _sync_folder(folder: Path) -> None:
    """Make a renaming survive a loss of power, where the system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
