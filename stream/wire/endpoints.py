"""ZeroMQ addresses: reading them, and telling which stay on this machine."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from pathlib import Path

import zmq

from keepsight.engine import KeepsightError

_TCP = re.compile(r"tcp://(?P<host>\[[^\]]+\]|[^:/;\s]+):(?P<port>\d{1,5}|\*)")
_HIGHEST_PORT = 65535


@dataclass(frozen=True)
class PrivateEndpoints:
    """Where the processes of one pipeline meet."""

    jobs: str
    link: str
    pixels: str
    publish: str
    requests: str

    @classmethod
    def inside(cls, folder: Path) -> "PrivateEndpoints":
        """Name sockets in a folder that only this user can enter, or on loopback where there is no ipc."""
        names = cls.__dataclass_fields__
        if zmq.has("ipc") and len(bytes(folder / max(names, key=len))) < zmq.IPC_PATH_MAX_LEN:
            return cls(*(f"ipc://{folder / name}" for name in names))
        return cls(*(f"tcp://127.0.0.1:{port}" for port in free_ports(len(names))))


def free_ports(count: int) -> list[int]:
    """Return distinct TCP ports that nothing listens on now."""
    holders = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [holder.getsockname()[1] for holder in holders]
    for holder in holders:
        holder.close()
    return ports


def host_of(endpoint: str) -> str | None:
    """Return a TCP endpoint's host, or None for an ipc endpoint. Anything else is refused."""
    if endpoint.startswith("ipc://"):
        return None
    match = _TCP.fullmatch(endpoint)
    if not match or (match["port"] != "*" and int(match["port"]) > _HIGHEST_PORT):
        raise KeepsightError(f"{endpoint!r} is not an endpoint; write tcp://HOST:PORT or ipc://PATH")
    return match["host"]


def is_local(endpoint: str) -> bool:
    """Tell whether only this machine can reach an endpoint."""
    host = host_of(endpoint)
    return host is None or is_loopback(host.strip("[]"))


def is_loopback(host: str) -> bool:
    address = numeric(host)
    return address.is_loopback if address else host.lower() == "localhost"


def numeric(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def require_protection(endpoint: str, protected: bool, key_option: str) -> None:
    """Refuse an endpoint beyond loopback unless the user gave keys or waived them."""
    if not is_local(endpoint) and not protected:
        raise KeepsightError(
            f"{endpoint} is beyond loopback; give {key_option} (see `keepsight keys --help`), "
            "or --insecure on a network that you trust"
        )


def beside(endpoint: str) -> str:
    """Return the default address of the request socket that goes with a publisher."""
    host = host_of(endpoint)
    return f"{endpoint}.requests" if host is None else f"tcp://{host}:*"


def reached_through(endpoint: str, known: str) -> str:
    """Return `endpoint` on the host by which `known` was reached, since a server cannot know its outside name."""
    host = host_of(known)
    if host_of(endpoint) is None:
        return endpoint
    return f"tcp://{host or '127.0.0.1'}:{endpoint.rpartition(':')[2]}"
