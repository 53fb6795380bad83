"""Reading a video file: every frame in order, or only the stretches that are wanted."""

import copy
import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from keepsight.engine import KeepsightError
from keepsight.engine.limits import MOST_PIXELS

from .timeline import Timeline
from .upright import Upright

_log = logging.getLogger(__name__)

_USUAL_RATE = 25.0  # frames a second, for a file that tells none
_MOST_GROUP_BYTES = 64 << 20  # a file with hardly any keyframes is cut into groups of this size
_MISSING_SECONDS = 0.5  # a file that ends this much before it promised was cut short
_FIRST_REAL_YEAR = 1990  # recorders without a clock write 1904 or 1970
_SEEKABLE_FORMATS = ("mov", "matroska")  # MP4 and WebM too; they index their keyframes by one unbroken clock
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would play a text file


# Old cameras write tags that are not UTF-8. PyAV 18 must be told to bear them; later ones do, and lack the argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

open_input = partial(av.open, mode="r", **_ANY_METADATA)


class Frame:
    """One decoded frame. Its colours are converted only if `image` is asked for."""

    def __init__(self, index: int, time: float, decoded: av.VideoFrame, upright: Upright) -> None:
        self.index = index
        self.time = time
        self._decoded = decoded
        self._upright = upright

    @cached_property
    def image(self) -> np.ndarray:
        """The upright picture, as BGR."""
        return self._upright(self._decoded)


@dataclass(frozen=True)
class Group:
    """The packets from one keyframe to the next, not decoded. `times` are those of its frames, in order."""

    packets: list[av.Packet]
    times: list[float]
    stamp: int | None  # of the first frame shown, which in a trimmed file is not the keyframe
    timeline: Timeline  # as it stands before that frame

    @property
    def overflows(self) -> bool:
        """Whether it grew so large that it was ended before the next keyframe."""
        return sum(packet.size for packet in self.packets) > _MOST_GROUP_BYTES

    @property
    def stands_alone(self) -> bool:
        """Whether it can be decoded without the group before it."""
        return self.packets[0].is_keyframe


class VideoFile(AbstractContextManager["VideoFile"]):
    """An open video file.

    `duration` is in seconds and `recorded_at` is the clock time of the first frame, where the file tells them.
    `damage` says, after reading, what was wrong with a file that gave only some of its frames; `warn` logs it.
    """

    def __init__(self, path: Path | str, warn: bool = True) -> None:
        self.path = Path(path)
        self._warn = warn
        self.damage: str | None = None
        self._container, self._stream = _open(self.path)
        self._unread = True
        flags = av.format.Flags(self._container.format.flags)
        shuffled = self._container.format.name == "avi" and self._stream.codec_context.has_b_frames  # in decoding order
        self._stamped = av.format.Flags.no_timestamps not in flags and not shuffled
        self._clock_may_reset = av.format.Flags.ts_discont in flags
        self.rate = float(self._stream.guessed_rate or self._stream.average_rate or _USUAL_RATE)
        self.duration = _duration(self._container, self._stream)
        self.seekable = bool(self.duration) and self._container.format.name.startswith(_SEEKABLE_FORMATS)
        self.recorded_at = _recorded_at(self._container)
        self._upright = Upright(self._stream)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def frames(self, start: float = 0.0, stop: float | None = None, every: int = 1) -> Iterator[Frame]:
        """Yield the frames from `start` to before `stop` seconds whose number is a multiple of `every`.

        A frame has the same number and time wherever reading starts. Each call ends the iteration before it.
        """
        for frame in self.decode(self._groups_from(start)) if start > 0 else self._all_frames():
            if stop is not None and frame.time >= stop:
                return
            if frame.time >= start and frame.index % every == 0:
                yield frame

    def groups(self, start: float = 0.0) -> Iterator[Group]:
        """Yield the file without decoding it, which is hundreds of times as fast. See `decode`.

        A `seekable` file leaps to near `start` seconds. Times stay right then, but frames lose their numbers.
        """
        timeline = self._new_timeline()
        for packets in _grouped(self._packets_after_leap(start, timeline)):
            keyframe = packets[0].pts
            stamps = [packet.pts for packet in packets if not packet.is_discard]
            if None not in stamps:
                stamps.sort(key=lambda stamp: stamp or 0)
            if not timeline.count and not packets[0].is_keyframe:
                continue  # a recording that begins between keyframes: the decoder shows none of this
            # In an open group, some frames are shown before the keyframe, and need the group before.
            leading = sum(stamp is not None and keyframe is not None and stamp < keyframe for stamp in stamps)
            for stamp in stamps[:leading] if timeline.count else ():
                timeline.advance(self._seconds(stamp))
            before = copy.copy(timeline)
            if times := [timeline.advance(self._seconds(stamp))[1] for stamp in stamps[leading:]]:
                yield Group(packets, times, stamps[leading], before)
        self._check_end(timeline)

    def decode(self, groups: Iterable[Group]) -> Iterator[Frame]:
        """Yield the frames of consecutive groups. There is one decoder, so each call ends the one before."""
        groups = iter(groups)
        if (first := next(groups, None)) is not None:
            packets = (packet for group in itertools.chain([first], groups) for packet in group.packets)
            yield from self._decode(packets, copy.copy(first.timeline))

    def keyframe(self, group: Group) -> Frame | None:
        """Decode only a group's first frame: from one packet, unless the file is trimmed to begin later."""
        alone = self._decode(group.packets[:1], copy.copy(group.timeline))
        return next(itertools.chain(alone, self.decode([group])), None)

    def _all_frames(self) -> Iterator[Frame]:
        timeline = self._new_timeline()
        yield from self._decode(self._packets(), timeline)
        self._check_end(timeline)

    def _new_timeline(self) -> Timeline:
        return Timeline(self.rate, self._clock_may_reset)

    def _seconds(self, stamp: int | None) -> float | None:
        if stamp is None or self._stream.time_base is None or not self._stamped:
            return None
        return float(stamp * self._stream.time_base)

    def _groups_from(self, start: float) -> Iterator[Group]:
        """Skip to the last keyframe before `start` by counting packets, since a seek would lose the frames' numbers."""
        groups = self.groups()
        kept: list[Group] = []
        for group in groups:
            kept = [group] if group.stands_alone and group.times[0] <= start else [*kept, group]
            if group.times[-1] >= start or not group.stands_alone:
                break
        return itertools.chain(kept, groups)

    def _packets_after_leap(self, start: float, timeline: Timeline) -> Iterator[av.Packet]:
        if not start or not self.seekable or (first := next(self.groups(), None)) is None:
            return self._packets()
        timeline.begin_at(self._seconds(first.stamp) or 0.0)
        return self._packets((first.stamp or 0) + int(start / (self._stream.time_base or 1)))

    def _packets(self, leap_to: int | None = None) -> Iterator[av.Packet]:
        if not self._unread:
            self._container.close()
            self._container, self._stream = _open(self.path)
        self._unread = False
        try:
            if leap_to is not None:
                self._container.seek(leap_to, stream=self._stream)
            for packet in self._container.demux(self._stream):
                if packet.is_corrupt:
                    self._note_damage("is damaged or cut short")
                if packet.size:
                    yield packet
        except av.FFmpegError as error:
            self._note_damage(f"cannot be read to its end ({error.strerror})")

    def _decode(self, packets: Iterable[av.Packet], timeline: Timeline) -> Iterator[Frame]:
        self._stream.codec_context.flush_buffers()
        for packet in itertools.chain(packets, [None]):  # None draws out the frames that the decoder still holds
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                if timeline.count:
                    self._note_damage("is damaged or cut short")
                continue
            for decoded in frames:
                if decoded.is_corrupt:
                    self._note_damage("is damaged or cut short")
                index, time = timeline.advance(self._seconds(decoded.best_effort_timestamp))
                yield Frame(index, time, decoded, self._upright)

    def _check_end(self, timeline: Timeline) -> None:
        if not timeline.count:
            raise KeepsightError(f"{self.path} holds no frame that can be decoded; check that it plays")
        counted = self._stream.frames == timeline.count
        of_the_sound = self._container.streams.audio and not (
            self._stream.duration or self._stream.metadata.get("DURATION")
        )
        if counted or not self.duration or self._clock_may_reset or of_the_sound:
            return
        if timeline.time + 1 / self.rate < self.duration - _MISSING_SECONDS:
            self._note_damage(f"is cut short: it ends at {timeline.time:.1f} s of {self.duration:.1f} s")

    def _note_damage(self, damage: str) -> None:
        if self.damage is None and self._warn:
            _log.warning("%s %s; its good frames are used", self.path, damage)
        self.damage = self.damage or damage


