"""Work on a Ray cluster. Ray places and restarts it; frames and answers still travel over ZeroMQ."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from keepsight.engine import KeepsightError

from ..client.control import Unreachable
from ..service import Context, Plan, Service
from ..wire.endpoints import free_ports, host_of, is_local
from ..wire.keys import Key, KeyFolder

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_START = "ray start --head --disable-usage-stats"
_FOR_EVER = -1
_MOST_FILE_RETRIES = 3  # a file that kills its process each time must not be tried for ever
_CONNECT_SECONDS = 5.0
_POLL_SECONDS = 0.2
_EVERY_INTERFACE = ("0.0.0.0", "*")


def with_ray(plan: Plan) -> tuple[Plan, Service]:
    """Return the plan with an endpoint and keys for Ray's workers, and the process that asks Ray for them."""
    settings = plan.settings
    assert settings.ray
    host = "127.0.0.1" if _check_cluster(settings.ray) else _EVERY_INTERFACE[0]
    listen = settings.listen or f"tcp://{host}:{free_ports(1)[0]}"
    keys = settings.keys or (None if settings.insecure or is_local(listen) else plan.folder / "keys")
    key_file = KeyFolder(keys).add_peer("ray") if keys else None
    plan = replace(plan, settings=settings.model_copy(update={"listen": listen}), worker_keys=keys)
    return plan, Service("ray", f"{__name__}:_keep_workers", (key_file,))


def spread(address: str, work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Generator[_Result, None, None]:
    """Do the work on each item somewhere in the cluster, again if its node is lost. Yield results as they come."""
    _check_cluster(address)
    with _joined(address) as ray:
        task = ray.remote(_apply).options(num_cpus=1, max_retries=_MOST_FILE_RETRIES, scheduling_strategy="SPREAD")
        shared = ray.put(work)  # it holds the model, which each node then fetches once
        pending = [task.remote(shared, item) for item in items]
        while pending:
            (done,), pending = ray.wait(pending)
            yield ray.get(done)


def _apply(work: Callable[[_Item], _Result], item: _Item) -> _Result:
    return work(item)


class _Actor:
    def serve(self, endpoint: str, key: Key | None) -> None:
        from .worker import Worker

        Worker(endpoint, key).serve(threading.Event())


def _keep_workers(key_file: Path | None, context: Context) -> None:
    settings = context.settings
    assert settings.ray and settings.listen
    with _joined(settings.ray) as ray:
        endpoint = settings.listen
        if host_of(endpoint) in _EVERY_INTERFACE:
            endpoint = f"tcp://{ray.util.get_node_ip_address()}:{endpoint.rpartition(':')[2]}"
        kind = ray.remote(_Actor).options(
            num_cpus=1, max_restarts=_FOR_EVER, max_task_retries=_FOR_EVER, scheduling_strategy="SPREAD"
        )
        actors = [kind.remote() for _ in range(settings.workers or 0)]
        calls = [actor.serve.remote(endpoint, Key.load(key_file) if key_file else None) for actor in actors]
        while not context.stopping.wait(_POLL_SECONDS):
            context.alive()
            ray.get(ray.wait(calls, timeout=0)[0])  # a call ends only by failing
            with suppress(Unreachable):
                if context.control.status()["workers"]:
                    context.ready()


def _check_cluster(address: str) -> bool:
    """Refuse an address on which Ray would retry for minutes. Return whether it is on this machine's loopback."""
    if find_spec("ray") is None:
        raise KeepsightError("--ray needs the `ray` extra; install it with: pip install ray")
    if address == "auto":
        return False
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal():
        raise KeepsightError(f"{address!r} is not a Ray address; write HOST:PORT as Ray's head prints it, or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise KeepsightError(f"no Ray cluster answers at {address} ({error}); start one with `{_START}`") from None
    return is_local(f"tcp://{host}:{port}")


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    loopback = {"_node_ip_address": "127.0.0.1"} if address.startswith("127.") else {}
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **loopback)
        yield ray
    except (ConnectionError, ray.exceptions.RayError) as error:
        cause = str(getattr(error, "cause", None) or error).strip().partition("\n")[0]
        raise KeepsightError(f"Ray at {address} failed: {cause}") from None
    finally:
        ray.shutdown()
