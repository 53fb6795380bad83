"""A desk on which four objects move, grow, hide under a plant and leave. The same at every run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    """An object's true box, which may lie outside the frame or under the plant."""

    label: str
    box: Box


def frame_at(seconds: float) -> tuple[np.ndarray, list[Truth]]:
    """Return the scene at a time, as BGR, and where its objects are. All four show in full at time 0."""
    return compose([_pose_at(label, seconds % PERIOD) for label in LABELS], plant=True)


def image_at(seconds: float) -> np.ndarray:
    return frame_at(seconds)[0]


def compose(
    poses: Iterable[Pose], *, desk: int = 0, size: tuple[int, int] = (WIDTH, HEIGHT), plant: bool = False
) -> tuple[np.ndarray, list[Truth]]:
    """Draw objects on a desk. Each number gives a desk with other clutter; the moving scene is on desk 0."""
    image = artwork.desk(*size, desk).copy()
    truths = []
    for pose in poses:
        picture = _posed(pose)
        height, width = picture.shape[:2]
        left, top = round(pose.x - width / 2), round(pose.y - height / 2)
        artwork.paste(image, picture, left, top, _SHADOW)
        truths.append(Truth(pose.label, (left, top, width, height)))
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
