"""Cameras that send pictures over HTTP: one for each request, or Motion JPEG in whatever wrapping."""

import itertools
import logging
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import unquote, unquote_to_bytes

import av
import numpy as np
import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth, HTTPDigestAuth
from urllib3.util import parse_url

from keepsight.engine import KeepsightError
from keepsight.engine.limits import MOST_PIXELS
from keepsight.engine.pictures import jpeg as jpeg
from keepsight.engine.pictures.photos import decode_photo

from ..media.upright import Upright
from . import tls
from .login import REFUSED, CameraError, digest_algorithms, ffmpeg_refusal, split_login

LARGEST_PICTURE = 64 << 20
"""Bytes."""

_POLLS_PER_SECOND = 5.0  # unless `max_fps` is set
_CHUNK_BYTES = 1 << 18
_SNIFFED_BYTES = 16
_DIGESTS = {"MD5", "MD5-SESS", "SHA", "SHA-256", "SHA-512"}  # those that Requests knows
_NEXT_CHALLENGE = re.compile(r",\s*(?=(?:Digest|Basic|Bearer) )", re.IGNORECASE)  # repeated headers come joined
_OTHER_PHOTOS = (b"\x89PNG", b"BM")
_NETWORK_ERRORS = (OSError, ValueError, urllib3.exceptions.HTTPError)

logging.getLogger("urllib3").setLevel(logging.ERROR)  # it logs odd answers with the URL, query included


class WebCamera:
    """`sends_video` tells, once `pictures` has ended, that the address gives something else, which is FFmpeg's job."""

    def __init__(self, url: str, timeout: float, max_fps: float | None, stopping: threading.Event) -> None:
        self.sends_video = False
        self._url, self._login = split_login(url)
        self._timeout = timeout
        self._period = 1 / (max_fps or _POLLS_PER_SECOND)
        self._stopping = stopping
        self._challenges = ""
        self._deadline = 0.0
        self._decoder = av.CodecContext.create("mjpeg", "r")  # a third of the cost of the photo decoder
        self._decoder.thread_count = 1
        self._decoder.options = {"max_pixels": str(MOST_PIXELS), "err_detect": "explode"}
        self._upright = Upright()
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy, and no login from .netrc
        self._session.mount("https://", adapter := HTTPAdapter())
        adapter.poolmanager.pool_classes_by_scheme = {"https": _CheckedPool}
        self._session.headers.update({"Cache-Control": "no-cache", "Accept-Encoding": "identity"})

    def close(self) -> None:
        self._session.close()

    def video_refusal(self) -> CameraError:
        return ffmpeg_refusal(self._challenges)

    def pictures(self) -> Iterator[Callable[[], np.ndarray]]:
        """Yield a function that gives each picture's pixels, and ask again whenever an answer ends.

        Once a picture has come, failures are borne until the timeout.
        """
        answered = False
        while True:
            fresh, failure = False, "it sends no picture that can be decoded"
            try:
                for picture in self._ask():
                    answered = fresh = True
                    yield picture
            except CameraError as error:
                failure = str(error)
            except _NETWORK_ERRORS as error:
                failure = self._explain(error)
            if self.sends_video:
                return
            if not answered or time.monotonic() > self._deadline:
                raise CameraError(failure)
            pause = self._period if fresh else 1 / _POLLS_PER_SECOND
            self._deadline += pause if fresh else 0.0
            if self._stopping.wait(pause):
                return

    def _ask(self) -> Iterator[Callable[[], np.ndarray]]:
        with self._get() as response:
            self._deadline = self._deadline or time.monotonic() + self._timeout
            for data in self._photos(response):
                if picture := self._decoded(data):
                    yield picture
                    self._deadline = time.monotonic() + self._timeout

    def _decoded(self, data: bytes) -> Callable[[], np.ndarray] | None:
        """Return None for a damaged picture. The photo decoder takes those that FFmpeg does not know."""
        with suppress(av.FFmpegError):
            for frame in self._decoder.decode(av.Packet(data)) if data.startswith(jpeg.START) else ():
                return partial(self._upright, frame)
        with suppress(KeepsightError):
            return partial(np.ascontiguousarray, decode_photo(data, "the picture"))
        return None

    def _get(self) -> requests.Response:
        response = self._request()
        if response.status_code == HTTPStatus.UNAUTHORIZED and self._login and not self._session.auth:
            response.close()
            self._choose_login(response.headers.get("WWW-Authenticate", ""), *self._login)
            response = self._request()
        if response.ok:
            return response
        response.close()
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            raise CameraError(REFUSED)
        raise CameraError(f"it answers {response.status_code} {response.reason}")

    def _request(self) -> requests.Response:
        return self._session.get(self._url, stream=True, timeout=self._timeout)

    def _choose_login(self, challenges: str, user: str, password: str) -> None:
        self._challenges = challenges
        if "digest " not in challenges.lower():
            self._session.auth = HTTPBasicAuth(unquote_to_bytes(user), unquote_to_bytes(password))
            return
        if (algorithms := digest_algorithms(challenges)) and _DIGESTS.isdisjoint(algorithms):
            raise CameraError(f"it asks for a digest login with {algorithms[0]}; set its digest to SHA-256 or MD5")
        self._session.auth = _DigestLogin(unquote(user), unquote(password), self._url)

    def _photos(self, response: requests.Response) -> Iterator[bytes]:
        kind = response.headers.get("Content-Type", "").lower()
        chunks, head = self._chunks(response), b""
        while len(head) < _SNIFFED_BYTES and (chunk := next(chunks, b"")):
            head += chunk
        body = itertools.chain([head], chunks)
        is_jpeg = head.lstrip().startswith(jpeg.START)
        # A length marks a single photo, which may have a preview after it. A stream has none, or an invented one.
        length = response.raw.length_remaining
        is_single = kind.startswith("image/") and length is not None and length <= LARGEST_PICTURE
        if kind.startswith("multipart/") or head.lstrip().startswith(b"--") or (is_jpeg and not is_single):
            yield from split_jpegs(body)
        elif kind.startswith("image/") or head.startswith(_OTHER_PHOTOS):
            yield _whole(body).lstrip()
        elif head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise CameraError("it answers with a web page; give the address of the picture or the stream on that page")
        elif head:
            self.sends_video = True

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        """Yield bytes as they come, so that no picture waits for the next."""
        while not self._stopping.is_set() and (chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True)):
            yield chunk
            if time.monotonic() > self._deadline + self._timeout:
                raise CameraError(f"no picture for {self._timeout:g} s")

    def _explain(self, error: BaseException) -> str:
        """Find the system's own words, since those of the libraries hold the URL."""
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, TimeoutError):
                return f"no answer for {self._timeout:g} s"
            if isinstance(cause, OSError) and cause.strerror:
                return str(cause.strerror)
            cause = cause.__cause__ or cause.__context__
        return f"the request failed ({type(error).__name__})"


