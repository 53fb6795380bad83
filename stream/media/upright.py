"""From a decoded frame to the picture that a player would show."""

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes, by whether x and y are reversed
_BT601 = (2, 5, 6)  # FFmpeg's colour spaces "unspecified", "bt470bg" and "smpte170m"
_MOST_STRETCH = 4  # a pixel that claims to be wider or narrower than this is an error in the file


class Upright:
    """Turns one stream's frames into BGR arrays with square pixels, turned and mirrored as the file asks."""

    def __init__(self, stream: VideoStream | None = None) -> None:
        stretch = 1.0 if stream is None else float(stream.sample_aspect_ratio or 1)
        self._stretch = stretch if 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH else 1.0
        self._reformatter = VideoReformatter()  # keeps its tables from frame to frame

    def __call__(self, frame: VideoFrame) -> np.ndarray:
        width = max(round(frame.width * self._stretch), 1)
        if width == frame.width and _suits_opencv(frame):
            image = cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420)
        else:
            image = self._reformatter.reformat(frame, width, frame.height, "bgr24", threads=1).to_ndarray()
        matrix = frame.side_data.get("DISPLAYMATRIX")
        return np.ascontiguousarray(image if matrix is None else _displayed(image, bytes(matrix)))


def _displayed(image: np.ndarray, matrix: bytes) -> np.ndarray:
    """Apply the nearest of the eight orientations. The matrix shows the pixel (x, y) at (ax + cy, bx + dy)."""
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) + abs(c) > abs(a) + abs(d):
        image, a, d = cv2.transpose(image), c, b
    flip = _FLIPS.get((a < 0, d < 0))
    return image if flip is None else cv2.flip(image, flip)


def _suits_opencv(frame: VideoFrame) -> bool:
    """OpenCV converts three times as fast as FFmpeg, but knows only this one, most common, kind of frame."""
    return (
        frame.format.name == "yuv420p"
        and frame.colorspace in _BT601
        and frame.color_range != ColorRange.JPEG
        and frame.width % 2 == frame.height % 2 == 0
    )
