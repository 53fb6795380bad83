"""Running a whole pipeline, from its settings to its last event."""

import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .cores import usable_cores
from .records import Record
from .service import Plan, Service
from .settings import PipelineSettings
from .store.bookmarks import enlist
from .store.database import hold_folder, last_seq, open_for_reading, open_unless_full
from .store.reading import read_events
from .supervisor.checks import check_settings
from .supervisor.model_reloader import provide_model
from .supervisor.supervisor import Supervisor
from .wire.endpoints import PrivateEndpoints
from .wire.requests import EventFilter
from .worker.cluster import with_ray

_MOST_DEFAULT_WORKERS = 4  # one decoder feeds about this many; more sources raise it


class Outcome(NamedTuple):
    status: Record
    """The last one; empty if the run was stopped before it began."""
    visits: list[Record]
    """The `end` events of a run whose sources are all files."""


def run_pipeline(
    settings: PipelineSettings, services: Sequence[Service] = (), observe: Callable[[Record], object] = lambda _: None
) -> Outcome:
    """Run until the files are finished, `seconds` have passed or a signal comes. Call it from the main thread."""
    check_settings(settings)
    with ExitStack() as stack:
        folder = stack.enter_context(_private_folder())
        plan = Plan(
            settings.model_copy(update={"workers": _worker_count(settings)}),
            folder,
            PrivateEndpoints.inside(folder),
            token=secrets.token_hex(),
            snapshots=bool(settings.data or services),
            worker_keys=settings.keys,
        )
        workers = [Service("worker", "keepsight.stream.worker.worker:run_worker")] * _worker_count(settings)
        if settings.ray:
            plan, cluster = with_ray(plan)
            workers = [cluster]
        stack.enter_context(hold_folder(plan.store_folder))
        store = open_unless_full(plan.store_folder, durable=settings.data is not None)
        with closing(store or open_for_reading(plan.store_folder)) as store:
            plan = replace(plan, first_seq=last_seq(store))
        destinations = {key: types for service in services for key, types in service.destinations.items()}
        enlist(plan.store_folder, destinations, plan.first_seq)
        stopping = threading.Event()
        stack.callback(stopping.set)
        status = Supervisor(plan, workers, services).run(partial(provide_model, plan, stopping), observe)
        if any(source.url for source in settings.sources.values()):
            return Outcome(status, [])
        return Outcome(status, list(read_events(plan.store_folder, EventFilter(type="end", after=plan.first_seq))))


def _worker_count(settings: PipelineSettings) -> int:
    if settings.workers is not None:
        return settings.workers
    return min(usable_cores(), max(_MOST_DEFAULT_WORKERS, len(settings.sources)))


@contextmanager
def _private_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True) as name, ExitStack() as stack:
        if sys.platform == "linux":
            import fcntl

            handle = os.open(name, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_SH)  # systemd clears old files out of /tmp, but spares a locked folder
        yield Path(name)
