"""Plain log lines on stderr."""

import logging
import math
import time
from collections.abc import Iterable

from .secrets import mask

_REPEAT_SECONDS = 60.0

log = logging.getLogger("keepsight")


class _MaskingFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = tuple(secrets)

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record), self._secrets)


def start_logging(secrets: Iterable[str] = ()) -> None:
    """Send this process's log to stderr, with the secrets hidden in messages and tracebacks alike."""
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(secrets))
    logging.basicConfig(handlers=[handler], force=True)
    log.setLevel(logging.INFO)


class Trouble:
    """A fault that may repeat many times a second. It is always counted, and logged at most once a minute."""

    def __init__(self) -> None:
        self.count = 0
        self._logged = -math.inf

    def report(self, message: str) -> None:
        self.count += 1
        if time.monotonic() - self._logged >= _REPEAT_SECONDS:
            self._logged = time.monotonic()
            log.warning("%s%s", message, f" ({self.count} times so far)" if self.count > 1 else "")
