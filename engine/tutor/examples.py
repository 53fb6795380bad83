"""The tutor's examples, made from what the user taught. Learned views are left out, so that errors cannot add up."""

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..boxes import Box
from ..model import Model
from ..progress import Progress
from ..teaching.imagery.clutter import patched, synthesise
from ..teaching.material import Crop
from .classifier import Example
from .features import close_grid, descriptor, whole_grid
from .locator import Outline, second_moment
from .network import Network

_MOST_VIEWS = 24  # of one object
_MOST_NEGATIVES = 200
_MOST_CLUTTER = 8  # pictures
_SYNTHETIC = 2  # pictures of clutter
_CLUTTER_PATCHES = 600
_CLUTTER_BOXES = 60
_VARIANTS = 12  # of one object
_AS_DRAWN = 6.0  # weight of a view in its own surroundings, beside a variant
_CANVAS = 320  # pixels along a variant's side
_SIZES = 36, 60, 100  # pixels, the root of the object's area in a variant
_PATCHES = 100, 100, 49  # in a variant's grid: the last is as coarse as an object in a whole frame
_LEAST_TURN = 20  # degrees
_GOLDEN_ANGLE = 137.5  # degrees: its multiples spread evenly, however many are taken
_MISFRAMED = [(0, 0, 1, 0.45), (0, 0.55, 1, 0.45), (0, 0, 0.45, 1), (0.55, 0, 0.45, 1), (-0.4, -0.4, 1.8, 1.8)]
"""Boxes, in shares of the right one, that hold half of the object or much more than it."""


class Taught(NamedTuple):
    outlines: list[Outline]
    examples: list[Example]
    clutter: np.ndarray  # the second moment of its patches


def study(network: Network, model: Model, report: Progress) -> Taught:
    """Describe the drawn views, variants of them on other backgrounds, the negative examples and the clutter."""
    material, random = model._material, np.random.default_rng(0)
    drawn_clutter = [clutter for clutter in material.clutter if not clutter.learned]
    backgrounds = [patched(clutter, synthesise(random, vivid=False)) for clutter in drawn_clutter[:_MOST_CLUTTER]]
    backgrounds += [synthesise(random, vivid=number % 2 == 0) for number in range(_SYNTHETIC)]
    is_label = np.eye(len(model.labels))
    only_not = np.where(is_label, 0, np.nan)
    moment = second_moment(whole_grid(network, picture, _CLUTTER_PATCHES) for picture in backgrounds)
    outlines, examples = [], []
    for picture, box in _random_boxes(backgrounds, random):
        examples.append(Example(descriptor(network, picture, box), np.zeros(len(is_label))))
    for crop in material.negatives[-_MOST_NEGATIVES:]:
        examples.append(Example(descriptor(network, crop.picture, crop.box), only_not[model.labels.index(crop.label)]))
    for label, name in enumerate(model.labels):
        report("Studying the drawn views", label / len(model.labels))
        own = [crop for crop in material.views if crop.label == name]
        views = _spread([crop for crop in own if not crop.learned] or own, _MOST_VIEWS)
        random = np.random.default_rng(zlib.crc32(views[0].picture.tobytes()))
        for view in views:
            grid = close_grid(network, view.picture, view.box)
            outlines.append(Outline(label, grid, grid.coverage(view.mask), max(_AS_DRAWN / len(views), 1)))
            examples.append(Example(descriptor(network, view.picture, view.box), is_label[label]))
        for number in range(_VARIANTS):
            turn = ((number + 1) * _GOLDEN_ANGLE % 360 / 180 - 1) * np.clip(model.rotation, _LEAST_TURN, 180)
            background = backgrounds[random.integers(len(backgrounds))]
            picture, mask, box = _variant(views[number % len(views)], background, turn, number % 2 == 0, random)
            grid = close_grid(network, picture, box, _PATCHES[number % len(_PATCHES)])
            outlines.append(Outline(label, grid, grid.coverage(mask)))
            examples.append(Example(descriptor(network, picture, box), is_label[label]))
            if number < len(_MISFRAMED):
                wrong = _within(box, _MISFRAMED[number])
                examples.append(Example(descriptor(network, picture, wrong), only_not[label]))
    return Taught(outlines, examples, moment)


def _spread(views: list[Crop], most: int) -> list[Crop]:
    return views[:: math.ceil(len(views) / most)]


def _within(box: Box, shares: Box) -> Box:
    return box[0] + shares[0] * box[2], box[1] + shares[1] * box[3], shares[2] * box[2], shares[3] * box[3]


def _random_boxes(pictures: Sequence[np.ndarray], random: np.random.Generator) -> Iterator[tuple[np.ndarray, Box]]:
    for number in range(_CLUTTER_BOXES):
        picture = pictures[number % len(pictures)]
        size = random.uniform(0.1, 0.35, 2) * min(picture.shape[:2])
        x, y = random.uniform(0, picture.shape[1::-1] - size)
        yield picture, (x, y, size[0], size[1])


def _variant(
    view: Crop, background: np.ndarray, turn: float, mirrored: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Box]:
    """Return a view turned, stretched, relit and blurred on a piece of a background, with its mask and box."""
    x, y, width, height = view.box
    zoom = min(random.choice(_SIZES) / math.sqrt(width * height), 0.7 * _CANVAS / max(width, height))
    stretch = np.diag([np.exp(random.normal(0, 0.12)) * (-1 if mirrored else 1), 1])
    linear = stretch @ cv2.getRotationMatrix2D((0, 0), turn, zoom)[:, :2]
    move, size = np.column_stack([linear, _CANVAS / 2 - linear @ (x + width / 2, y + height / 2)]), (_CANVAS, _CANVAS)
    mask = cv2.warpAffine(view.mask, move, size)
    gain = np.exp(random.normal(0, 0.2) + random.normal(0, 0.06, 3))
    relit = np.clip(255 * (view.picture / 255) ** np.exp(random.normal(0, 0.25)) * gain, 0, 255).astype(np.uint8)
    side = int(min(background.shape[:2]) * random.uniform(0.5, 1))
    top, left = (random.integers(length - side + 1) for length in background.shape[:2])
    behind = cv2.resize(background[top : top + side, left : left + side], size, interpolation=cv2.INTER_AREA)
    opacity = mask.astype(np.float32) / 255
    pasted = cv2.blendLinear(
        cv2.warpAffine(relit, move, size, borderMode=cv2.BORDER_REPLICATE), behind, opacity, 1 - opacity
    )
    left, top, across, down = cv2.boundingRect(mask)
    return cv2.GaussianBlur(pasted, (0, 0), random.uniform(0.3, 1.2)), mask, (left, top, max(across, 1), max(down, 1))
