"""Plain log lines on stderr, with no password in them."""

import logging
import math
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

from .spool import Spool

_REPEAT_SECONDS = 60.0
_MOST_WAITING_LINES = 1000
_PATIENCE_SECONDS = 0.5  # with a reader that takes nothing, at the end

log = logging.getLogger("keepsight")

_MASK = "***"
_CREDENTIALS = re.compile(r"(?<=://)\S*(?=@)")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"]+")
_SHORTEST_SECRET = 4  # masking a camera's index, say, would garble every number in the log


class _MaskingFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = tuple(secrets)

    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record), self._secrets)


class _SpoolingHandler(logging.Handler):
    """Never waits for a pipe that nobody reads, or a terminal that is paused. It drops lines instead."""

    def __init__(self, file: int, encoding: str) -> None:
        super().__init__()
        self._spool = Spool(lambda: file)
        self._encoding = encoding

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if self._spool.waiting < _MOST_WAITING_LINES:
                self._spool.put(f"{self.format(record)}\n".encode(self._encoding, "backslashreplace"))
        except Exception:
            self.handleError(record)

    def flush(self) -> None:
        self._spool.drain(_PATIENCE_SECONDS)


def _stderr_handler() -> logging.Handler:
    with suppress(OSError, AttributeError):  # it is closed, or no real file
        if not stat.S_ISREG(os.fstat(sys.stderr.fileno()).st_mode):
            return _SpoolingHandler(sys.stderr.fileno(), sys.stderr.encoding)
    return logging.StreamHandler()


def flush_log() -> None:
    """Let the waiting lines out, before the process ends or prints something else."""
    for handler in logging.getLogger().handlers:
        handler.flush()


def start_logging(settings: BaseModel | None = None) -> None:
    """Send this process's log to stderr, with the settings' secrets hidden in messages and tracebacks alike."""
    handler = _stderr_handler()
    handler.setFormatter(_MaskingFormatter(_secrets_in(settings)))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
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


def _secrets_in(value: object) -> Iterator[str]:
    """Yield every secret in a tree of settings."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in (value if isinstance(value, dict) else vars(value)).values():
            yield from _secrets_in(inner)
    elif isinstance(value, tuple):
        for inner in value:
            yield from _secrets_in(inner)


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide the given secrets, plain or percent-encoded, and the credentials and query of any URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _MASK).replace(quote(secret, safe=""), _MASK)
    return _QUERY.sub(rf"\1{_MASK}", _CREDENTIALS.sub(_MASK, text))
