"""A view of an object, as the user gives it, and the checks on what it holds."""

import math
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import cv2
import numpy as np

from ..boxes import Box, inside
from ..errors import KeepsightError
from ..limits import LONGEST_LABEL, MOST_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

AnyPicture: TypeAlias = "np.ndarray | str | os.PathLike[str] | Image"
"""A uint8 array as OpenCV gives it (BGR, BGRA or grey), the path of a photo, or a PIL image."""

SMALLEST_SIDE = 4  # pixels of a box


@dataclass(frozen=True, eq=False, init=False, repr=False)
class View:
    """One object in one picture.

    `image` is a uint8 array as OpenCV gives it (BGR, BGRA or grey), the path of a photo, or a PIL image. A photo is
    turned upright by its EXIF, and kept as an array. `box` is x, y, width and height in the upright picture; without
    one, the picture is a crop of the object. `mask` has the picture's size and is not zero on the object; without one,
    transparency serves, or else it is estimated inside the box.

    Views that follow one another and show the same picture are one scene. What lies outside all their boxes, and
    outside the boxes in `ignore`, is learned as clutter.
    """

    image: np.ndarray
    label: str
    box: Box | None = None
    mask: np.ndarray | None = None
    ignore: Sequence[Box] = ()

    def __init__(
        self,
        image: AnyPicture,
        label: str,
        box: Box | None = None,
        mask: np.ndarray | None = None,
        ignore: Sequence[Box] = (),
    ) -> None:
        vars(self).update(image=_as_array(image, alpha=True), label=label, box=box, mask=mask, ignore=ignore)

    def __repr__(self) -> str:
        size = "x".join(map(str, self.image.shape[1::-1]))
        mask = "" if self.mask is None else ", with a mask"
        return f"<View of {self.label!r} in a {size} picture, box={self.box}{mask}>"


def _as_array(image: AnyPicture, alpha: bool) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    from . import photos  # workers get only arrays, and should not wait for Pillow

    if isinstance(image, str | os.PathLike):
        return photos.read_photo(os.fspath(image), alpha)
    if isinstance(image, photos.Image.Image):
        return photos.pillow_pixels(image, alpha)
    advice = "check that its file was read" if image is None else "convert it"
    raise KeepsightError(
        f"a picture must be a NumPy array, a path or a PIL image, not {type(image).__name__}; {advice}"
    )


def as_bgr(picture: AnyPicture) -> np.ndarray:
    """Return a picture as an upright array of three channels, or say what is wrong with it."""
    image = _as_array(picture, alpha=False)
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or channels not in (1, 3, 4) or not image.size:
        raise KeepsightError(f"a picture must be uint8 BGR, BGRA or grey, not {image.dtype} of shape {image.shape}")
    if image.shape[0] * image.shape[1] > MOST_PIXELS:
        raise KeepsightError(f"a picture may have at most {MOST_PIXELS:,} pixels; scale it down")
    return image if channels == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)


def checked_label(label: str) -> str:
    """Return the label in the one Unicode form that models use, so that names which look equal are equal."""
    if not isinstance(label, str) or not label.strip() or len(label) > LONGEST_LABEL:
        raise KeepsightError(f"a label must be text of 1 to {LONGEST_LABEL} characters, not {repr(label)[:40]}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise KeepsightError(f"the label {label!r} holds a control character; remove it")
    return unicodedata.normalize("NFC", label)


def given_mask(view: View) -> np.ndarray | None:
    """Return the view's mask as 0 or 255, from `mask` or else from an alpha channel that hides something."""
    if view.mask is not None:
        if np.shape(view.mask) != view.image.shape[:2]:
            raise KeepsightError(f"the mask of {view.label!r} must have its picture's shape, {view.image.shape[:2]}")
        return (np.asarray(view.mask) != 0).astype(np.uint8) * 255
    if view.image.ndim == 3 and view.image.shape[2] == 4 and view.image[..., 3].min() < 128:
        return (view.image[..., 3] >= 128).astype(np.uint8) * 255
    return None


def clipped_box(view: View, mask: np.ndarray | None) -> Box:
    """Return the part of the view's box that lies in its picture."""
    height, width = view.image.shape[:2]
    whole = (0, 0, width, height) if mask is None else cv2.boundingRect(mask)
    try:
        x, y, across, down = map(float, whole if view.box is None else view.box)
    except (TypeError, ValueError):
        raise KeepsightError(f"the box of {view.label!r} must be four numbers: x, y, width and height") from None
    box = inside((x, y, across, down), width, height)
    if not math.isfinite(x + y + across + down) or min(box[2:]) < SMALLEST_SIDE:
        raise KeepsightError(
            f"the box of {view.label!r}, {[x, y, across, down]}, covers less than {SMALLEST_SIDE} pixels each way of "
            f"its {width}x{height} picture; a box is x, y, width and height"
        )
    return box
