"""Writing lines to a pipe or a terminal, whose reader may stop reading at any time."""

import os
import select
import threading
from collections import deque
from collections.abc import Callable


class Spool:
    """Lines wait here for a thread that writes them, so that nobody else waits for the reader.

    That thread calls `opener` for the file descriptor, since even opening a named pipe waits for a reader. It tells
    `outcome` of each line: None if it was written, or else the error for which it was given up.
    """

    def __init__(self, opener: Callable[[], int], outcome: Callable[[OSError | None], object] = lambda _: None) -> None:
        self._opener = opener
        self._outcome = outcome
        self._file: int | None = None
        self._lines: deque[bytes] = deque()
        self._changed = threading.Condition()
        threading.Thread(target=self._keep_writing, daemon=True).start()

    @property
    def waiting(self) -> int:
        """The number of lines, with the one that is being written."""
        return len(self._lines)

    def put(self, line: bytes) -> None:
        with self._changed:
            self._lines.append(line)
            self._changed.notify_all()

    def drain(self, patience: float) -> bool:
        """Wait until all is written, and return True; or until no line has been taken for `patience` seconds."""
        with self._changed:
            while self._lines:
                if not self._changed.wait(patience):
                    return False
        return True

    def _keep_writing(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
            try:
                self._write(self._lines[0])
                self._outcome(None)
            except OSError as error:
                self._outcome(error)
            with self._changed:
                self._lines.popleft()
                self._changed.notify_all()

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._file = self._opener()
        while line:
            try:
                line = line[os.write(self._file, line) :]
            except BlockingIOError:  # whoever made the pipe chose that it does not block
                select.select([], [self._file], [])
