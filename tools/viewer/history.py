"""The routes of the Review page: stored events, visits and their sums, and snapshots and clips.

The store answers each question, as it does for `keepsight events`, so the two agree.
"""

import asyncio
import json
import mimetypes
import time
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from pydantic import Field, Json

from keepsight.stream.records import Record
from keepsight.stream.wire.requests import VisitFilter

from .pipeline import Pipeline

_PAGE = 200


class _Filters(VisitFilter):
    last: float | None = None
    """Seconds before now, in place of `start`. The browser's clock may differ from the one that dated the history."""

    def for_store(self) -> Record:
        return dict(self) if self.last is None else dict(self, start=time.time() - self.last)


class _Events(_Filters):
    type: str | None = None
    before: int | None = None
    limit: Annotated[int, Field(ge=1, le=_PAGE)] = _PAGE


class _Visits(_Filters):
    before: Json[tuple[float, str, int]] | None = None
    """The `older` of the page before."""


class _Report(_Filters):
    by: str = "object"
    time_zone: str | None = None


class HistoryRoutes:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application) -> None:
        app.router.add_get("/api/events", self._events)
        app.router.add_get("/api/visits", self._visits)
        app.router.add_get("/api/report", self._report)
        app.router.add_get("/api/media", self._media)

    async def _events(self, request: web.Request) -> web.Response:
        wanted = _Events.model_validate(dict(request.query))
        query = wanted.for_store() | {"limit": wanted.limit + 1, "newest_first": True}
        rows = await asyncio.to_thread(self._pipeline.control.events, **query)
        older = rows[-2]["seq"] if len(rows) > wanted.limit else None
        return web.json_response({"rows": rows[: wanted.limit], "older": older})

    async def _visits(self, request: web.Request) -> web.Response:
        """A visit is a track that is still open, or the `end` event of one. The one seen last comes first."""
        wanted = _Visits.model_validate(dict(request.query))
        query = wanted.for_store() | {"older_than": wanted.before}
        rows = await asyncio.to_thread(self._pipeline.control.visits, _PAGE + 1, **query)
        older = json.dumps([rows[-2][key] for key in ("seen_until", "source", "track")]) if len(rows) > _PAGE else None
        return web.json_response({"rows": [{"identity": None} | row for row in rows[:_PAGE]], "older": older})

    async def _report(self, request: web.Request) -> web.Response:
        wanted = _Report.model_validate(dict(request.query))
        query = wanted.for_store() | {"by": wanted.by.split(",")}
        return web.json_response({"rows": await asyncio.to_thread(self._pipeline.control.report, **query)})

    async def _media(self, request: web.Request) -> web.Response:
        path = request.query.get("path", "")
        content = await asyncio.to_thread(self._pipeline.control.media, path)
        if content is None:
            raise web.HTTPNotFound(text="That snapshot or clip is not kept")
        response = web.Response(body=content, content_type=mimetypes.guess_type(path)[0])
        response.headers["Accept-Ranges"] = "bytes"
        if "Range" in request.headers:  # a browser cannot seek in a clip without this, and Safari cannot play one
            span = _wanted_span(request, len(content))
            response.set_status(206)
            response.headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{len(content)}"
            response.body = content[span.start : span.stop]
        return response


def _wanted_span(request: web.Request, length: int) -> range:
    with suppress(ValueError):
        if span := range(length)[request.http_range]:
            return span
    raise web.HTTPRequestRangeNotSatisfiable(text=f"That range is not within the file's {length} bytes")
