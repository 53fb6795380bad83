"""Serves one destination from the store: in order, and each event at least once."""

import itertools
import threading
import time
from collections import Counter
from datetime import datetime
from http import HTTPStatus

from keepsight.engine import KeepsightError
from keepsight.stream.logs import Trouble, log
from keepsight.stream.records import Record, is_unix_time
from keepsight.stream.store.bookmarks import ALERT_TYPES, Bookmarks, Types

from .backlog import Backlog
from .destination import PICTURE_SECONDS, Destination, Failure

PATIENCE_SECONDS = 3 * 86_400
"""An event is given up once it is this old, and its destination has failed for as long."""
LATE_SECONDS = 30.0
"""From this age on, a message says when the thing happened."""

_FIRST_PAUSE_SECONDS = 0.5  # doubled at each try
_PICTURE_POLL_SECONDS = 0.05
_TRIES_WITH_PICTURE = 3  # before a failure that is no refusal is put down to the picture
_SAVE_SECONDS = 2.0  # between two savings of the bookmark, but for alerts; this spares a memory card


class Courier:
    """`run` takes a thread of its own, so that a dead destination delays no other."""

    def __init__(
        self, destination: Destination, key: str, types: Types, backlog: Backlog, bookmarks: Bookmarks
    ) -> None:
        self.destination = destination
        self.failures = Trouble()
        self._key = key
        self._types = types
        self._backlog = backlog
        self._bookmarks = bookmarks
        self._unreadable, self._unwanted_pictures = Trouble(), Trouble()
        self._news, self._hurry = threading.Event(), threading.Event()
        self._finishing = False
        self._saved = 0.0
        self._failing_since: float | None = None
        self._last_error: Record = {"error": None, "error_time": None}

    def hear(self, seq: int, type: str | None = None) -> None:
        """Take note that an event exists. A new alert does not wait for the end of a long pause."""
        if seq > self._seq and (type is None or self._types is None or type in self._types):
            self._news.set()
            if type == "alert":
                self._hurry.set()

    def finish(self) -> None:
        """Have `run` return as soon as nothing waits."""
        self._finishing = True
        self._news.set()
        self._hurry.set()

    def run(self) -> None:
        while True:
            self._news.clear()
            is_last = self._finishing
            try:
                events, reached = self._backlog.read(self._seq, self._types)
            except KeepsightError as error:
                self._unreadable.report(f"Cannot read what waits for {self.destination.name}: {error}")
                time.sleep(_FIRST_PAUSE_SECONDS)
                continue
            read_at, read_clock = time.time(), time.monotonic()
            for event in events:
                self._deliver(event, picture_due=read_clock + PICTURE_SECONDS - max(read_at - event["stored"], 0))
                self._mark(event)
            self._bookmarks.seqs[self._key] = reached
            if not events and is_last:
                self.destination.close()
                return
            if not events and not self._finishing:
                self._news.wait()

    def describe(self, latest: int) -> Record:
        """Return its entry in the status."""
        waiting = self._waiting(latest)
        counts = {"waiting": waiting.total(), "waiting_alerts": waiting["alert"]}
        return {"name": self.destination.name, **counts, "failing": self._failing_since is not None, **self._last_error}

    @property
    def _seq(self) -> int:
        return self._bookmarks.seqs[self._key]

    def _waiting(self, latest: int) -> Counter[str]:
        return self._backlog.count(self._seq, self._types, latest)

    def _deliver(self, event: Record, picture_due: float) -> None:
        """Return once the event has arrived or is given up."""
        pause, chokes = _FIRST_PAUSE_SECONDS, 0
        for tries in itertools.count(1):
            self._hurry.clear()
            if not (failure := self._try(event, self._picture(event, picture_due), tries)):
                if self._failing_since is not None:
                    log.info("Events reach %s again", self.destination.name)
                self._failing_since = None
                return
            self._failing_since = self._failing_since or time.monotonic()
            self._last_error = {"error": failure.reason, "error_time": time.time()}
            # A receiver that is up, but fails on an everyday event, must not keep the alerts behind it waiting.
            choked = failure.status == HTTPStatus.INTERNAL_SERVER_ERROR and event["type"] not in ALERT_TYPES
            chokes += choked
            waited = min(time.monotonic() - self._failing_since, time.time() - event["stored"])
            if failure.is_refusal or chokes > self.destination.retries or waited > PATIENCE_SECONDS:
                self._give_up(event, failure)
                return
            self.failures.report(f"Cannot deliver to {self.destination.name}: {failure.reason}. Still trying")
            if not (choked and self._an_alert_waits()):
                self._hurry.wait(_FIRST_PAUSE_SECONDS if self._finishing else pause)
            pause = min(2 * pause, self.destination.longest_pause)

    def _try(self, event: Record, jpeg: bytes, tries: int) -> Failure | None:
        message = _as_sent(event, time.time())
        failure = self.destination.send(message, jpeg)
        if not (failure and jpeg and self.destination.may_mind_picture(failure)):
            return failure
        if not failure.is_refusal and tries < _TRIES_WITH_PICTURE:
            return failure
        if not (without := self.destination.send(message, b"")):
            name = self.destination.name
            self._unwanted_pictures.report(f"Sent {name} the text alone. With the picture, {failure.reason}")
        return without

    def _picture(self, event: Record, due: float) -> bytes:
        """The wait counts from the event, not from its turn, so the waits of many events do not add up."""
        if not self.destination.wants_pictures or "snapshot" not in event:
            return b""
        while not (jpeg := self._backlog.picture(event["snapshot"])) and time.monotonic() < due:
            time.sleep(_PICTURE_POLL_SECONDS)
        return jpeg

    def _an_alert_waits(self) -> bool:
        try:
            return bool(self._backlog.read(self._seq, ("alert",))[0])
        except KeepsightError:
            return False

    def _give_up(self, event: Record, failure: Failure) -> None:
        message = f"Gave up on event {event['seq']} ({event['type']}) for {self.destination.name}: {failure.reason}"
        if event["type"] in ALERT_TYPES:  # each lost alert gets a line of its own
            self.failures.count += 1
            log.warning("%s", message)
        else:
            self.failures.report(message)

    def _mark(self, event: Record) -> None:
        self._bookmarks.seqs[self._key] = event["seq"]
        if event["type"] in ALERT_TYPES or time.monotonic() - self._saved >= _SAVE_SECONDS:
            self._saved = time.monotonic()
            self._bookmarks.save()


def _as_sent(event: Record, now: float) -> Record:
    sent = {key: value for key, value in event.items() if key != "stored"}
    if "message" in event and now - event["stored"] >= LATE_SECONDS:
        happened = datetime.fromtimestamp(event["time"] if is_unix_time(event["time"]) else event["stored"])
        sent["message"] += f" (at {happened.astimezone():%Y-%m-%d %H:%M:%S %Z})"
    return sent
