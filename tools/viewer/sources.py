"""A source as the page sees it, and the route that plays a file."""

from aiohttp import web
from pydantic import BaseModel

from keepsight.stream.records import Record

from .areas import areas_of
from .pipeline import Pipeline


class _Playback(BaseModel):
    source: str
    paused: bool | None = None
    step: bool = False
    seek: float | None = None
    speed: float | None = None


def describe_source(source: Record, stalled: bool) -> Record:
    """Return a source's status for the page, which lists zones and ignored areas together."""
    areas = [area.model_dump() for area in areas_of(source)]
    return {key: source[key] for key in ("name", "online", "state", "reason", "fps", "dropped", "playback")} | {
        "stalled": stalled,
        "zones": [area for area in areas if not area["line"]],
        "lines": [area for area in areas if area["line"]],
        "alerts": [name for name, rule in source["rules"].items() if rule["active"]],
    }


class PlaybackRoute:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application) -> None:
        app.router.add_post("/api/playback", self._playback)

    async def _playback(self, request: web.Request) -> web.Response:
        wanted = _Playback.model_validate_json(await request.read())
        await self._pipeline.command(lambda control: control.playback(**wanted.model_dump()))
        return web.json_response({})
