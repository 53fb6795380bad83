"""Where the viewer listens, and who may use it."""

import hashlib
import hmac
import os
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pydantic import SecretStr

from keepsight.engine import KeepsightError
from keepsight.stream.records import Section
from keepsight.stream.wire.endpoints import is_loopback, numeric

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
        return self.token is None and not is_loopback(self.host)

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
        known = is_loopback(name) or name == self.host.lower()
        return known or self.token is not None or (self.watch_only and numeric(name) is not None)


def _digest(token: str) -> str:
    return hashlib.sha256(b"keepsight viewer " + token.encode(errors="surrogatepass")).hexdigest()


class ViewerSettings(Section):
    """The `[viewer]` table: where the page and the monitoring routes are served."""

    address: str = "127.0.0.1:8570"
    token: SecretStr | None = None
    """Needed beyond loopback. When unset, it is taken from the environment."""

    def access(self, insecure: bool) -> Access:
        return Access.parse(self.address, self.token.get_secret_value() if self.token else None, insecure)


def listen(access: Access) -> socket.socket:
    """Return a socket that listens on the viewer's address."""
    try:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        return socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise KeepsightError(
            f"The viewer cannot listen on {access.host}:{access.port}: {reason}; choose another address with --viewer"
        ) from None


def check_viewer(settings: ViewerSettings, insecure: bool) -> None:
    """Refuse an address that is malformed, unguarded or busy, before anything is started."""
    listen(settings.access(insecure)).close()
