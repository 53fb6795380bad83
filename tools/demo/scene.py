"""A desk on which four objects move, grow, hide under a plant and leave. The same at every run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np

from keepsight.engine.boxes import Box

from . import artwork
from .artwork import LABELS

if TYPE_CHECKING:
    from keepsight.engine import View

WIDTH, HEIGHT = 640, 480
FRAME_RATE = 25
PERIOD = 20.0
"""Seconds after which the scene repeats, with no jump."""

_PLANT_CORNER = (430, 10)
_SHADOW = 4  # pixels
_OPAQUE = 128

# Rows of (seconds, centre x, centre y, scale, degrees), between which an object eases.
_ROUTES = {
    "robot": [(0, 110, 130, 1, 0), (6, 370, 115, 1.1, 4), (7.3, 515, 120, 0.9, 0), (8.6, 510, 275, 1, -4),
              (11, 510, 275, 1, -4), (15, 290, 170, 1.15, 0), (20, 110, 130, 1, 0)],
    "cassette": [(0, 300, 270, 1, 0), (4, 200, 260, 0.9, -5), (7, -90, 250, 0.9, 0), (13, -90, 280, 1, 0),
                 (16, 150, 280, 1.1, 5), (20, 300, 270, 1, 0)],
    "juice": [(0, 520, 370, 1, 0), (5, 370, 380, 1.25, 3), (9, 310, 300, 1.1, -3), (12, 380, 400, 0.9, 0),
              (14, 720, 400, 0.9, 0), (18, 720, 380, 1, 0), (20, 520, 370, 1, 0)],
    "clock": [(0, 110, 400, 1, 0), (20, 110, 400, 1, 0)],
}  # fmt: skip

# Rows of (scale, degrees, brightness), one for each teaching photo.
_TEACHING_POSES = [(1.0, 0, 1.0), (1.15, -6, 0.9), (0.9, 6, 1.08)]
_TEACHING_PLACES = [(150, 130), (470, 140), (170, 350), (480, 340)]


@dataclass(frozen=True)
class Pose:
    """Where an object lies: its centre in pixels, its scale, and its turn in degrees anticlockwise."""

    label: str
    x: float
    y: float
    scale: float = 1.0
    degrees: float = 0.0


@dataclass(frozen=True)
class Truth:
    """An object's true box, and the share of it that is inside the frame and not under the plant."""

    label: str
    box: Box
    visible: float


def frame_at(seconds: float) -> tuple[np.ndarray, list[Truth]]:
    """Return the scene at a time, as BGR, and the objects that show in it. All four show in full at time 0."""
    return compose([_pose_at(label, seconds % PERIOD) for label in LABELS], plant=True)


def image_at(seconds: float) -> np.ndarray:
    return frame_at(seconds)[0]


def compose(
    poses: Iterable[Pose], *, desk: int = 0, size: tuple[int, int] = (WIDTH, HEIGHT), plant: bool = False
) -> tuple[np.ndarray, list[Truth]]:
    """Draw objects on a desk. Each number gives a desk with other clutter; the moving scene is on desk 0."""
    image = artwork.desk(*size, desk).copy()
    in_view = _in_view(size, plant)
    truths = []
    for pose in poses:
        picture = _posed(pose)
        height, width = picture.shape[:2]
        left, top = round(pose.x - width / 2), round(pose.y - height / 2)
        artwork.paste(image, picture, left, top, _SHADOW)
        window = in_view[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if visible := np.count_nonzero(window) / (width * height):
            truths.append(Truth(pose.label, (left, top, width, height), float(visible)))
    if plant:
        artwork.paste(image, artwork.plant(), *_PLANT_CORNER, _SHADOW)
    return image, truths


def teaching_photos() -> Iterator[tuple[np.ndarray, list[Truth]]]:
    """Yield three photos of all the objects, each on another desk than the scene's, in other poses and light."""
    for number, (scale, degrees, brightness) in enumerate(_TEACHING_POSES, start=1):
        places = _TEACHING_PLACES[number:] + _TEACHING_PLACES[:number]
        poses = [Pose(label, x, y, scale, degrees) for label, (x, y) in zip(LABELS, places, strict=True)]
        image, truths = compose(poses, desk=number)
        yield cv2.convertScaleAbs(image, alpha=brightness), truths


def teaching_views() -> "list[View]":
    """Return every object in the teaching photos, ready for `teach`."""
    from keepsight.engine import View

    return [View(image, truth.label, truth.box) for image, truths in teaching_photos() for truth in truths]


def write_video(path: Path, images: Iterable[np.ndarray] | None = None) -> None:
    """Write images as H.264 at `FRAME_RATE`, with a keyframe each second; by default, one period of the scene."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, options={"preset": "ultrafast", "crf": "18"})
        stream.codec_context.gop_size = FRAME_RATE
        for number, image in enumerate(frames(PERIOD) if images is None else images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())


def frames(seconds: float, start: float = 0.0) -> Iterator[np.ndarray]:
    """Yield a stretch of the scene at `FRAME_RATE`."""
    for number in range(round(seconds * FRAME_RATE)):
        yield image_at(start + number / FRAME_RATE)


@cache
def _in_view(size: tuple[int, int], plant: bool) -> np.ndarray:
    """Return which pixels of the frame the plant leaves uncovered."""
    light = np.full((size[1], size[0], 3), 255, np.uint8)
    if plant:
        artwork.paste(light, artwork.plant() * np.array([0, 0, 0, 1], np.uint8), *_PLANT_CORNER)
    return light[..., 0] >= _OPAQUE


def _pose_at(label: str, seconds: float) -> Pose:
    route = np.array(_ROUTES[label], float)
    leg, progress = divmod(float(np.interp(seconds, route[:, 0], range(len(route)))), 1)
    start, end = route[int(leg), 1:], route[min(int(leg) + 1, len(route) - 1), 1:]
    eased = (1 - np.cos(np.pi * progress)) / 2
    return Pose(label, *(start + (end - start) * eased).tolist())


def _posed(pose: Pose) -> np.ndarray:
    """Return the object as premultiplied BGRA, cropped to its outline."""
    doubled = artwork.shrink(artwork.sprite(pose.label), 2 * pose.scale / artwork.OVERSAMPLING)
    height, width = doubled.shape[:2]
    side = int(np.hypot(width, height) / 2) + 2
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), pose.degrees, 0.5)
    turn[:, 2] += ((side - width) / 2, (side - height) / 2)
    turned = cv2.warpAffine(doubled, turn, (side, side))
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(turned[..., 3]))
    return turned[top : top + height, left : left + width]
