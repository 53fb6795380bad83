"""What a model keeps of its teaching: a crop and a mask for each view, and a bounded sample of clutter."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..boxes import Box, scaled
from ..errors import KeepsightError
from ..limits import MOST_OBJECTS, MOST_VIEWS
from ..names import Table, including
from ..pictures.view import AnyPicture, View, as_bgr, checked_label, clipped_box, given_mask
from .masks import estimate_mask

CROP_SIDE = 112  # pixels, the root of a box's area; larger views are scaled down to it
LONGEST_CROP = 1024  # pixels
CLUTTER_SIDE = 640  # pixels along a clutter picture's longer side, at most
MOST_CLUTTER = 40  # pictures that the user gave
MOST_LEARNED_CLUTTER = 16

_MARGIN = 0.2  # of the root of a box's area, kept around it
_LEAST_CLUTTER = 0.3  # of a picture must lie outside its boxes, or it is a crop
SMALLEST_CLUTTER = 48  # pixels along the shorter side
_JPEG_QUALITY = 88


@dataclass(frozen=True, eq=False)
class Crop:
    """A view as it is kept. `learned` is 0 if the user gave it, and else the round of learning that found it."""

    label: str
    picture: np.ndarray
    box: Box
    mask: np.ndarray
    learned: int = 0
    id: str = ""  # names the picture, box and mask, and so outlasts a rename

    def __post_init__(self) -> None:
        if not self.id:
            content = (
                np.array([*self.mask.shape, *self.box], "<f8").tobytes() + self.picture.tobytes() + self.mask.tobytes()
            )
            object.__setattr__(self, "id", _name_of(content))


class Clutter(NamedTuple):
    """A picture, and the boxes in it that are not clutter. `learned` is as for a `Crop`."""

    jpeg: bytes
    holes: tuple[Box, ...]
    learned: int = 0

    @property
    def id(self) -> str:
        return _name_of(self.jpeg)


@dataclass(frozen=True)
class Material:
    """Everything from which a model can be compiled again."""

    views: tuple[Crop, ...] = ()
    negatives: tuple[Crop, ...] = ()
    clutter: tuple[Clutter, ...] = ()
    rotation: float = 0.0
    names: Table = field(default_factory=dict)
    """The label of each object that the model has ever held, by its id."""

    def __post_init__(self) -> None:
        if not 0 <= self.rotation <= 360:
            raise KeepsightError(f"rotation must be from 0 to 180 degrees, not {self.rotation}")
        if len(self.views) + len(self.negatives) > MOST_VIEWS:
            raise KeepsightError(f"a model may hold at most {MOST_VIEWS:,} views; leave out those that look alike")
        if len(self.labels) > MOST_OBJECTS:
            raise KeepsightError(f"a model may hold at most {MOST_OBJECTS} objects; split them over several")
        object.__setattr__(self, "names", including(self.names, self.labels))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({view.label for view in self.views}))

    def with_views(self, views: tuple[Crop, ...]) -> "Material":
        """Return this with other views. An object that has none left takes its negative examples with it."""
        labels = {view.label for view in views}
        return replace(self, views=views, negatives=tuple(crop for crop in self.negatives if crop.label in labels))

    def extended(self, views: Iterable[View], background: Iterable[AnyPicture]) -> "Material":
        """Return this with more views and clutter. Each picture is shrunk as it comes, so any number may follow."""
        material = self
        for scene in _scenes(views):
            material = replace(material, views=(*material.views, *map(crop_of, scene)))
            masks = [given_mask(view) for view in scene]
            holes = [clipped_box(view, mask) for view, mask in zip(scene, masks, strict=True)]
            cut_out = scene[0].image.ndim == 3 and scene[0].image.shape[2] == 4 and masks[0] is not None
            if not cut_out and all(view.box is not None for view in scene):
                ignored = [box for view in scene for box in view.ignore]
                material = material.with_clutter(scene[0].image, [*holes, *ignored])
        for picture in _pictures(background):
            material = material.with_clutter(picture, [])
        return material

    def with_clutter(self, image: AnyPicture, holes: Sequence[Box], learned: int = 0) -> "Material":
        """Past the limit, a hash picks the pictures that stay: a fair sample, whatever their order.

        Learned pictures have a limit of their own, and so never push out the user's.
        """
        picture = as_bgr(image)
        height, width = picture.shape[:2]
        zoom = min(CLUTTER_SIDE / max(height, width), 1)
        if min(height, width) * zoom < SMALLEST_CLUTTER:
            return self
        small = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        kept = {stored.jpeg: stored for stored in self.clutter}
        known = kept.get(jpeg, Clutter(jpeg, (), learned))
        all_holes = tuple(sorted({*known.holes, *(scaled(hole, zoom, zoom) for hole in holes)}))
        kept[jpeg] = Clutter(jpeg, all_holes, min(known.learned, learned))
        if sum(hole[2] * hole[3] for hole in all_holes) > (1 - _LEAST_CLUTTER) * small[..., 0].size:
            del kept[jpeg]
        ranked = sorted(kept.values(), key=lambda stored: zlib.crc32(stored.jpeg))
        given, found = ([stored for stored in ranked if bool(stored.learned) == kind] for kind in (False, True))
        return replace(self, clutter=(*given[:MOST_CLUTTER], *found[:MOST_LEARNED_CLUTTER]))


def crop_of(view: View) -> Crop:
    """Cut out a view with a margin, and give it a mask."""
    label, picture, mask = checked_label(view.label), as_bgr(view.image), given_mask(view)
    x, y, width, height = clipped_box(view, mask)
    side = math.sqrt(width * height)
    left, top = max(math.floor(x - _MARGIN * side), 0), max(math.floor(y - _MARGIN * side), 0)
    around = np.s_[top : math.ceil(y + height + _MARGIN * side), left : math.ceil(x + width + _MARGIN * side)]
    zoom = min(CROP_SIDE / side, LONGEST_CROP / max(picture[around].shape), 1)
    if min(width, height) * zoom < 2:
        raise KeepsightError(f"the box of {label!r} is too thin, {width:.0f}x{height:.0f} pixels; check it")
    small = cv2.resize(picture[around], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    box = scaled((x - left, y - top, width, height), zoom, zoom)
    if mask is None:
        return Crop(label, small, box, estimate_mask(small, box))
    inside = np.zeros(small.shape[:2], np.uint8)
    inside[round(box[1]) : round(box[1] + box[3]), round(box[0]) : round(box[0] + box[2])] = 255
    inside[cv2.resize(mask[around], small.shape[1::-1], interpolation=cv2.INTER_AREA) < 128] = 0
    if not inside.any():
        raise KeepsightError(f"the mask of {label!r} is empty inside its box; it must be non-zero on the object")
    return Crop(label, small, box, inside)


def _name_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _pictures(background: Any) -> Iterable[AnyPicture]:
    """A picture that is given alone counts as a list of one."""
    if isinstance(background, np.ndarray):
        return background if background.ndim == 4 else [background]
    return background if isinstance(background, Iterable) and not isinstance(background, str) else [background]


def _scenes(views: Iterable[View]) -> Iterator[list[View]]:
    scene: list[View] = []
    for view in views:
        if not isinstance(view, View):
            raise KeepsightError(f"views must be View objects, not {type(view).__name__}")
        if scene and view.image is not scene[0].image and not np.array_equal(view.image, scene[0].image):
            yield scene
            scene = []
        scene.append(view)
        if len(scene) > MOST_VIEWS:
            raise KeepsightError(f"a model may hold at most {MOST_VIEWS:,} views; leave out those that look alike")
    if scene:
        yield scene
