"""Asking a running pipeline questions and, from inside it, giving it commands."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import zmq
from pydantic import ValidationError

from keepsight.engine import KeepsightError

from ..records import Message, Record, first_mistake
from ..wire import requests
from ..wire.codec import Malformed, Payload, pack, unpack_record
from ..wire.keys import Key
from ..wire.sockets import LARGEST_PAYLOAD, MILLISECONDS, connect, open_socket

if TYPE_CHECKING:
    import numpy as np

    from keepsight.engine import Model

_TIMEOUT_SECONDS = 3.0
_HISTORY_TIMEOUT_SECONDS = 30.0  # the answer may have to come from every stored visit
_USUAL_PAGE = 200


class Unreachable(KeepsightError):
    """The pipeline did not answer in time."""


class Picture(NamedTuple):
    """A frame's pixels as BGR, perhaps scaled down, with its size in the source."""

    frame: int
    image: "np.ndarray"
    width: int
    height: int


class Control:
    """Blocking requests, safe from any thread. A refusal is a `KeepsightError`."""

    def __init__(self, endpoint: str, key: Key | None = None, pixels: str | None = None) -> None:
        self.endpoint = endpoint
        self._key = key
        self._pixels = pixels or endpoint
        self._idle: dict[str, list[zmq.Socket]] = {endpoint: [], self._pixels: []}

    def close(self) -> None:
        for sockets in self._idle.values():
            while sockets:
                sockets.pop().close()

    def status(self) -> Record:
        return self._ask(requests.GetState, kind="status")[0]

    def tracks(self) -> list[Record]:
        return self._ask(requests.GetState, kind="tracks")[0]["tracks"]

    def present(self) -> tuple[list[Record], int]:
        """Return the events that describe the open tracks, and the `seq` at which that holds."""
        reply, _ = self._ask(requests.GetState, kind="present")
        return reply["events"], reply["seq"]

    def events(self, limit: int = _USUAL_PAGE, **filters: object) -> list[Record]:
        """Return stored events, each with the Unix time `stored`. The filters are the fields of `EventFilter`."""
        return self._ask(requests.GetEvents, limit=limit, **filters)[0]["events"]

    def visits(self, limit: int = _USUAL_PAGE, **filters: object) -> list[Record]:
        """Return visits, open ones too, the one seen last coming first. The filters are the fields of `GetVisits`."""
        return self._ask(requests.GetVisits, limit=limit, **filters)[0]["visits"]

    def report(self, **question: object) -> list[Record]:
        """Return sums over the visits. The arguments are the fields of `GetReport`."""
        return self._ask(requests.GetReport, **question)[0]["rows"]

    def names(self) -> dict[str, list[str]]:
        """Return each `source`, `label`, `zone` and `identity` that occurs in the history."""
        return self._ask(requests.GetNames)[0]["names"]

    def rules(self) -> list[Record]:
        """Return every rule, with the sources on which it is watched and true, or why it applies to none."""
        return self._ask(requests.GetState, kind="rules")[0]["rules"]

    def detail(self, source: str) -> Record | None:
        """Return the detail record of a source's last searched frame, if there is one."""
        return self._ask(requests.GetDetail, source=source)[0]["detail"]

    def media(self, path: str) -> bytes | None:
        """Return a snapshot or clip by the path in its events, or None if it is not there."""
        return bytes(self._ask(requests.GetMedia, path=path)[1]) or None

    def picture(
        self, source: str, frame: int | None = None, longest: int | None = None, **more: object
    ) -> Picture | None:
        """Return a recently searched frame, by default the newest, or None if it is no longer kept."""
        import numpy as np  # a plain subscriber starts sooner without it

        reply, payload = self._ask(
            requests.GetPicture, source=source, frame=frame, longest=longest, encoding="bgr", **more
        )
        if not payload:
            return None
        image = np.frombuffer(payload, np.uint8).reshape(reply["shape"])
        return Picture(reply["frame"], image, reply["width"], reply["height"])

    def jpeg(self, source: str, frame: int | None = None, longest: int | None = None) -> tuple[int, bytes] | None:
        """Like `picture`, but return the frame's number and a JPEG."""
        reply, payload = self._ask(requests.GetPicture, source=source, frame=frame, longest=longest)
        return (reply["frame"], bytes(payload)) if payload else None

    def set_model(self, model: "Model") -> None:
        """Give the workers another model. The tracks of its objects go on."""
        compiled = model._compiled
        self._ask(requests.SetModel, compiled.to_bytes(), digest=compiled.digest, objects=model._objects)

    def set_area(self, source: str, after: Record | None, before: Record | None = None) -> None:
        """Save, change or remove a zone, ignored area or line: a map of its `kind`, `name` and `points`."""
        self._ask(requests.SetArea, source=source, after=after, before=before)

    def set_rule(self, after: Record | None, before: Record | None = None) -> None:
        """Save, change or remove a rule: a map of its `name` and the `rule`."""
        self._ask(requests.SetRule, after=after, before=before)

    def playback(self, source: str, **wanted: object) -> None:
        """Pause, step or wind a file. The arguments are the fields of `Playback`."""
        self._ask(requests.Playback, source=source, **wanted)

    def correct(self, source: str, track: int, action: str) -> None:
        self._ask(requests.Correct, source=source, track=track, action=action)

    def set_identity(self, source: str, track: int, identity: str) -> None:
        self._ask(requests.SetIdentity, source=source, track=track, identity=identity)

    def set_destinations(self, destinations: list[Record]) -> None:
        self._ask(requests.SetDestinations, destinations=destinations)

    def count(self, name: str, amount: int = 1) -> None:
        """Add to one of the status's counters."""
        self._ask(requests.Count, name=name, amount=amount)

    def _ask(self, request: type[Message], payload: bytes = b"", /, **fields: Any) -> tuple[Record, Payload]:
        try:
            message = request(**fields)
        except ValidationError as error:
            raise KeepsightError(first_mistake(error)) from None
        endpoint = self._pixels if request is requests.GetPicture else self.endpoint
        seconds = _HISTORY_TIMEOUT_SECONDS if request in (requests.GetVisits, requests.GetReport) else _TIMEOUT_SECONDS
        head, *rest = self._exchange(endpoint, [pack(message), *([payload] if payload else [])], seconds)
        try:
            reply = unpack_record(head)
        except Malformed:
            raise Unreachable(f"{endpoint} is not a pipeline's request socket; check the address") from None
        if "error" in reply:
            raise KeepsightError(reply["error"])
        return reply, rest[0] if rest else b""

    def _exchange(self, endpoint: str, parts: list[bytes], seconds: float) -> list[memoryview]:
        socket = self._take_socket(endpoint)
        socket.send_multipart(parts, copy=False)
        if not socket.poll(int(seconds * MILLISECONDS)):
            socket.close()  # a late reply must not be taken for the next one
            raise Unreachable(f"the pipeline at {endpoint} does not answer; check that it is running")
        reply = [part.buffer for part in socket.recv_multipart(copy=False)]
        self._idle[endpoint].append(socket)
        return reply

    def _take_socket(self, endpoint: str) -> zmq.Socket:
        with suppress(IndexError):
            return self._idle[endpoint].pop()
        return connect(open_socket(zmq.REQ, LARGEST_PAYLOAD), endpoint, self._key)
