"""Reading a camera or a network stream in its own thread, through every failure."""

import os
import ssl
import threading
import time
from collections.abc import Generator
from contextlib import closing
from functools import partial
from urllib.parse import quote

import av
import cv2
import numpy as np

from keepsight.engine.limits import MOST_PIXELS

from ..cores import usable_cores
from ..logs import log
from ..media.upright import Upright
from ..media.video import open_input
from ..records import Record
from ..settings import PipelineSettings, SourceSettings
from ..wire.link import Bookmark, Notice
from .decoding import Arrival, Decoded, StreamDecoder
from .inbox import CapturedFrame, Inbox, RateCap
from .login import CameraError, rtsp_refusal, split_login
from .tls import relayed

_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 5.0
_KEYFRAME_SECONDS = 60.0  # some cameras send one only every half minute
_TELL_WAITING_SECONDS = 1.0
_OPEN_TIMEOUTS = 2  # times the timeout: opening takes several round trips
_LONGEST_PACING_SECONDS = 1.0
_CATCH_UP_SECONDS = 1.0  # after that, frames that are late are dropped like any others
_FIRST_STARTERS = 4  # cameras for each core that start at once
_START_SECONDS = 0.5  # of one core, that a camera takes before it can rest
_STREAM_OPTIONS = {
    "analyzeduration": "500000",  # microseconds; frames read while probing arrive late
    "fpsprobesize": "0",
}
# For where a camera redirects FFmpeg, past the relay. The login follows an RTSP redirect, but not an HTTP one.
_RTSP_REDIRECTS = {"tls_verify": "1", "ca_file": ssl.get_default_verify_paths().cafile or ""}
_WEB_REDIRECTS = {"tls_verify": "0"}
_TRANSPORTS = {  # in the order tried: UDP smears the picture whenever a packet is lost
    "tcp": {"rtsp_transport": "tcp"},
    "udp": {"rtsp_transport": "udp", "buffer_size": str(4 << 20)},  # bytes; a keyframe comes in one burst
}
_WHATEVER_THE_TRANSPORT = (ConnectionRefusedError, av.error.HTTPNotFoundError)

Frames = Generator[Decoded, None, None]


def address_of(source: SourceSettings) -> str:
    """Return the URL as given, with the separate user name and password, if any, encoded once."""
    assert source.url
    url = source.url.get_secret_value()
    if (source.password is None and source.username is None) or "://" not in url:
        return url
    bare, login = split_login(url)
    user, password = login or ("", "")
    if source.username is not None:
        user = quote(source.username, safe="")
    if source.password is not None:
        password = quote(source.password.get_secret_value(), safe="")
    return bare.replace("://", f"://{user}:{password}@", 1)


