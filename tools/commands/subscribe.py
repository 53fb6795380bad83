"""`keepsight subscribe`."""

import json
import signal
from contextlib import closing, suppress
from typing import Annotated

import typer

from ..launch import options as shared

_POLL_SECONDS = 1.0


def subscribe(
    endpoint: Annotated[str, typer.Argument(metavar="ENDPOINT", help="What the pipeline publishes on.")] = (
        "tcp://127.0.0.1:5570"
    ),
    frames: Annotated[bool, typer.Option("--frames", help="Print frame records instead of events.")] = False,
    source: shared.SourceFilter = None,
    label: shared.LabelFilter = None,
    since: Annotated[
        int | None, typer.Option(min=0, max=1 << 62, metavar="SEQ", help="Begin with every event after this one.")
    ] = None,
    until_stopped: Annotated[
        bool, typer.Option("--until-stopped", help="End when the pipeline does, instead of waiting for the next.")
    ] = False,
    key: shared.Key = None,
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
