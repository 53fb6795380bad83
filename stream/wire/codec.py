"""Turning messages into bytes and back. docs/wire-format.md is the specification.

A message is a msgpack map with a `kind`, followed by at most one payload: pixels, a model or a file.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any
from urllib.parse import quote

import msgpack
import zmq
from pydantic import Field, TypeAdapter

from ..records import Message, Record

Payload = bytes | memoryview


class Malformed(Exception):
    """Bytes that are not the expected message."""


def pack(value: Message | Record) -> bytes:
    return msgpack.packb(value.model_dump() if isinstance(value, Message) else value)


def unpack_record(data: Payload) -> Record:
    try:
        record = msgpack.unpackb(data)
    except (ValueError, msgpack.UnpackException) as error:
        raise Malformed("not msgpack") from error
    if not isinstance(record, dict):
        raise Malformed("not a map")
    return record


def unpack(parts: Sequence[Payload], kinds: Any) -> tuple[Any, Payload]:
    """Return the message in `parts`, checked against a union of message classes, and its payload."""
    if not 1 <= len(parts) <= 2:
        raise Malformed(f"{len(parts)} parts")
    try:
        return _reader(kinds).validate_python(unpack_record(parts[0])), parts[1] if len(parts) > 1 else b""
    except ValueError as error:
        raise Malformed("unknown kind or bad field") from error


@cache
def _reader(kinds: Any) -> TypeAdapter:
    return TypeAdapter(Annotated[kinds, Field(discriminator="kind")])


def send(socket: zmq.Socket, message: Message | Record, payload: Payload = b"", route: Sequence[Payload] = ()) -> bool:
    """Send without waiting or copying the payload. Return False if the peer is gone or its queue is full."""
    try:
        socket.send_multipart([*route, pack(message), *([payload] if len(payload) else [])], zmq.NOBLOCK, copy=False)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return False
    return True


def receive(socket: zmq.Socket) -> list[memoryview] | None:
    """Return the parts of the next waiting message, without copying them, or None if there is none."""
    try:
        return [part.buffer for part in socket.recv_multipart(zmq.NOBLOCK, copy=False)]
    except zmq.Again:
        return None


def topic(kind: str, source: str | None = None) -> bytes:
    """Return the topic of one source's records of a kind, or the prefix that all sources' share."""
    return (f"{kind}/" if source is None else f"{kind}/{quote(source, safe='')}/").encode()
