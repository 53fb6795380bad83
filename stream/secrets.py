"""Keeping passwords out of whatever is logged, stored or published."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

_MASK = "***"
_CREDENTIALS = re.compile(r"(?<=://)\S*(?=@)")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"]+")
_SHORTEST_SECRET = 4  # masking a camera's index, say, would garble every number in the log


def secrets_in(value: object) -> Iterator[str]:
    """Yield every secret in a tree of settings."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in (value if isinstance(value, dict) else vars(value)).values():
            yield from secrets_in(inner)
    elif isinstance(value, tuple):
        for inner in value:
            yield from secrets_in(inner)


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """Hide the given secrets, plain or percent-encoded, and the credentials and query of any URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _MASK).replace(quote(secret, safe=""), _MASK)
    return _QUERY.sub(rf"\1{_MASK}", _CREDENTIALS.sub(_MASK, text))
