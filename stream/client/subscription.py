"""The Python client for events."""

import math
import os
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from ..records import DEFAULT_PUBLISH, Record
from .feed import Delivery, Feed

_STEP_SECONDS = 0.25  # how soon `close` and a cancellation take effect


class Event(Mapping[str, Any]):
    """One event. Read its fields as attributes, which are None where it lacks them, or as a mapping."""

    __slots__ = ("_fields",)

    v: int
    run: str
    seq: int
    type: str
    source: str
    frame: int | None
    time: float
    track: int | None
    label: str | None
    score: float | None
    box: list[float] | None
    zones: list[str] | None
    identity: str | None
    reason: str | None
    hidden: bool | None
    rule: str | None
    message: str | None

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = dict(fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._fields.get(name)

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"Event({self._fields!r})"


class Subscription(Iterator[Event], AsyncIterator[Event], AbstractContextManager["Subscription"]):
    """What `subscribe` returns: an iterator for `for` and `async for`, and a context manager that closes it."""

    def __init__(self, feed: Feed, source: str | None, label: str | None, timeout: float | None) -> None:
        self._feed = feed
        self._wanted = {name: value for name, value in (("source", source), ("label", label)) if value is not None}
        self._timeout = math.inf if timeout is None else timeout
        self._closed = False

    def __repr__(self) -> str:
        wanted = "".join(f", {name}={value!r}" for name, value in self._wanted.items())
        return f"<Subscription, {'closed' if self._closed else 'open'}{wanted}>"

    def close(self) -> None:
        """Disconnect. An iteration in another thread or task then ends."""
        self._closed = True
        self._feed.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __next__(self) -> Event:
        for seconds in self._steps():
            if record := self._if_wanted(self._feed.poll(seconds)):
                return Event(record)
        raise StopIteration

    async def __anext__(self) -> Event:
        for seconds in self._steps():
            if record := self._if_wanted(await self._feed.poll_async(seconds)):
                return Event(record)
        raise StopAsyncIteration

    def _steps(self) -> Iterator[float]:
        deadline = time.monotonic() + self._timeout
        while not self._closed:
            yield min(deadline - time.monotonic(), _STEP_SECONDS)
            if time.monotonic() >= deadline:
                self.close()

    def _if_wanted(self, delivery: Delivery | None) -> Record | None:
        if delivery and all(delivery[1].get(name) == value for name, value in self._wanted.items()):
            return delivery[1]
        return None


def subscribe(
    endpoint: str = DEFAULT_PUBLISH,
    *,
    source: str | None = None,
    label: str | None = None,
    since: int | None = None,
    timeout: float | None = None,
    key: str | os.PathLike[str] | None = None,
) -> Subscription:
    """Follow a pipeline's events, each once and in order, with `for` or `async for`.

    The first events describe the objects that are there already; with `since`, they are all those after that `seq`.
    The subscription reconnects and catches up by itself. It ends when no event has come for `timeout` seconds.
    `key` is a peer's file from `keepsight keys`, for a pipeline that has keys.
    """
    return Subscription(Feed(endpoint, ["event"], since, key), source, label, timeout)
