"""What the viewer knows of its pipeline: the last heartbeat, recent events and each source's newest detections."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from keepsight.engine import KeepsightError
from keepsight.stream.client.control import Control, Unreachable
from keepsight.stream.client.feed import Feed
from keepsight.stream.records import Record

_SILENT_SECONDS = 4.0  # heartbeats come every second
_POLL_SECONDS = 5.0
_DETAIL_POLL_SECONDS = 0.2  # after which it is noticed that nobody watches any more
_RECENT_EVENTS = 60
_STALLED_SECONDS = 4.0
_STALLED_AT_REST_SECONDS = 10.0  # only keyframes are decoded then, and they may be 5 s apart
_REMEMBERED_GAPS = 3


class Arrivals:
    """Tells from a source's heartbeats whether its frames have stopped, which a camera may do and stay connected."""

    def __init__(self, now: float) -> None:
        self._frames: int | None = None
        self._changed = now
        self._patience = _STALLED_SECONDS
        self._gaps: deque[float] = deque(maxlen=_REMEMBERED_GAPS)

    def take(self, source: Record, now: float) -> None:
        self._patience = _STALLED_AT_REST_SECONDS if source["resting"] else _STALLED_SECONDS
        expected = source["online"] and not (source["playback"] or {}).get("paused")
        if source["frames"] != self._frames or not expected:
            self._gaps.append(now - self._changed)
            self._frames, self._changed = source["frames"], now

    def is_stalled(self, now: float) -> bool:
        """A source that always leaves long gaps is given twice as long."""
        return now - self._changed > max(self._patience, 2 * min(self._gaps, default=0))


class Pipeline:
    """Without a `private` control, which only a pipeline's own viewer has, nothing can be changed."""

    def __init__(self, open_feed: Callable[[str], Feed], private: Control | None = None) -> None:
        self.private = private
        self.status: Record = {}
        self.events: deque[Record] = deque(maxlen=_RECENT_EVENTS)
        """Those worth telling a person of, oldest first."""
        self.details: dict[str, Record] = {}
        self.commands = 0
        """How many have been given, so that other pages can tell when to look again."""
        self._arrivals: dict[str, Arrivals] = {}
        self._open_feed = open_feed
        self._feeds = {kind: open_feed(kind) for kind in ("status", "event")}
        self._heard = -math.inf
        self._listeners: set[asyncio.Event] = set()
        self._watchers = 0
        self._watched = asyncio.Event()
        self._commanding = asyncio.Lock()

    @property
    def connected(self) -> bool:
        return time.monotonic() - self._heard < _SILENT_SECONDS

    @property
    def control(self) -> Control:
        if control := self.private or self._feeds["status"].control:
            return control
        raise Unreachable("No pipeline has answered yet; check that it is running")

    def is_stalled(self, source: str) -> bool:
        """A camera at rest gives frames only now and then, and goes offline if its packets stop."""
        resting = any(one["name"] == source and one["resting"] for one in self.status.get("sources", []))
        return not resting and self._arrivals[source].is_stalled(self._heard)

    async def run(self) -> None:
        """Keep up to date until cancelled."""
        await asyncio.gather(self._follow_status(), self._follow_events(), self._follow_details())

    async def refresh(self) -> Record:
        """Fetch the status now, rather than wait for the next heartbeat."""
        self._take_status(await asyncio.to_thread(self.control.status))
        return self.status

    async def command(self, give: Callable[[Control], None]) -> None:
        """Change something in the pipeline, one request at a time, and let the pages know at once."""
        async with self._commanding:
            if not self.connected:  # a frozen pipeline would carry it out on waking, long after it was said to fail
                raise Unreachable("The pipeline does not answer, so nothing was changed")
            try:
                await asyncio.to_thread(give, self.control)
            except Unreachable:
                raise Unreachable("The pipeline did not answer in time, so it may or may not have done this") from None
            finally:
                self.commands += 1
        with suppress(Unreachable):
            await self.refresh()

    async def recall(self, source: str) -> None:
        """Fetch a source's last detections, for a source that is paused or offline sends no more."""
        with suppress(KeepsightError):
            if source not in self.details and (detail := await asyncio.to_thread(self.control.detail, source)):
                self.details.setdefault(source, detail)

    @contextmanager
    def listening(self) -> Iterator[asyncio.Event]:
        """Yield a flag that is set at any news."""
        news = asyncio.Event()
        self._listeners.add(news)
        try:
            yield news
        finally:
            self._listeners.remove(news)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Keep `details` current. The pipeline builds them only while somebody is subscribed."""
        self._watchers += 1
        self._watched.set()
        try:
            yield
        finally:
            self._watchers -= 1
            if not self._watchers:
                self._watched.clear()

    def _announce(self) -> None:
        for news in self._listeners:
            news.set()

    def _take_status(self, status: Record) -> None:
        self.status, self._heard = status, time.monotonic()
        for source in status["sources"]:
            self._arrivals.setdefault(source["name"], Arrivals(self._heard)).take(source, self._heard)
        self._announce()

    async def _follow_status(self) -> None:
        with closing(self._feeds["status"]) as feed:
            while True:
                if delivery := await feed.poll_async(_POLL_SECONDS):
                    self._take_status(delivery[1])

    async def _follow_events(self) -> None:
        known: dict[tuple[str, int], Record] = {}
        with closing(self._feeds["event"]) as feed:
            while True:
                if delivery := await feed.poll_async(_POLL_SECONDS):
                    event = delivery[1]
                    if (news := _news_in(event, known)) is not None:
                        self.events.append(event | news | {"stored": time.time()})
                        self._announce()

    async def _follow_details(self) -> None:
        while await self._watched.wait():
            with closing(self._open_feed("detail")) as feed:
                while self._watchers:
                    if delivery := await feed.poll_async(_DETAIL_POLL_SECONDS):
                        self.details[delivery[1]["source"]] = delivery[1]
                        self._announce()
            self.details.clear()


def _news_in(event: Record, known: dict[tuple[str, int], Record]) -> Record | None:
    """Return None for an event that only says that a track has moved, and else any fields that help to word it.

    `known` holds each open track's last event, and is kept up to date.
    """
    if event["type"] not in ("new", "update", "end"):
        return {}
    before = known.pop((event["source"], event["track"]), {})
    if event["type"] != "end":
        known[event["source"], event["track"]] = event
    if before.get("hidden") and not event.get("hidden") and event["type"] == "update":
        return {"uncovered": True}
    changed = any((event.get(key) or None) != (before.get(key) or None) for key in ("identity", "hidden"))
    crossed = any(event.get(key) for key in ("entered", "exited", "line"))
    return {} if event["type"] != "update" or changed or crossed else None
