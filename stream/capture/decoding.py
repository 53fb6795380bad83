"""Decoding a live stream: every frame while something happens, and only keyframes while nothing does."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from ..monitoring.planning.changes import Glance
from ..monitoring.planning.stillness import LONGEST_REST_SECONDS, Stillness
from .inbox import RateCap

_CATCH_UP_FPS = 12.5
_MOST_KEPT_BYTES = 16 << 20


class Arrival(NamedTuple):
    """When something came: as Unix time, and on a clock that never jumps."""

    time: float
    clock: float


class Decoded(NamedTuple):
    """A frame. Only calling `to_pixels` converts it."""

    to_pixels: Callable[[], np.ndarray]
    arrival: Arrival | None = None
    """None is now."""
    skipped: int = 0
    """Frames since the last that was given."""
    late: bool = False
    after_rest: bool = False
    """The picture stood still since the last."""
    seconds: float | None = None
    """On the stream's own clock."""


class _Packet(NamedTuple):
    data: av.Packet
    number: int
    arrival: Arrival


class StreamDecoder:
    """Keeps the packets since the last keyframe, and catches up from them when the picture changes.

    `is_needed` says whether anyone wants every frame, even of a still picture. None stands for always.
    """

    def __init__(
        self,
        codec: VideoCodecContext,
        convert: Callable[[av.VideoFrame], np.ndarray],
        is_needed: Callable[[], bool] | None,
    ) -> None:
        self.resting = False
        self._codec, self._convert, self._is_needed = codec, convert, is_needed
        self._stillness = Stillness()
        self._kept: list[_Packet] = []
        self._kept_bytes = 0
        self._packets = 0
        self._given: int | None = None
        self._keyframes_often = False
        self._judged = False  # the keyframe that the kept packets begin with

    def take(self, data: av.Packet, arrival: Arrival) -> Iterator[Decoded]:
        """Take in the next packet, and yield the frames that are now to be looked at."""
        packet = _Packet(data, self._packets, arrival)
        self._packets += 1
        if self._is_needed is None:
            yield from (self._give(frame, packet) for frame in self._decode(data))
            return
        earlier = self._kept
        self._keep(packet)
        calm = data.is_keyframe or self._stillness.take_packet(data.size)
        if self.resting:
            if calm and self._kept and not self._is_needed():
                if not data.is_keyframe:
                    return
                if keyframe := self._still_keyframe(packet):
                    yield keyframe
                    return
            self.resting = False
            yield from self._catch_up([kept for kept in earlier if kept is not packet])
        for frame in self._decode(data):
            decoded = self._give(frame, packet)
            if self._keyframes_often and not self._judged and frame.key_frame and frame.pict_type == PictureType.I:
                decoded = _with_pixels(decoded, decoded.to_pixels())
                self.resting = self._is_still(decoded.to_pixels()) and bool(self._kept) and not self._is_needed()
            yield decoded

    def _keep(self, packet: _Packet) -> None:
        """Keep a group of packets for as long as it is short enough to catch up on."""
        age = _seconds_between(self._kept[0], packet) if self._kept else math.inf
        if packet.data.is_keyframe:
            self._keyframes_often = len(self._kept) > 1 or not packet.number
            self._kept, self._kept_bytes, self._judged = [packet], 0, False
        elif age <= LONGEST_REST_SECONDS and self._kept_bytes <= _MOST_KEPT_BYTES:
            self._kept.append(packet)
            self._kept_bytes += packet.data.size
        else:
            self._kept = []

    def _still_keyframe(self, packet: _Packet) -> Decoded | None:
        """Decode a keyframe on its own, and return it if it shows no change."""
        self._codec.flush_buffers()
        frames = [*self._decode(packet.data), *self._decode(None)]  # None draws out what the decoder holds back
        if not frames or not self._is_still(image := self._convert(frames[0])):
            return None
        return _with_pixels(self._give(frames[0], packet), image)._replace(after_rest=True)

    def _is_still(self, keyframe: np.ndarray) -> bool:
        self._judged = True
        return self._stillness.take_keyframe(Glance(keyframe))

    def _catch_up(self, packets: list[_Packet]) -> Iterator[Decoded]:
        """Decode from the last keyframe on, and yield enough of the frames that were passed over to track by."""
        self._codec.flush_buffers()
        cap = RateCap(_CATCH_UP_FPS)
        for packet in packets:
            for frame in self._decode(packet.data):
                if packet.number > (self._given or 0) and cap.admits(packet.arrival.clock):
                    yield self._give(frame, packet)._replace(late=True)

    def _decode(self, data: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(data)
        except av.FFmpegError:  # decoders report a damaged packet with many different codes
            return []

    def _give(self, frame: av.VideoFrame, packet: _Packet) -> Decoded:
        skipped = 0 if self._given is None else max(packet.number - self._given - 1, 0)
        self._given = packet.number
        return Decoded(partial(self._convert, frame), packet.arrival, skipped, seconds=frame.time)


def _seconds_between(first: _Packet, second: _Packet) -> float:
    """A reader that is short of time gets its packets late. Taking that for rare keyframes, it would never rest."""
    waited = second.arrival.clock - first.arrival.clock
    if first.data.pts is None or second.data.pts is None or not second.data.time_base:
        return waited
    stamped = float((second.data.pts - first.data.pts) * second.data.time_base)
    return min(stamped, waited) if stamped > 0 else waited


def _with_pixels(decoded: Decoded, image: np.ndarray) -> Decoded:
    return decoded._replace(to_pixels=lambda: image)
