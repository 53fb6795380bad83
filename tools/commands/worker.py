"""`keepsight worker`."""

import signal
import threading
from typing import Annotated

import typer

from ..launch import options as shared


def worker(
    connect: Annotated[str, typer.Option(metavar="ENDPOINT", help="What the pipeline gave to --listen.")],
    key: shared.Key = None,
    insecure: shared.Insecure = False,
) -> None:
    """Add a worker to a running pipeline, from this machine or another. Start one for each core.

    It gets the model from the pipeline, may leave at any time, and waits while the pipeline is away.

    Example: keepsight worker --connect tcp://10.0.0.5:5571 --key attic.key
    """
    from keepsight.stream.logs import log, start_logging
    from keepsight.stream.wire.endpoints import require_protection
    from keepsight.stream.wire.keys import Key

    require_protection(connect, insecure or key is not None, "--key")
    own_key = Key.load(key) if key else None
    start_logging()
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    from keepsight.stream.worker.worker import Worker

    Worker(connect, own_key).serve(stopping, lambda: log.info("Got the model from %s; working", connect))
