"""What cannot be written at the moment, for the status to name."""

import shutil
from contextlib import suppress
from pathlib import Path

from keepsight.engine import KeepsightError

from .logs import Trouble

_ROOM_BYTES = 256 << 10  # enough for a snapshot, or for a video to begin


class WriteFaults(Trouble):
    """Counts and logs failed writes, and remembers each path's cause until it is written again."""

    def __init__(self) -> None:
        super().__init__()
        self._causes: dict[str, str] = {}

    @property
    def unwritable(self) -> dict[str, str]:
        """Each failing path, with its cause."""
        return self._causes.copy()

    def failed(self, path: Path, error: BaseException, what: str) -> None:
        """`what` completes "Cannot ...", as "store events" does."""
        if isinstance(error, KeepsightError):  # whose own text would repeat the path
            error = error.__context__ or error
        cause = getattr(error, "strerror", None) or str(error)
        self._causes[str(path)] = cause
        self.report(f"Cannot {what} in {path}: {cause}. Detection goes on")

    def recovered(self, path: Path) -> None:
        self._causes.pop(str(path), None)


def has_room(folder: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free >= _ROOM_BYTES
    return False
