"""Sends alerts, with their pictures, to phone and chat services through Apprise."""

import logging
import os
import re
import tempfile
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError
from keepsight.stream.records import Record

from .destination import Destination, Failure
from .settings import NotifySettings

# Apprise tells an answer's status only in its log. ntfy adds two digits of its own.
_STATUS = re.compile(r"\berror=([345]\d\d)(?:\d\d)?\b")
_AWAY = HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE


class Recipient(Destination):
    """One service. Its `name` holds nothing of its URL."""

    kind = "notify"
    wants_pictures = True

    def __init__(self, number: int, url: str) -> None:
        try:
            import apprise
        except ImportError:
            raise KeepsightError("[notify] needs the `notify` extra; install it with: pip install apprise") from None
        logging.getLogger("apprise").propagate = False  # its messages may quote a URL
        # Requests would send a login from .netrc in place of the service's own, and show a proxy what is not encrypted.
        os.environ.update(NETRC=os.devnull, http_proxy="")
        self._apprise: Any = apprise.Apprise()
        if not self._apprise.add(url.strip()):
            raise KeepsightError(f"notify.urls: Apprise cannot use URL {number}; check it against its list of services")
        self.name = f"URL {number} ({self._apprise[0].service_name})"

    def send(self, event: Record, jpeg: bytes) -> Failure | None:
        if event["type"] == "alert":
            return self.tell(event["rule"], event["message"], jpeg, "warning")
        return self.tell(f"{event['rule']}: cleared", event["message"], jpeg, "success")

    def may_mind_picture(self, failure: Failure) -> bool:
        return failure.status not in _AWAY

    def tell(self, title: str, message: str, jpeg: bytes, tone: str = "info") -> Failure | None:
        """Send a message. A kind of service that has no pictures gets the text alone."""
        options = {"body_format": "text", "log_level": logging.WARNING}
        with ExitStack() as stack:
            if jpeg:
                try:
                    picture = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keepsight-")), "picture.jpg")
                    picture.write_bytes(jpeg)
                except OSError as error:
                    return Failure(f"no temporary file could be written ({error.strerror})")
                options["attach"] = str(picture)
            result = self._apprise.notify(message, title, tone, **options)
        with result:
            if result:
                return None
            statuses = [int(status) for entry in result.logs() for status in _STATUS.findall(entry.message)]
        return Failure.answered(statuses[-1]) if statuses else Failure("it cannot be reached, or takes no message")


def recipients(settings: NotifySettings) -> list[Recipient]:
    """Refuse a missing library or a wrong URL."""
    return [Recipient(number, url.get_secret_value()) for number, url in enumerate(settings.urls, start=1)]