def _open(path: Path) -> tuple[InputContainer, VideoStream]:
    try:
        # The prefix keeps a name with a colon from being taken for a URL; a playlist may not lead to one either.
        container = open_input(
            f"file:{os.path.abspath(path)}",
            options={"protocol_whitelist": "file", "pattern_type": "none", "max_pixels": str(MOST_PIXELS)},
        )
    except OSError as error:
        raise KeepsightError(f"cannot read {path}: {error.strerror}; check the path") from None
    except av.FFmpegError:
        raise KeepsightError(f"{path} is not a video, or is damaged or unfinished; check that it plays") from None
    for stream in container.streams.video:
        codec = stream.codec_context
        if codec is None or codec.name in _TEXT_CODECS or av.stream.Disposition.attached_pic in stream.disposition:
            continue
        if codec.width * codec.height > MOST_PIXELS:
            container.close()
            raise KeepsightError(f"{path} has more than {MOST_PIXELS / 1e6:.0f} megapixels a frame; scale it down")
        codec.thread_count = 1  # the other cores belong to the search
        codec.options = {"max_pixels": str(MOST_PIXELS)}
        return container, stream
    container.close()
    raise KeepsightError(f"{path} holds no video that can be decoded; check that it plays")


def _grouped(packets: Iterable[av.Packet]) -> Iterator[list[av.Packet]]:
    group: list[av.Packet] = []
    size = 0
    for packet in packets:
        if group and (packet.is_keyframe or size > _MOST_GROUP_BYTES):
            yield group
            group, size = [], 0
        group.append(packet)
        size += packet.size
    if group:
        yield group


def _duration(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska tells where a track ends, not how long it is; the container's own end may be that of the sound.
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    with suppress(KeyError, ValueError):
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return (hours * 60 + minutes) * 60 + seconds - start
    return container.duration / av.time_base - start if container.duration else None


def _recorded_at(container: InputContainer) -> datetime | None:
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            moment = datetime.fromisoformat(container.metadata[key])
            if moment.year >= _FIRST_REAL_YEAR:
                return moment
    return None
