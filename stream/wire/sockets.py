"""Opening sockets with the limits, liveness checks and encryption that every one of them needs."""

import socket as system_socket
import threading
from contextlib import suppress
from pathlib import Path

import zmq

from keepsight.engine import KeepsightError

from ..logs import Trouble
from .endpoints import host_of
from .keys import Key, KeyFolder

MILLISECONDS = 1000

LARGEST_MESSAGE = 4 << 20
"""Bytes in one part of a message without pixels or a model. A larger one drops its connection."""
LARGEST_PAYLOAD = 3 << 30
"""Bytes in one part of a message that may hold a frame, a clip or a model."""

_RECONNECT_MS = 50
_SLOWEST_RECONNECT_MS = 500
_PROBE_SECONDS = 2
_UNANSWERED_PROBES = 4


def open_socket(kind: int, largest: int = LARGEST_MESSAGE) -> zmq.Socket:
    """Return a socket that refuses oversized messages and never delays its process's exit."""
    socket: zmq.Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.maxmsgsize = largest
    socket.reconnect_ivl = _RECONNECT_MS
    socket.reconnect_ivl_max = _SLOWEST_RECONNECT_MS
    return socket


def readable_once_set(event: threading.Event) -> system_socket.socket:
    """Return a socket to poll in place of an event, so that an idle loop need not keep waking to look at that."""
    reader, writer = system_socket.socketpair()

    def close_when_set() -> None:
        with writer:
            event.wait()

    threading.Thread(target=close_when_set, daemon=True).start()
    return reader


def notice_dead_peers(socket: zmq.Socket, peers_keep_up: bool = False) -> None:
    """Drop later connections whose other end vanishes without a word, as when a host loses power.

    This uses TCP's keepalive, which the peer's operating system answers. ZeroMQ's own heartbeats must stay off: they
    take a socket whose queue is full for dead, and libzmq 4.3 then aborts the process when the queue is next read.

    Keepalive probes only an idle connection. With `peers_keep_up`, data that is not taken within the same time ends
    the connection too, so leave it off where a peer is allowed to stall.
    """
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = _PROBE_SECONDS
    socket.tcp_keepalive_cnt = _UNANSWERED_PROBES
    if peers_keep_up:
        socket.tcp_maxrt = (_UNANSWERED_PROBES + 1) * _PROBE_SECONDS * MILLISECONDS


def connect(socket: zmq.Socket, endpoint: str, key: Key | None = None) -> zmq.Socket:
    socket.ipv6 = (host_of(endpoint) or "").startswith("[")
    if key:
        socket.curve_publickey = key.public.encode()
        socket.curve_secretkey = key.secret.encode()
        socket.curve_serverkey = key.pipeline.encode()
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise KeepsightError(
            f"Cannot connect to {endpoint}: {zmq.strerror(error.errno or 0)}; check the address"
        ) from None
    return socket


def bind(socket: zmq.Socket, endpoint: str) -> str:
    """Listen on an endpoint, and return it with the port that was chosen."""
    host = host_of(endpoint)
    socket.ipv6 = (host or "").startswith("[")
    if host is None and _is_answered(endpoint.removeprefix("ipc://")):
        raise KeepsightError(f"Cannot listen on {endpoint}: it is in use; stop the other program or choose another")
    try:
        socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
    except zmq.ZMQError as error:
        remedy = "stop the other program or choose another port" if error.errno == zmq.EADDRINUSE else "check it"
        raise KeepsightError(f"Cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}; {remedy}") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def _is_answered(path: str) -> bool:
    """ZeroMQ takes an ipc path away from its listener without a word, so look first."""
    with suppress(OSError), system_socket.socket(system_socket.AF_UNIX) as probe:
        probe.connect(path)
        return True
    return False


class Authenticator:
    """Admits to guarded sockets only the peers whose keys are listed. A process has at most one."""

    def __init__(self, keys: Path | None) -> None:
        self.refusals = Trouble()
        self._folder = KeyFolder(keys) if keys else None
        self._thread = None
        if self._folder:
            from zmq.auth.thread import ThreadAuthenticator  # brings asyncio, which would slow every start

            self._thread = ThreadAuthenticator(zmq.Context.instance())
            self._thread.start()
            self._thread.configure_curve_callback(credentials_provider=self)

    def guard(self, socket: zmq.Socket) -> zmq.Socket:
        """Encrypt the endpoints that a socket binds from now on, if there are keys."""
        if self._folder:
            socket.curve_secretkey = self._folder.own_key().secret.encode()
            socket.curve_server = True
        return socket

    def callback(self, _domain: str, key: bytes) -> bool:
        """Answer pyzmq's question whether a peer may connect."""
        listed = self._folder is not None and self._folder.lists(key.decode())
        if not listed:
            self.refusals.report("Refused a peer whose key is not listed")
        return listed

    def close(self) -> None:
        if self._thread:
            self._thread.stop()