class Camera:
    def __init__(self, name: str, settings: PipelineSettings, inbox: Inbox) -> None:
        os.environ.pop("http_proxy", None)  # FFmpeg would hand it the login, and no option covers all its protocols
        self._name = name
        self._source = settings.sources[name]
        self._inbox = inbox
        self._max_fps = self._source.max_fps or settings.max_fps
        self._cap = RateCap(self._max_fps)
        self._stopping = threading.Event()
        self._online: bool | None = None
        self._awaits_keyframe = False
        self._may_rest = not (settings.decode_all or settings.full_search or self._source.decode_all)
        self._decoder: StreamDecoder | None = None
        self._frame = 0
        turn = [other for other, source in settings.sources.items() if source.url].index(name) / usable_cores()
        self._start_delay = max(turn - _FIRST_STARTERS, 0) * _START_SECONDS

    def describe(self) -> Record:
        return {"awaits_keyframe": self._awaits_keyframe, "resting": self.is_resting()}

    def is_resting(self) -> bool:
        """Tell whether only keyframes are being decoded."""
        return (decoder := self._decoder) is not None and decoder.resting

    def stop(self) -> None:
        self._stopping.set()

    def read(self, bookmark: Bookmark) -> None:
        self._frame = bookmark.frame
        self._stopping.wait(self._start_delay)
        delay = _FIRST_RETRY_SECONDS
        told: set[str] = set()  # since it went offline
        while not self._stopping.is_set():
            try:
                self._read_frames()
                reason = "the stream ended"
            except CameraError as error:
                reason = str(error)
                if self._online is False and reason not in told:  # it may come back with another certificate
                    log.warning("%s is still offline: %s", self._name, reason)
                    told.add(reason)
                    self._inbox.announce(Notice(source=self._name, type="offline", reason=reason))
            except (av.error.ExitError, TimeoutError):
                reason = f"no answer for {self._source.timeout:g} s"
            except (av.FFmpegError, OSError) as error:
                reason = str(error.strerror)  # the whole message would hold the URL
            delay = _FIRST_RETRY_SECONDS if self._online else min(2 * delay, _LONGEST_RETRY_SECONDS)
            self._awaits_keyframe, self._decoder = False, None
            if self._online is not False and not self._stopping.is_set():
                self._online, told = False, {reason}
                self._inbox.announce(Notice(source=self._name, type="offline", reason=reason))
            self._stopping.wait(delay)

    def _read_frames(self) -> None:
        with closing(self._frames(address_of(self._source))) as frames:
            patience = 0.0  # the clock until which frames that are caught up on may wait for their turn
            for decoded in frames:
                now = time.monotonic()
                arrival = decoded.arrival or Arrival(time.time(), now)
                if self._stopping.is_set():
                    return
                if not self._online:
                    self._online, self._awaits_keyframe = True, False
                    self._inbox.announce(Notice(source=self._name, type="online"))
                self._frame += decoded.skipped
                patience = (patience or now + _CATCH_UP_SECONDS) if decoded.late else 0.0
                if self._cap.admits(arrival.clock):
                    captured = CapturedFrame(self._frame, arrival.time, arrival.clock, decoded.to_pixels())
                    captured.late, captured.after_rest = decoded.late, decoded.after_rest
                    self._inbox.put(captured, patience - now)
                self._frame += 1

    def _frames(self, address: str) -> Frames:
        scheme, is_url, _ = address.lower().partition("://")
        if not is_url:
            yield from _device_frames(address)
        elif scheme in ("http", "https"):
            yield from self._web_frames(address)
        else:
            with relayed(address, self._source.timeout) as url:
                transport = "tcp" if scheme == "rtsps" else self._source.transport  # UDP would not be encrypted
                is_rtsp = scheme in ("rtsp", "rtsps")
                yield from self._rtsp_frames(url, transport) if is_rtsp else self._stream_frames(url)

    def _web_frames(self, url: str) -> Frames:
        from .web_camera import WebCamera  # its libraries would slow the start of every other source

        with closing(WebCamera(url, self._source.timeout, self._max_fps, self._stopping)) as camera:
            yield from map(Decoded, camera.pictures())
        if camera.sends_video:
            try:
                with relayed(url, self._source.timeout) as plain:
                    yield from self._stream_frames(plain, _WEB_REDIRECTS)
            except av.error.HTTPUnauthorizedError:
                raise camera.video_refusal() from None

    def _rtsp_frames(self, url: str, only: str | None) -> Frames:
        """Cameras refuse a transport in many ways, silence among them, so nearly any failure leads to the next."""
        transports = [only] if only else list(_TRANSPORTS)
        for transport in transports:
            try:
                yield from self._stream_frames(url, _TRANSPORTS[transport] | _RTSP_REDIRECTS)
            except av.error.HTTPUnauthorizedError:
                raise rtsp_refusal(url, self._source.timeout) from None
            except (av.FFmpegError, OSError, CameraError) as error:
                if self._online or transport == transports[-1] or isinstance(error, _WHATEVER_THE_TRANSPORT):
                    raise
            if self._online or self._stopping.is_set():
                return

    def _stream_frames(self, url: str, options: dict[str, str] | None = None) -> Frames:
        timeouts = _OPEN_TIMEOUTS * self._source.timeout, self._source.timeout
        with open_input(url, options=_STREAM_OPTIONS | (options or {}), timeout=timeouts) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise CameraError("it sends no video that can be decoded")
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1  # more threads would each hold a frame back
            stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            in_bursts = container.duration is not None or container.format.name == "hls"
            is_needed = self._inbox.wants_every_frame if self._may_rest and not in_bursts else None
            self._decoder = StreamDecoder(stream.codec_context, Upright(stream), is_needed)
            frames = self._decoded(container, stream, self._decoder)
            yield from self._paced(frames) if in_bursts else frames

    def _paced(self, frames: Frames) -> Frames:
        origin = None
        for frame in frames:
            if frame.seconds is not None:
                ahead = 0.0 if origin is None else origin + frame.seconds - time.monotonic()
                if origin is None or abs(ahead) > _LONGEST_PACING_SECONDS:
                    origin, ahead = time.monotonic() - frame.seconds, 0.0
                self._stopping.wait(ahead)
            yield frame._replace(arrival=None)

    def _decoded(
        self, container: av.container.InputContainer, stream: av.VideoStream, decoder: StreamDecoder
    ) -> Frames:
        last_packet = last_frame = time.monotonic()
        keyframe_seen = False
        for packet in container.demux():  # all streams, since sound may go on while the picture has stalled
            now = time.monotonic()
            if self._stopping.is_set():
                return
            if now - last_frame > _KEYFRAME_SECONDS:
                raise CameraError(f"no frame could be decoded for {_KEYFRAME_SECONDS:g} s")
            if packet.stream is not stream:
                if keyframe_seen and now - last_packet > self._source.timeout:
                    raise CameraError(f"no picture for {self._source.timeout:g} s")
                continue
            last_packet, keyframe_seen = now, keyframe_seen or packet.is_keyframe
            if not keyframe_seen:
                if not self._awaits_keyframe and now - last_frame > _TELL_WAITING_SECONDS:
                    self._awaits_keyframe = True
                    log.info("%s: waiting for a keyframe", self._name)
                continue
            for frame in decoder.take(packet, Arrival(time.time(), now)):
                last_frame = now
                yield frame


def _device_frames(device: str) -> Frames:
    """OpenCV knows each system's cameras by index, and gives up on a silent one after ten seconds."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it would repeat itself at every retry
    camera = cv2.VideoCapture(int(device) if device.isdecimal() else device)
    try:
        if not camera.isOpened():
            raise CameraError("it cannot be opened; check that it is plugged in, and that no other program has it")
        while (reading := camera.read())[0]:
            yield Decoded(partial(np.ascontiguousarray, reading[1]))
    finally:
        camera.release()
