"""The routes that change zones, ignored areas, lines and rules. Each gives one as it was, and as it should be."""

import asyncio

from aiohttp import web
from pydantic import BaseModel

from keepsight.stream.records import Record

from .pipeline import Pipeline


class Area(BaseModel):
    """A zone, an ignored area (which has no name) or a line, as the page has it. The pipeline checks it."""

    name: str = ""
    points: list[tuple[float, float]]
    ignored: bool = False
    line: bool = False

    def for_pipeline(self) -> Record:
        kind = "line" if self.line else "ignored" if self.ignored else "zone"
        return {"kind": kind, "name": self.name, "points": self.points}


class _AreaChange(BaseModel):
    source: str
    before: Area | None
    after: Area | None


class _RuleChange(BaseModel):
    before: Record | None
    after: Record | None


def areas_of(source: Record) -> list[Area]:
    """Return all that is drawn on a source, given its status."""
    return [
        *(Area(name=name, points=points) for name, points in source["zones"].items()),
        *(Area(points=points, ignored=True) for points in source["ignore"]),
        *(Area(name=name, points=points, line=True) for name, points in source["lines"].items()),
    ]


class AreaRoutes:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application, changeable: bool) -> None:
        app.router.add_get("/api/rules", self._list_rules)
        if changeable:
            app.router.add_post("/api/areas", self._replace_area)
            app.router.add_post("/api/rules", self._replace_rule)

    async def _list_rules(self, _request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._pipeline.control.rules))

    async def _replace_area(self, request: web.Request) -> web.Response:
        wanted = _AreaChange.model_validate_json(await request.read())
        after, before = (area.for_pipeline() if area else None for area in (wanted.after, wanted.before))
        await self._pipeline.command(lambda control: control.set_area(wanted.source, after, before))
        return web.json_response({})

    async def _replace_rule(self, request: web.Request) -> web.Response:
        wanted = _RuleChange.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: control.set_rule(wanted.after, wanted.before))
        return web.json_response({})
