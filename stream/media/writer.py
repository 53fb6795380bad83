"""Writing MP4 files that browsers and phones play."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace
from av.video.stream import VideoStream

from keepsight.engine import KeepsightError

_TICK = Fraction(1, 90_000)  # seconds; the usual clock of video
_ENCODER = {"preset": "veryfast", "crf": "23"}
_MUXER = {"movflags": "+faststart"}  # so that a browser starts to play before it has all of it


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """Encodes BGR frames as H.264. The first frame sets the size, and later ones are scaled to it.

    After one failed write it refuses all others: FFmpeg crashes the process if a file whose header could not be
    written is given more frames.
    """

    def __init__(self, path: Path | str, rate: float = 25.0) -> None:
        self._path = Path(path)
        self._rate = Fraction(rate).limit_denominator(1001)
        self._stream: VideoStream | None = None
        self._start = 0.0
        self._last_tick = -1
        self._failure: Exception | None = None
        with _explained(self._path):
            self._path.write_bytes(b"")  # FFmpeg would not find a bad path before the first frame
            self._container = av.open(f"file:{os.path.abspath(path)}", "w", format="mp4", options=_MUXER)

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, image: np.ndarray, time: float) -> None:
        """Add a frame at `time` seconds, on any clock: the file starts with the first."""
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # H.264 as players know it has even sizes
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        with _explained(self._path):
            if self._stream is None:
                self._stream, self._start = self._add_stream(image), time
            encoder = self._stream.codec_context
            if image.shape[:2] != (encoder.height, encoder.width):
                image = cv2.resize(image, (encoder.width, encoder.height), interpolation=cv2.INTER_AREA)
            planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            self._last_tick = max(round((time - self._start) / _TICK), self._last_tick + 1)
            frame.pts, frame.time_base = self._last_tick, _TICK
            self._mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finish the file. It does not play before this."""
        stream, self._stream = self._stream, None
        with _explained(self._path), self._container:
            if stream is not None:
                self._mux(stream.encode(None))

    def _add_stream(self, image: np.ndarray) -> VideoStream:
        stream = self._container.add_stream("h264", rate=self._rate, options=_ENCODER)
        encoder = stream.codec_context
        encoder.height, encoder.width = image.shape[:2]
        encoder.pix_fmt = "yuv420p"
        encoder.colorspace = Colorspace.ITU601  # what OpenCV converts to
        encoder.time_base = _TICK
        encoder.max_b_frames = 0  # with them, a file at a varying rate misstates its length
        return stream

    def _mux(self, packets: Iterable[av.Packet]) -> None:
        if self._failure:
            raise self._failure.with_traceback(None)
        try:
            for packet in packets:
                packet.duration = round(1 / self._rate / _TICK)
                self._container.mux(packet)
        except (OSError, av.FFmpegError) as error:
            self._failure = error
            raise


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise KeepsightError(f"cannot write {path}: {error.strerror}; check the folder and the free space") from None