class _CheckedConnection(urllib3.connection.HTTPSConnection):
    def connect(self) -> None:
        self.sock = tls.connect(self.host, self.port, cast(float, self.timeout))
        self.is_verified = True


class _CheckedPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _CheckedConnection


class _DigestLogin(HTTPDigestAuth):
    """Answers one challenge of several. Requests alone would mix them up, and answer any host that it is led to."""

    def __init__(self, user: str, password: str, url: str) -> None:
        super().__init__(user, password)
        self._host = parse_url(url).host

    def handle_401(self, r: requests.Response, **options: Any) -> requests.Response:
        if parse_url(r.url).host != self._host:
            return r
        for challenge in _NEXT_CHALLENGE.split(r.headers.get("WWW-Authenticate", "")):
            if challenge.lower().startswith("digest ") and _DIGESTS.issuperset(digest_algorithms(challenge)):
                r.headers["WWW-Authenticate"] = challenge
                break
        return super().handle_401(r, **options)


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each JPEG in a stream by its own markers: firmware gets boundaries, types and lengths wrong."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while (start := held.find(jpeg.START)) >= 0:
            del held[:start]
            if (end := jpeg.extent(held).end) is None:
                break
            end += len(jpeg.END) * held.startswith(jpeg.END, end)
            yield bytes(held[:end])
            del held[:end]
        _check_size(held)
    if held.startswith(jpeg.START):
        yield bytes(held)


def _whole(chunks: Iterable[bytes]) -> bytes:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        _check_size(held)
    return bytes(held)


def _check_size(held: bytearray) -> None:
    if len(held) > LARGEST_PICTURE:
        raise CameraError(f"it sends more than {LARGEST_PICTURE >> 20} MiB for one picture")
