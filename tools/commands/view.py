"""`keepsight view`."""

import signal
import threading
from typing import Annotated

import typer

from ..launch import options as shared


def view(
    endpoint: Annotated[
        str | None,
        typer.Argument(metavar="[ENDPOINT]", help="Where the pipeline publishes.  [default: tcp://127.0.0.1:5570]"),
    ] = None,
    viewer: shared.Viewer = None,
    key: shared.Key = None,
    insecure: shared.Insecure = False,
) -> None:
    """Serve the viewer for a pipeline that runs elsewhere. It shows pictures and history, and changes nothing.

    Example: keepsight view tcp://garage.local:5570 --key peer.key
    """
    from keepsight.stream.records import DEFAULT_PUBLISH
    from keepsight.stream.wire.endpoints import require_protection

    from ..viewer.server import run_remote_viewer
    from ..viewer.settings import ViewerSettings

    endpoint = endpoint or DEFAULT_PUBLISH
    require_protection(endpoint, insecure or key is not None, "--key")
    settings = ViewerSettings() if viewer is None else ViewerSettings(address=viewer)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    run_remote_viewer(settings.access(insecure), endpoint, key, stopping)
