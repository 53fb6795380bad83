"""The page's WebSocket. It carries the status, events, and each picture together with its own detections."""

import asyncio
import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import Annotated

from aiohttp import WSCloseCode, web
from pydantic import BaseModel, Field, ValidationError

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import Box
from keepsight.stream.records import Record

from .pipeline import Pipeline

_LONGEST_PREVIEW = 1920  # pixels
_SHORTEST_PAUSE = 1 / 40  # seconds between rounds of sending, so that a fast replay does not flood the page
_LONGEST_PAUSE = 0.25  # seconds after which the status is looked at unasked, for the progress of teaching
_REPEAT_SECONDS = 1.0  # the status is sent at least this often, so that the page can tell quiet from cut off
_PING_SECONDS = 20.0
_LARGEST_MESSAGE = 1 << 18
_LENGTH_BYTES = 4


class _PageRequest(BaseModel):
    """From the page: which sources it shows and how wide, or that it has shown a source's last picture."""

    watch: dict[str, Annotated[int, Field(ge=1)]] | None = None
    shown: str | None = None


class LiveRoute:
    """`describe` gives the status as the page wants it; `followed` the box of an object being followed, by source."""

    def __init__(self, pipeline: Pipeline, describe: Callable[[], Record], followed: Mapping[str, Box | None]) -> None:
        self.pipeline = pipeline
        self.describe = describe
        self._followed = followed
        self._sockets: set[web.WebSocketResponse] = set()
        self._encoded: dict[str, tuple[Record, int, bytes]] = {}

    def install(self, app: web.Application) -> None:
        app.router.add_get("/api/live", self._serve)
        app.on_shutdown.append(self._close_all)

    async def preview(self, detail: Record, width: int) -> bytes | None:
        """Return the header's length, the header and the JPEG, or None if that frame's pixels are gone."""
        source = detail["source"]
        longest = min(math.ceil(width * max(detail["height"] / detail["width"], 1)), _LONGEST_PREVIEW)
        last = self._encoded.get(source)
        if last and last[0] is detail and last[1] >= longest:
            return last[2]
        try:
            picture = await asyncio.to_thread(self.pipeline.control.jpeg, source, detail["frame"], longest)
        except KeepsightError:
            return None
        if picture is None:
            return None
        header = json.dumps({**detail, "following": self._followed.get(source)}).encode()
        self._encoded[source] = detail, longest, len(header).to_bytes(_LENGTH_BYTES) + header + picture[1]
        return self._encoded[source][2]

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(heartbeat=_PING_SECONDS, max_msg_size=_LARGEST_MESSAGE, compress=False)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            with self.pipeline.listening() as news:
                await _Page(self, socket, news).serve()
        finally:
            self._sockets.remove(socket)
        return socket

    async def _close_all(self, _app: web.Application) -> None:
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in self._sockets))


class _Page:
    """One open page. It gets a source's next picture only once it has shown the last, so it never lags behind."""

    def __init__(self, route: LiveRoute, socket: web.WebSocketResponse, news: asyncio.Event) -> None:
        self._route = route
        self._pipeline = route.pipeline
        self._socket = socket
        self._news = news
        self._widths: dict[str, int] = {}
        self._unshown: set[str] = set()
        self._sent_details: dict[str, Record] = {}
        self._sent_status: Record | None = None
        self._status_due = 0.0
        self._sent_event: Record | None = None

    async def serve(self) -> None:
        sending = asyncio.create_task(self._send())
        try:
            with ExitStack() as watching:
                async for message in self._socket:
                    wanted = _PageRequest.model_validate_json(message.data)
                    self._unshown.discard(wanted.shown)
                    if wanted.watch is not None:
                        await self._watch(wanted.watch, watching)
                    self._news.set()
        except ValidationError:
            await self._socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            sending.cancel()

    async def _watch(self, widths: dict[str, int], watching: ExitStack) -> None:
        watching.close()
        if widths:
            watching.enter_context(self._pipeline.watching())
        self._widths = widths
        self._sent_details.clear()
        for source in self._pipeline.status.get("sources", []):
            if source["name"] in widths:
                await self._pipeline.recall(source["name"])

    async def _send(self) -> None:
        with suppress(ConnectionError):
            while True:
                self._news.clear()
                started = time.monotonic()
                await self._send_status()
                await self._send_events()
                await asyncio.gather(*(self._send_picture(source, width) for source, width in self._widths.items()))
                await asyncio.sleep(started + _SHORTEST_PAUSE - time.monotonic())
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_PAUSE):
                        await self._news.wait()

    async def _send_status(self) -> None:
        status = self._route.describe()
        if status != self._sent_status or time.monotonic() >= self._status_due:
            self._sent_status, self._status_due = status, time.monotonic() + _REPEAT_SECONDS
            await self._socket.send_json({"status": status})

    async def _send_events(self) -> None:
        if fresh := list(takewhile(lambda event: event is not self._sent_event, reversed(self._pipeline.events))):
            self._sent_event = fresh[0]
            await self._socket.send_json({"events": fresh})

    async def _send_picture(self, source: str, width: int) -> None:
        detail = self._pipeline.details.get(source)
        if detail is None or source in self._unshown or detail is self._sent_details.get(source):
            return
        self._sent_details[source] = detail
        if message := await self._route.preview(detail, width):
            self._unshown.add(source)
            await self._socket.send_bytes(message)
