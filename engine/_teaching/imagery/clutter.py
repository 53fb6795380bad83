"""Pictures of what is not an object: the user's own, and synthetic ones that keep the statistics general."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..._detection import Box
from ..material import Clutter, Crop

BACKDROP = 128  # samples along a backdrop's side

_SYNTHETIC_SIZE = (240, 320)
_COLLAGE_SIZE = (480, 360)
_BARE = 0.5  # share of collages whose scene is blurred to a bare surface
_LEAVES = 260  # shapes in a synthetic picture, at most
_BACKDROPS = 192


class Scene(NamedTuple):
    """A clutter picture. `objects` are the label's number and the box of each view that was pasted on it."""

    picture: np.ndarray
    real: bool
    objects: tuple[tuple[int, Box], ...] = ()


def clutter_scenes(clutter: Sequence[Clutter], synthetic: int, random: np.random.Generator) -> list[Scene]:
    """Return the stored pictures, with their holes painted over, then this many synthetic ones."""
    made = [Scene(synthesise(random), real=False) for _ in range(synthetic)]
    real = []
    for jpeg, holes in clutter:
        picture = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
        filler = cv2.resize(made[random.integers(synthetic)].picture, picture.shape[1::-1])
        for x, y, width, height in holes:
            hole = np.s_[max(int(y), 0) : max(int(y + height + 1), 0), max(int(x), 0) : max(int(x + width + 1), 0)]
            picture[hole] = filler[hole]
        real.append(Scene(picture, real=True))
    return real + made


def collage(
    scene: Scene, crops: Sequence[Crop], labels: np.ndarray, rotation: float, random: np.random.Generator
) -> Scene:
    """Paste views side by side on a scene. Each object is clutter to the others, and so are its own details."""
    picture, objects = cv2.resize(scene.picture, _COLLAGE_SIZE), []
    if random.random() < _BARE:
        picture = cv2.resize(cv2.resize(picture, (3, 2), interpolation=cv2.INTER_AREA), _COLLAGE_SIZE)
    across = int(random.integers(2, 5))
    side = _COLLAGE_SIZE[0] / across
    for row, column in np.ndindex(round(_COLLAGE_SIZE[1] / side), across):
        view = int(random.integers(len(crops)))
        x, y, width, height = crops[view].box
        middle = np.array([x + width / 2, y + height / 2])
        move = cv2.getRotationMatrix2D(
            tuple(middle), random.uniform(-rotation, rotation), random.uniform(0.5, 1) * side / max(width, height)
        )
        move[:, 2] += (column + 0.5) * side, (row + 0.5) * _COLLAGE_SIZE[1] / round(_COLLAGE_SIZE[1] / side)
        move[:, 2] -= middle
        mask = cv2.warpAffine(crops[view].mask, move, _COLLAGE_SIZE, flags=cv2.INTER_NEAREST)
        cv2.copyTo(cv2.warpAffine(crops[view].picture, move, _COLLAGE_SIZE), mask, picture)
        left, top, width, height = cv2.boundingRect(mask)
        objects.append((int(labels[view]), (left, top, width, height)))
    return Scene(picture, False, tuple(objects))


def synthesise(random: np.random.Generator) -> np.ndarray:
    """Draw "dead leaves": opaque shapes of all sizes, whose edges and flat patches are distributed as in photos."""
    height, width = _SYNTHETIC_SIZE
    canvas = np.full((2 * height, 2 * width, 3), random.integers(40, 220), np.uint8)
    vividness, upright = random.uniform(0.2, 1), random.random()
    for radius in np.sort(7 / random.uniform(0.025, 1, random.integers(_LEAVES // 4, _LEAVES)) ** 1.1)[::-1]:
        tint = random.normal(0, 0.6 * vividness * random.random() ** 2 + 0.03, 3)
        colour = np.clip(255 * random.random() ** 1.2 * np.exp(tint - tint.max()), 0, 255).tolist()
        centre, squash = random.random(2) * (2 * width, 2 * height), np.exp(random.normal(0, 0.7))
        angle = random.normal(0, 4) if random.random() < upright else random.uniform(0, 180)
        shape = (tuple(centre), (2 * radius * squash, 2 * radius / squash), angle)
        kind = random.random()
        if kind < 0.3:
            cv2.ellipse(canvas, shape, colour, cv2.FILLED)
        elif kind < 0.85:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), colour)
        else:
            cv2.polylines(canvas, [cv2.boxPoints(shape).astype(np.int32)], True, colour, int(random.integers(1, 6)))
    picture = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    for cells, depth in ((4, 0.25), (16, 0.1), (80, 0.08 * random.random())):
        shade = random.normal(0, depth, (cells * 3 // 4, cells)).astype(np.float32)
        picture *= np.exp(cv2.resize(shade, (width, height), interpolation=cv2.INTER_CUBIC))[..., None]
    return np.clip(picture + random.normal(0, 1.5, (height, width, 1)), 0, 255).astype(np.uint8)


def backdrops(scenes: Sequence[Scene], random: np.random.Generator) -> np.ndarray:
    """Return (n, BACKDROP, BACKDROP, 4) pieces of the scenes, at various sizes, to paint views on."""
    pieces = np.zeros((_BACKDROPS, BACKDROP, BACKDROP, 4), np.uint8)
    for piece in pieces:
        picture = scenes[int(random.integers(len(scenes)))].picture
        side = int(min(picture.shape[:2]) * random.uniform(0.25, 1))
        top, left = (random.integers(length - side + 1) for length in picture.shape[:2])
        piece[..., :3] = cv2.resize(
            picture[top : top + side, left : left + side], piece.shape[:2], interpolation=cv2.INTER_AREA
        )
    return pieces
