"""Plain log lines on stderr, with no password in them."""

import logging
import math
import re
import time
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

_REPEAT_SECONDS = 60.0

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


def start_logging(settings: BaseModel | None = None) -> None:
    """Send this process's log to stderr, with the settings' secrets hidden in messages and tracebacks alike."""
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(_secrets_in(settings)))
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
