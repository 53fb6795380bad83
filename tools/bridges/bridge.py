"""What the bridges share: their place in the events, and their account of failures."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import write_atomically
from keepsight.stream.client.feed import Delivery
from keepsight.stream.logs import Trouble
from keepsight.stream.service import Context

PICTURE_SECONDS = 2.0
"""How long a picture may take to be written after its event."""

_POLL_SECONDS = 0.1
_DRAIN_SECONDS = 2.0  # of the five that a service has to stop in


class Bridge:
    """A bridge's side of the pipeline. After a crash it goes on from the last event that was marked as done."""

    def __init__(self, name: str, context: Context) -> None:
        self._name = name
        self._context = context
        self._bookmark = context.plan.folder / f"{name}.seq"
        self._trouble = Trouble()
        self._counted = self._done = 0
        self._marking = threading.Lock()

    def deliveries(self, *kinds: str) -> Iterator[Delivery | None]:
        """Yield records, or None several times a second, until the pipeline has stopped and its last event is in."""
        seq = int(self._bookmark.read_text()) if self._bookmark.exists() else self._context.first_seq
        with closing(self._context.feed(*kinds, since=seq)) as feed:
            self._context.ready()
            last, deadline = None, float("inf")
            while (last is None or seq < last) and time.monotonic() < deadline:
                delivery = feed.poll(_POLL_SECONDS)
                if delivery and delivery[0] == "event":
                    seq = delivery[1]["seq"]
                yield delivery
                self._count_failures()
                if last is None and self._context.stopping.is_set():
                    last, deadline = self._last_seq(), time.monotonic() + _DRAIN_SECONDS

    def picture(self, path: str, seconds: float = PICTURE_SECONDS) -> bytes | None:
        """Return the JPEG at a path from an event, or None if it is not there within the time."""
        deadline = time.monotonic() + seconds
        while True:
            with suppress(KeepsightError):
                if jpeg := self._context.control.media(path):
                    return jpeg
            if time.monotonic() >= deadline:
                return None
            time.sleep(_POLL_SECONDS)

    def mark_done(self, seq: int) -> None:
        """Any thread may call this."""
        with self._marking, suppress(OSError, KeepsightError):  # on a full disk, a crash then repeats an event
            self._done = max(self._done, seq)
            write_atomically(self._bookmark, str(self._done).encode())

    def fail(self, message: str) -> None:
        """Log and count a failure. It never blocks, so a library's callback may call it."""
        self._trouble.report(message)

    def _count_failures(self) -> None:
        if uncounted := self._trouble.count - self._counted:
            with suppress(KeepsightError):
                self._context.control.count(f"{self._name}_errors", uncounted)
                self._counted += uncounted

    def _last_seq(self) -> int:
        with suppress(KeepsightError):
            return self._context.control.status()["seq"]
        return 0
