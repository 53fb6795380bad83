"""Puts the routes together and serves them, inside a pipeline or for one that runs elsewhere."""

import asyncio
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from keepsight.engine.boxes import Box
from keepsight.stream.client.feed import Feed
from keepsight.stream.logs import log
from keepsight.stream.records import Record
from keepsight.stream.service import Context

from .access import Access, ViewerSettings, listen
from .areas import ChangeRoutes, describe_source
from .guard import Guard
from .history import HistoryRoutes
from .live import LiveRoute
from .monitoring import MonitoringRoutes
from .pipeline import Pipeline
from .teaching.model_routes import ModelRoutes
from .teaching.picture_routes import PictureRoutes

_STATIC = Path(__file__).resolve().parent / "static"  # an editable install links each file, and links are not served
_SYNTHETIC = "This scene is synthetic: Keepsight draws it. The teaching and the detection are real."
_SHUTDOWN_SECONDS = 0.5
_STOP_CHECK_SECONDS = 2.0  # for which a failure may have to wait for the thread that looks
_WAITING_THREADS = 32  # they wait on sockets, so the default, which follows the cores, is too few


def run_viewer(settings: ViewerSettings, context: Context) -> None:
    """Be a pipeline's own viewer, which can teach."""
    access = settings.access(context.settings.insecure)
    control, model = context.control, context.settings.model
    pipeline = Pipeline(context.feed, control)
    teaching = None if access.watch_only else ModelRoutes(model, control.set_model)
    synthetic = any(source.painter for source in context.settings.sources.values())
    app = build_app(access, pipeline, teaching, _SYNTHETIC if synthetic else "")
    listener = listen(access)
    context.ready()
    asyncio.run(_serve(app, pipeline, listener, context.stopping, context.alive))


def run_remote_viewer(access: Access, endpoint: str, key: Path | None, stopping: threading.Event) -> None:
    """Show the pipeline that publishes at an endpoint."""
    pipeline = Pipeline(lambda kind: Feed(endpoint, [kind], key=key))
    asyncio.run(_serve(build_app(access, pipeline), pipeline, listen(access), stopping))


def build_app(
    access: Access, pipeline: Pipeline, teaching: ModelRoutes | None = None, notice: str = ""
) -> web.Application:
    """Without `teaching`, the routes that change anything do not exist."""
    page = (_STATIC / "index.html").read_text(encoding="utf-8")
    followed: dict[str, Box | None] = {}

    async def front_page(_request: web.Request) -> web.Response:
        return web.Response(text=page, content_type="text/html")

    async def pass_on(request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(getattr(pipeline.control, request.match_info["question"])))

    def describe() -> Record:
        model = pipeline.status.get("model", {"labels": [], "objects": {}})
        sources = pipeline.status.get("sources", [])
        return {
            "connected": pipeline.connected,
            "state": pipeline.status.get("state"),
            "healthy": pipeline.status.get("healthy"),
            "commands": pipeline.commands,
            "notice": notice,
            "stored": pipeline.status.get("stored"),
            "unwritable": pipeline.status.get("unwritable", {}),
            "destinations": pipeline.status.get("destinations", []),
            "labels": model["labels"],
            "sources": [describe_source(source, pipeline.is_stalled(source["name"])) for source in sources],
            "teaching": teaching and teaching.describe(model["objects"]),
        }

    app = web.Application()
    app.router.add_get("/", front_page)
    app.router.add_static("/static", _STATIC)
    app.router.add_get("/api/{question:tracks|rules|names}", pass_on)
    Guard(access, page).install(app)
    MonitoringRoutes(pipeline).install(app)
    HistoryRoutes(pipeline).install(app)
    LiveRoute(pipeline, describe, followed).install(app)
    if teaching:
        ChangeRoutes(pipeline).install(app)
        teaching.install(app)
        PictureRoutes(pipeline, teaching.editor, teaching.pictures, followed).install(app)
    return app


async def _serve(
    app: web.Application,
    pipeline: Pipeline,
    listener: socket.socket,
    stopping: threading.Event,
    alive: Callable[[], object] = lambda: None,
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_WAITING_THREADS))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    site = web.SockSite(runner, listener)
    await site.start()
    log.info("The viewer is at %s", site.name)
    waiter = ThreadPoolExecutor(1)  # of its own, since slow requests may take all the others
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(pipeline.run())
        while not stopping.is_set():
            alive()
            await asyncio.get_running_loop().run_in_executor(waiter, stopping.wait, _STOP_CHECK_SECONDS)
        await runner.cleanup()
        following.cancel()
