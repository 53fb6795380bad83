"""The sockets that records go out on: one for the outside, and one for the pipeline's own services."""

from functools import partial

import zmq

from ..records import Record
from ..service import Plan
from ..wire.codec import pack, receive, topic
from ..wire.sockets import Authenticator, bind, notice_dead_peers, open_socket

_QUEUE = 2000  # messages that may wait for one subscriber, beyond which it loses them
_LARGEST_SUBSCRIPTION = 4096
_LINGER_MS = 1000
_SUBSCRIBE = b"\x01"
_RECORD_TOPICS = (topic("event"), topic("frame"))


class Publisher:
    """Never waits. XPUB, unlike PUB, shows who subscribes to what."""

    def __init__(self, plan: Plan, authenticator: Authenticator) -> None:
        self.sockets = [open_socket(zmq.XPUB, _LARGEST_SUBSCRIPTION) for _ in range(2)]
        self.has_outside_subscriber = False
        self._wanting_details: set[tuple[zmq.Socket, bytes]] = set()
        for socket in self.sockets:
            socket.sndhwm = _QUEUE
            socket.xpub_verbose = True
        self._outside, inside = self.sockets
        notice_dead_peers(self._outside)
        self.endpoint = bind(authenticator.guard(self._outside), plan.settings.publish)
        bind(inside, plan.endpoints.publish)

    @property
    def wants_details(self) -> bool:
        """Details are built only for one who asks for them by name."""
        return bool(self._wanting_details)

    def listen(self, socket: zmq.Socket) -> bool:
        """Take in subscriptions, and return whether a newcomer waits for a heartbeat."""
        newcomer = False
        for parts in iter(partial(receive, socket), None):
            subscribing, prefix = parts[0][:1] == _SUBSCRIBE, bytes(parts[0][1:])
            if prefix.startswith(topic("detail")):
                (self._wanting_details.add if subscribing else self._wanting_details.discard)((socket, prefix))
            if subscribing:
                newcomer |= topic("status").startswith(prefix)
                takes_records = any(prefix.startswith(one) or one.startswith(prefix) for one in _RECORD_TOPICS)
                self.has_outside_subscriber |= takes_records and socket is self._outside
        return newcomer

    def publish(self, kind: str, record: Record) -> None:
        parts = [topic(kind, record.get("source")), pack(record)]
        for socket in self.sockets:
            if kind != "detail" or any(socket is asker for asker, _ in self._wanting_details):
                socket.send_multipart(parts)

    def close(self) -> None:
        for socket in self.sockets:
            socket.close(linger=_LINGER_MS)
