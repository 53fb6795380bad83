"""Where the viewer listens, and who may use it."""

import hashlib
import hmac
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from keepsight.engine import KeepsightError

TOKEN_VARIABLE = "KEEPSIGHT_TOKEN"


@dataclass(frozen=True)
class Access:
    """The viewer's address and, if it has one, the token that every request must show."""

    host: str
    port: int
    token: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, address: str, token: str | None, insecure: bool) -> "Access":
        """Read `HOST:PORT`, and refuse an address beyond loopback that nothing guards."""
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) >= 2**16:
            raise KeepsightError(f"The viewer's address {address!r} is not HOST:PORT; write it like 127.0.0.1:8570")
        access = cls(host.strip("[]"), int(port), token or os.environ.get(TOKEN_VARIABLE) or None)
        if access.watch_only and not insecure:
            raise KeepsightError(
                f"The viewer's address {address} is beyond loopback; set a token in {TOKEN_VARIABLE}, "
                "or pass --insecure to let anyone there watch"
            )
        return access

    @property
    def watch_only(self) -> bool:
        """Whether strangers can reach the page, in which case nobody may change anything through it."""
        return self.token is None and not _is_loopback(self.host)

    @property
    def cookie(self) -> str:
        """What a browser keeps in place of the token."""
        return _digest(self.token or "")

    def accepts_token(self, token: str) -> bool:
        return hmac.compare_digest(_digest(token), self.cookie)

    def accepts_cookie(self, cookie: str) -> bool:
        return cookie.isascii() and hmac.compare_digest(cookie, self.cookie)

    def accepts_host(self, header: str) -> bool:
        """Refuse a foreign name that was made to resolve to this machine. It gains nothing where a token is needed."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        known = _is_loopback(name) or name == self.host.lower()
        return known or self.token is not None or (self.watch_only and _numeric(name) is not None)


def _digest(token: str) -> str:
    return hashlib.sha256(b"keepsight viewer " + token.encode(errors="surrogatepass")).hexdigest()


def _numeric(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _numeric(host)
    return address.is_loopback if address else host.lower() == "localhost"
