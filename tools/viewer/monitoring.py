"""The routes for programs: health, Prometheus metrics and the status."""

import asyncio
from collections import Counter
from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from keepsight.stream.client.control import Unreachable
from keepsight.stream.records import Record

from .pipeline import Pipeline

_SOURCE_METRICS = (
    (GaugeMetricFamily, "source_online", "online", "Whether the source delivers frames"),
    (GaugeMetricFamily, "source_fps", "fps", "Frames searched in a second"),
    (CounterMetricFamily, "frames", "frames", "Frames searched"),
    (CounterMetricFamily, "dropped_frames", "dropped", "Live frames dropped because no worker was free"),
    (CounterMetricFamily, "skipped_frames", "skipped", "Frames left out by max_fps"),
)
_DESTINATION_METRICS = (
    ("waiting_events", "waiting", "Events that wait for a destination, alerts included"),
    ("waiting_alerts", "waiting_alerts", "Alerts that wait for a destination"),
    ("delivery_failing", "failing", "Whether the last try failed"),
)


class MonitoringRoutes:
    """Each asks the pipeline afresh, so none can report a dead one as well."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def install(self, app: web.Application) -> None:
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/api/status", self._status)

    async def _health(self, _request: web.Request) -> web.Response:
        status = await self._pipeline.refresh()
        offline = [source["name"] for source in status["sources"] if source["state"] == "offline"]
        answer = {"healthy": status["healthy"], "state": status["state"], "offline": offline}
        return web.json_response(answer, status=200 if status["healthy"] else 503)

    async def _status(self, _request: web.Request) -> web.Response:
        return web.json_response(await self._pipeline.refresh())

    async def _metrics(self, _request: web.Request) -> web.Response:
        try:
            metrics = Metrics(await self._pipeline.refresh(), await asyncio.to_thread(self._pipeline.control.tracks))
        except Unreachable:
            metrics = Metrics(None, [])
        return web.Response(body=generate_latest(metrics), headers={"Content-Type": CONTENT_TYPE_LATEST})


class Metrics(Collector):
    """A status, or None for a pipeline that does not answer, in Prometheus's terms."""

    def __init__(self, status: Record | None, tracks: list[Record]) -> None:
        self._status = status
        self._tracks = tracks

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield GaugeMetricFamily("keepsight_up", "Whether the pipeline answers", status is not None)
        if status is None:
            return
        yield GaugeMetricFamily("keepsight_healthy", "Whether /healthz succeeds", status["healthy"])
        yield GaugeMetricFamily("keepsight_workers", "Workers connected", len(status["workers"]))
        yield CounterMetricFamily("keepsight_events", "The last event's number", status["seq"])
        for kind, name, key, meaning in _SOURCE_METRICS:
            values = {(source["name"],): source[key] for source in status["sources"]}
            yield _filled(kind(f"keepsight_{name}", meaning, labels=["source"]), values)

        present = Counter({(source["name"], label): 0 for source in status["sources"] for label in source["objects"]})
        present.update((track["source"], track["label"]) for track in self._tracks)
        yield _filled(GaugeMetricFamily("keepsight_tracks", "Objects in view", labels=["source", "label"]), present)

        busy = {(f"{worker['host']}:{worker['pid']}",): worker["busy_seconds"] for worker in status["workers"]}
        yield _filled(CounterMetricFamily("keepsight_busy_seconds", "Time spent searching", labels=["worker"]), busy)

        restarts: Counter[tuple[str, ...]] = Counter()
        for process in status["processes"]:
            restarts[process["role"],] += process["restarts"]
        yield _filled(CounterMetricFamily("keepsight_restarts", "Processes started again", labels=["role"]), restarts)

        faults = {(kind,): count for kind, count in status["counters"].items()}
        yield _filled(CounterMetricFamily("keepsight_faults", "Faults that were survived", labels=["kind"]), faults)
        yield from _delivery_metrics(status.get("destinations", []))


def _delivery_metrics(destinations: list[Record]) -> Iterator[Metric]:
    for name, key, meaning in _DESTINATION_METRICS:
        values = {(destination["name"],): destination[key] for destination in destinations}
        yield _filled(GaugeMetricFamily(f"keepsight_{name}", meaning, labels=["destination"]), values)
    errors = {(one["name"], one["error"]): one["error_time"] for one in destinations if one["error"]}
    name, meaning = "keepsight_delivery_error_timestamp_seconds", "When the last error was"
    yield _filled(GaugeMetricFamily(name, meaning, labels=["destination", "error"]), errors)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: dict) -> Metric:
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family
