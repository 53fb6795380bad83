"""A child's sign of life: it touches a file for as long as its main loop goes round."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

LIVENESS_SECONDS = 1.0

_MOST_BUSY_LOOKS = 600  # for one turn of a loop; compiling the kernels on a small board takes minutes
_RUNNING_OR_ON_DISK = (b"R", b"D")
_PROCESSOR_TIMES = slice(11, 13)  # of the fields that follow a thread's name in /proc


class Liveness:
    """Tells a loop that is blocked from one whose turn is long, by whether its thread works or sleeps.

    Until the first `beat`, the process is loading, and counts as alive.
    """

    def __init__(self) -> None:
        self._thread: int | None = None
        self._silent_looks = 0
        self._processor_times: list[bytes] = []

    def beat(self) -> None:
        self._thread, self._silent_looks = threading.get_native_id(), 0

    def look(self) -> bool:
        """Return whether the loop has gone round since the last look, or is at work on a long turn."""
        if self._thread is None:
            return True
        self._silent_looks += 1
        return self._silent_looks == 1 or (self._silent_looks <= _MOST_BUSY_LOOKS and self._is_working())

    def keep_touching(self, file: Path) -> None:
        while True:
            if self.look():
                with suppress(OSError):
                    os.utime(file)
            time.sleep(LIVENESS_SECONDS)

    def _is_working(self) -> bool:
        try:
            fields = Path(f"/proc/self/task/{self._thread}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:  # only Linux tells
            return True
        before, self._processor_times = self._processor_times, fields[_PROCESSOR_TIMES]
        return fields[0] in _RUNNING_OR_ON_DISK or self._processor_times != before
