"""The `[viewer]` table of the settings file."""

import os
import socket

from pydantic import SecretStr

from keepsight.engine import KeepsightError
from keepsight.stream.records import Section

from .access import Access


class ViewerSettings(Section):
    """Where the page and the monitoring routes are served."""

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
