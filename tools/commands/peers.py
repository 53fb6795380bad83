"""`worker`, `view` and `subscribe`, which join a running pipeline, and the `keys` that let them in."""

import json
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from . import options
from .options import argument, option

_PUBLISHER = "tcp://127.0.0.1:5570"
_POLL_SECONDS = 1.0


def worker(
    connect: Annotated[str, option("ENDPOINT", "What the pipeline gave to --listen.")],
    key: options.Key = None,
    insecure: options.Insecure = False,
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
    stopping = _set_by_signals()
    from keepsight.stream.worker.worker import Worker

    Worker(connect, own_key).serve(stopping, lambda: log.info("Got the model from %s; working", connect))


def view(
    endpoint: options.Publisher = _PUBLISHER,
    viewer: options.Viewer = None,
    key: options.Key = None,
    insecure: options.Insecure = False,
) -> None:
    """Serve the viewer for a pipeline that runs elsewhere. It shows pictures and history, and changes nothing.

    Example: keepsight view tcp://garage.local:5570 --key peer.key
    """
    from keepsight.stream.wire.endpoints import require_protection

    from ..viewer.access import ViewerSettings
    from ..viewer.server import run_remote_viewer

    require_protection(endpoint, insecure or key is not None, "--key")
    settings = ViewerSettings() if viewer is None else ViewerSettings(address=viewer)
    run_remote_viewer(settings.access(insecure), endpoint, key, _set_by_signals())


def subscribe(
    endpoint: options.Publisher = _PUBLISHER,
    frames: Annotated[bool, typer.Option("--frames", help="Print frame records instead of events.")] = False,
    source: options.SourceFilter = None,
    label: options.LabelFilter = None,
    since: Annotated[int | None, option("SEQ", "Begin with every event after this one.", min=0, max=1 << 62)] = None,
    until_stopped: Annotated[
        bool, typer.Option("--until-stopped", help="End when the pipeline does, instead of waiting for the next.")
    ] = False,
    key: options.Key = None,
) -> None:
    """Print a running pipeline's events as JSON Lines, beginning with the objects that are there now.

    It reconnects by itself, and fetches the events that it has missed.

    Example: keepsight subscribe --label mug
    """
    from keepsight.stream.client.feed import Feed

    if frames and since is not None:
        raise typer.BadParameter("frame records are not kept, so --since goes only with events")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    feed = Feed(endpoint, ["frame" if frames else "event", "status"], since, key, source)
    with closing(feed), suppress(KeyboardInterrupt):
        stopped = False
        while (delivery := feed.poll(0 if stopped else _POLL_SECONDS)) or not stopped:
            kind, record = delivery or ("", {})
            if kind == "status":
                stopped = until_stopped and record["state"] == "stopped"
            elif kind == "frame":
                record["detections"] = [found for found in record["detections"] if label in (None, found["label"])]
                print(json.dumps(record), flush=True)
            elif kind == "event" and source in (None, record["source"]) and label in (None, record.get("label")):
                print(json.dumps(record), flush=True)


def keys(
    folder: Annotated[Path, argument("DIR", "The folder to give to `run --keys`.")],
    peers: Annotated[list[str] | None, argument("PEER...", "A name for each host.  [default: peer]")] = None,
) -> None:
    """Make the keys with which workers and subscribers on other hosts reach a pipeline.

    It prints each peer's file. Copy that to the peer's host, and give it to --key there. To shut a peer out, delete
    its file from DIR. Keys that exist already are kept.

    Example: keepsight keys ./keys attic garage
    """
    from keepsight.stream.wire.keys import KeyFolder

    for name in peers or ["peer"]:
        print(KeyFolder(folder).add_peer(name))


def _set_by_signals() -> threading.Event:
    stopping = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stopping.set())
    return stopping
