"""Sends alerts, with their pictures, to phone and chat services through Apprise."""

import logging
import os
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError
from keepsight.stream.logs import log
from keepsight.stream.records import Record
from keepsight.stream.service import Context

from .bridge import Bridge
from .settings import NotifySettings

_MOST_QUEUED = 100
_PAUSES_SECONDS = (1.0, 10.0, 60.0)  # before each further try
_FAREWELL_SECONDS = 2.5


class Recipient:
    """One service. Its `name` holds nothing of its URL."""

    def __init__(self, number: int, url: str) -> None:
        try:
            import apprise
        except ImportError:
            raise KeepsightError("[notify] needs the `notify` extra; install it with: pip install apprise") from None
        logging.getLogger("apprise").disabled = True  # its messages may quote a URL
        # Requests would send a login from .netrc in place of the service's own, and show a proxy what is not encrypted.
        os.environ.update(NETRC=os.devnull, http_proxy="")
        self._apprise: Any = apprise.Apprise()
        if not self._apprise.add(url.strip()):
            raise KeepsightError(f"notify.urls: Apprise cannot use URL {number}; check it against its list of services")
        self.name = f"URL {number} ({self._apprise[0].service_name})"

    def send(self, title: str, message: str, jpeg: bytes | None, kind: str = "info") -> bool:
        """Return whether the service took the message. One that takes no pictures gets the text alone."""
        with tempfile.TemporaryDirectory(prefix="keepsight-") as folder:
            picture = Path(folder, "picture.jpg")
            picture.write_bytes(jpeg or b"")
            attach = str(picture) if jpeg else None
            return bool(self._apprise.notify(message, title, kind, body_format="text", attach=attach))


def recipients(settings: NotifySettings) -> list[Recipient]:
    """Refuse a missing library or a wrong URL."""
    return [Recipient(number, url.get_secret_value()) for number, url in enumerate(settings.urls, start=1)]


def run_notify(settings: NotifySettings, context: Context) -> None:
    """Be the notification bridge of a pipeline. Each service has a thread, so that a dead one delays no other."""
    bridge = Bridge("notify", context)
    threads = {recipient: ThreadPoolExecutor(1) for recipient in recipients(settings)}
    queues: dict[Recipient, list[Future[None]]] = {recipient: [] for recipient in threads}

    def deliver(recipient: Recipient, event: Record) -> None:
        jpeg = bridge.picture(event["snapshot"]) if "snapshot" in event else None
        alert = event["type"] == "alert"
        title = event["rule"] if alert else f"{event['rule']}: cleared"
        for pause in (*_PAUSES_SECONDS, None):
            if recipient.send(title, event["message"], jpeg, "warning" if alert else "success"):
                return bridge.mark_done(event["seq"])
            if pause is None or context.stopping.wait(pause):
                break
        bridge.fail(f"notify: {recipient.name} did not take event {event['seq']}; try `keepsight notify`")

    for delivery in bridge.deliveries("event"):
        if not delivery or delivery[1]["type"] not in settings.types:
            continue
        for recipient, queue in queues.items():
            queue[:] = [sending for sending in queue if not sending.done()]
            if len(queue) < _MOST_QUEUED:
                queue.append(threads[recipient].submit(deliver, recipient, delivery[1]))
            else:
                bridge.fail(f"notify: {recipient.name} is too far behind; dropped event {delivery[1]['seq']}")
    if unsent := wait([sending for queue in queues.values() for sending in queue], _FAREWELL_SECONDS).not_done:
        log.warning("Stopping with %d messages not sent", len(unsent))
    for thread in threads.values():
        thread.shutdown(wait=False, cancel_futures=True)
