"""The routes that change zones, ignored areas, lines and rules.

A request gives one of them as the page showed it (`before`) and as it should be (`after`). So it touches no other,
it is refused if that one has been changed meanwhile, and the same request with the two swapped undoes it.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, Self, TypeVar

from aiohttp import web
from pydantic import BaseModel, model_validator

from keepsight.engine import KeepsightError
from keepsight.stream.client.control import Control, Unreachable
from keepsight.stream.wire.codec import Record

from .pipeline import Pipeline

_Item = TypeVar("_Item")


class Area(BaseModel):
    """A zone, an ignored area (which has no name) or a line. The pipeline checks the points."""

    name: str = ""
    points: list[tuple[float, float]]
    ignored: bool = False
    line: bool = False

    @model_validator(mode="after")
    def _nameless_if_ignored(self) -> Self:
        self.name = "" if self.ignored else self.name
        return self


class _NamedRule(BaseModel):
    name: str
    rule: Record


class _Replacement(BaseModel, Generic[_Item]):
    before: _Item | None
    after: _Item | None


class _AreaReplacement(_Replacement[Area]):
    source: str


class _Zones(BaseModel):
    source: str
    zones: list[Area]


def areas_of(source: Record) -> list[Area]:
    """Return all that is drawn on a source, given its status."""
    return [
        *(Area(name=name, points=points) for name, points in source["zones"].items()),
        *(Area(points=points, ignored=True) for points in source["ignore"]),
        *(Area(name=name, points=points, line=True) for name, points in source.get("lines", {}).items()),
    ]


class AreaRoutes:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application, changeable: bool) -> None:
        app.router.add_get("/api/rules", self._list_rules)
        if changeable:
            app.router.add_post("/api/areas", self._replace_area)
            app.router.add_post("/api/rules", self._replace_rule)
            app.router.add_post("/api/zones", self._set_zones)

    async def _list_rules(self, _request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._pipeline.control.rules))

    async def _replace_area(self, request: web.Request) -> web.Response:
        wanted = _AreaReplacement.model_validate_json(await request.read())
        kinds = {area.line for area in (wanted.before, wanted.after) if area}
        if len(kinds) != 1:
            raise KeepsightError("Give a zone or a line, as it was and as it should be")
        await self._pipeline.command(partial(_replace_line if True in kinds else _replace_zone, wanted))
        return web.json_response({})

    async def _replace_rule(self, request: web.Request) -> web.Response:
        wanted = _Replacement[_NamedRule].model_validate_json(await request.read())
        before, after = ((one.name, one.rule) if one else None for one in (wanted.before, wanted.after))
        await self._pipeline.command(lambda control: _replace_named(control.set_rule, before, after))
        return web.json_response({})

    async def _set_zones(self, request: web.Request) -> web.Response:
        """Replace all of a source's zones at once. The page does not, since that would undo another tab's work."""
        wanted = _Zones.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: _store_zones(control, wanted.source, wanted.zones))
        return web.json_response({})


def _replace_zone(wanted: _AreaReplacement, control: Control) -> None:
    sources = (source for source in control.status()["sources"] if source["name"] == wanted.source)
    zones = [area for source in sources for area in areas_of(source) if not area.line]
    if wanted.before and wanted.before not in zones:
        name = wanted.before.name or "That area"
        raise KeepsightError(f"{name} has been changed or removed meanwhile, so nothing was changed")
    place = zones.index(wanted.before) if wanted.before else len(zones)
    zones[place : place + 1] = [wanted.after] if wanted.after else []
    _store_zones(control, wanted.source, zones)


def _store_zones(control: Control, source: str, zones: list[Area]) -> None:
    named = [zone for zone in zones if not zone.ignored]
    for name, uses in Counter(zone.name for zone in named).items():
        if not name or uses > 1:
            raise KeepsightError(f"There is a zone {name} already; choose another name" if name else "Name the zone")
    ignored = [zone.points for zone in zones if zone.ignored]
    control.set_zones(source, {zone.name: zone.points for zone in named}, ignored)


def _replace_line(wanted: _AreaReplacement, control: Control) -> None:
    before, after = ((line.name, line.points) if line else None for line in (wanted.before, wanted.after))
    _replace_named(partial(control.set_line, wanted.source), before, after)


def _replace_named(
    store: Callable[[str, Any, Any], None], before: tuple[str, Any] | None, after: tuple[str, Any] | None
) -> None:
    """`store(name, new, old)` refuses unless `old` is what has that name. Renaming takes two such steps."""
    if before and after and before[0] == after[0]:
        return store(after[0], after[1], before[1])
    if after:
        store(after[0], after[1], None)
    try:
        if before:
            store(before[0], None, before[1])
    except KeepsightError as error:
        if after and not isinstance(error, Unreachable):
            store(after[0], None, after[1])
        raise
