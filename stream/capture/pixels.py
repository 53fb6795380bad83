"""Recent frames, and the socket on which other processes fetch them."""

import math
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
import zmq

from keepsight.engine.looks.look import sample
from keepsight.engine.pictures.pixels import encode_jpeg

from ..records import Record
from ..wire.codec import Malformed, Payload, send, unpack
from ..wire.requests import GetPicture

_KEPT_SECONDS = 3.0
_BRIEFLY_KEPT_SECONDS = 0.5  # while there is no track, and nobody watches
_WATCHED_SECONDS = 3.0  # after a request, for which more are expected
_BYTES_IN_ALL = 512 << 20
_BYTES_PER_SOURCE = 256 << 20
JPEG_QUALITY = 80


class _Kept(NamedTuple):
    serial: int
    frame: int
    image: np.ndarray
    since: float


class History:
    """One source's last searched frames. The newest always stays, and so do a file's until results is done."""

    def __init__(self, sources: int, live: bool) -> None:
        self._room = min(_BYTES_IN_ALL // sources, _BYTES_PER_SOURCE)
        self._live = live
        self._kept: deque[_Kept] = deque()
        self._lock = threading.Lock()
        self._asked = -math.inf

    def note_request(self) -> None:
        self._asked = time.monotonic()

    def is_watched(self) -> bool:
        """Tell whether another process, such as the viewer, is fetching the frames."""
        return time.monotonic() - self._asked < _WATCHED_SECONDS

    def add(self, serial: int, frame: int, image: np.ndarray, done: int, has_tracks: bool = True) -> None:
        now = time.monotonic()
        seconds = _KEPT_SECONDS if has_tracks or self.is_watched() else _BRIEFLY_KEPT_SECONDS
        with self._lock:
            self._room -= image.nbytes
            while self._kept and (self._live or self._kept[0].serial <= done):
                age = now - self._kept[0].since
                if self._room >= 0 and age <= (seconds if self._kept[0].serial <= done else _KEPT_SECONDS):
                    break
                self._room += self._kept.popleft().image.nbytes
            self._kept.append(_Kept(serial, frame, image, now))

    def find(self, frame: int | None) -> tuple[int, np.ndarray] | None:
        """Return a frame's number and pixels; the newest one's for None."""
        with self._lock:
            found = ((kept.frame, kept.image) for kept in reversed(self._kept) if frame in (None, kept.frame))
            return next(found, None)


def shrunk(image: np.ndarray, longest: int | None) -> np.ndarray:
    """Return the image with no side above `longest`. Halving is several times as fast as averaging by any factor."""
    height, width = image.shape[:2]
    if longest is None or max(height, width) <= longest:
        return image
    size = max(width * longest // max(height, width), 1), max(height * longest // max(height, width), 1)
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def serve_pixels(socket: zmq.Socket, histories: Mapping[str, History]) -> None:
    """Answer requests for ever, in a thread of its own, so that no viewer delays a frame."""
    while True:
        *route, body = socket.recv_multipart()
        try:
            reply, payload = _picture(unpack([body], GetPicture)[0], histories)
        except Malformed as error:
            reply, payload = {"error": f"malformed request: {error}"}, b""
        send(socket, reply, payload, route)


def _picture(request: GetPicture, histories: Mapping[str, History]) -> tuple[Record, Payload]:
    if request.source not in histories:
        return {"error": f"there is no source {request.source!r}"}, b""
    if request.frame is not None and not request.window:  # one who asks for the newest is not following the records
        histories[request.source].note_request()
    if not (found := histories[request.source].find(request.frame)):
        return {}, b""
    frame, whole = found
    image = sample(whole, *request.window) if request.window else shrunk(whole, request.longest)
    reply = {"frame": frame, "width": whole.shape[1], "height": whole.shape[0], "shape": image.shape}
    return reply, encode_jpeg(image, JPEG_QUALITY) if request.encoding == "jpeg" else image.data
