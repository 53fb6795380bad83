"""A source and its areas as the page sees them, and the routes that change areas, rules, tracks and playback."""

from aiohttp import web
from pydantic import BaseModel

from keepsight.stream.records import Record
from keepsight.stream.wire.requests import Correct, Playback, SetRule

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


def areas_of(source: Record) -> list[Area]:
    """Return all that is drawn on a source, given its status."""
    return [
        *(Area(name=name, points=points) for name, points in source["zones"].items()),
        *(Area(points=points, ignored=True) for points in source["ignore"]),
        *(Area(name=name, points=points, line=True) for name, points in source["lines"].items()),
    ]


def describe_source(source: Record, stalled: bool) -> Record:
    """Return a source's status for the page, which lists zones and ignored areas together."""
    areas = [area.model_dump() for area in areas_of(source)]
    return {key: source[key] for key in ("name", "online", "state", "reason", "fps", "dropped", "playback")} | {
        "unknown": source["unknown"],
        "stalled": stalled,
        "zones": [area for area in areas if not area["line"]],
        "lines": [area for area in areas if area["line"]],
        "alerts": [name for name, rule in source["rules"].items() if rule["active"]],
        "undecided": [name for name, rule in source["rules"].items() if rule["unknown"]],
        "missed": [{"rule": name, "track": rule["missed"]} for name, rule in source["rules"].items() if rule["missed"]],
    }


class ChangeRoutes:
    """A change to an area or a rule gives it as it was, and as it should be."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application) -> None:
        app.router.add_post("/api/areas", self._replace_area)
        app.router.add_post("/api/rules", self._replace_rule)
        app.router.add_post("/api/correct", self._correct)
        app.router.add_post("/api/playback", self._playback)

    async def _replace_area(self, request: web.Request) -> web.Response:
        wanted = _AreaChange.model_validate_json(await request.read())
        after, before = (area.for_pipeline() if area else None for area in (wanted.after, wanted.before))
        await self._pipeline.command(lambda control: control.set_area(wanted.source, after, before))
        return web.json_response({})

    async def _replace_rule(self, request: web.Request) -> web.Response:
        wanted = SetRule.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: control.set_rule(**wanted.model_dump(exclude={"kind"})))
        return web.json_response({})

    async def _correct(self, request: web.Request) -> web.Response:
        wanted = Correct.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: control.correct(wanted.source, wanted.track, wanted.action))
        return web.json_response({})

    async def _playback(self, request: web.Request) -> web.Response:
        wanted = Playback.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: control.playback(**wanted.model_dump()))
        return web.json_response({})
