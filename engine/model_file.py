"""The model file: the teaching material, and beside it what was compiled from that."""

import io
import math
import os

import numpy as np
from PIL import Image

from .boxes import Box
from .compiled import RECIPE, Compiled
from .errors import KeepsightError
from .files.archive import Arrays, Header, damaged, read_archive, write_archive
from .pictures.view import checked_label
from .teaching.basis import Basis
from .teaching.material import (
    CLUTTER_SIDE,
    LONGEST_CROP,
    MOST_CLUTTER,
    MOST_LEARNED_CLUTTER,
    SMALLEST_CLUTTER,
    Clutter,
    Crop,
    Material,
)

FORMAT = 3

_KIND = "model"
_DAMAGE = KeepsightError, Image.DecompressionBombError, KeyError, OSError, OverflowError, TypeError, ValueError


def write_model(path: str | os.PathLike[str], material: Material, basis: Basis | None, compiled: Compiled) -> None:
    """The file is not compressed, since that would take longer than the change that is being saved."""
    header: Header = {"recipe": RECIPE, "rotation": material.rotation, "entries": compiled.listing()}
    header["names"] = list(material.names.items())
    arrays = compiled.arrays() | (basis.arrays() if basis else {})
    for group, crops in (("views", material.views), ("negatives", material.negatives)):
        header[group] = [{"label": crop.label, "box": crop.box, "learned": crop.learned} for crop in crops]
        arrays |= {f"{group}/{number}": np.dstack([crop.picture, crop.mask]) for number, crop in enumerate(crops)}
    for group, pictures in (("clutter", material.clutter), ("basis", basis.clutter if basis else ())):
        header[group] = [{"picture": one.id, "holes": one.holes, "learned": one.learned} for one in pictures]
        arrays |= {f"clutter/{one.id}": np.frombuffer(one.jpeg, np.uint8) for one in pictures}
    write_archive(path, _KIND, FORMAT, header, arrays, compress=False)


def read_model(path: str | os.PathLike[str]) -> tuple[Material, Basis | None, Compiled]:
    """Return the material, and what was made from it unless that was for another release's features."""
    header, arrays = read_archive(path, _KIND, FORMAT)
    try:
        for migration in _MIGRATIONS[header["version"] - 1 :]:
            header = migration(header)
        crops = _crops(header, arrays, "views"), _crops(header, arrays, "negatives")
        names = {str(id): checked_label(label) for id, label in header["names"]}
        material = Material(*crops, _clutter(header["clutter"], arrays), float(header["rotation"]), names)
        if any(crop.label not in material.labels for crop in material.negatives):
            raise ValueError("a negative example belongs to no object")
        if header["recipe"] != RECIPE or not material.views:
            return material, None, Compiled()
        compiled = Compiled.from_arrays(header["entries"], arrays, [crop.id for crop in material.views if crop.learned])
        if compiled.shared is None or {entry.id for entry in compiled.entries} != {c.id for c in sum(crops, ())}:
            raise ValueError("the compiled views are not the stored ones")
        basis = Basis.from_arrays(_clutter(header["basis"], arrays), compiled.shared, arrays)
    except _DAMAGE as error:
        raise damaged(str(path), _KIND) from error
    return material, basis, compiled


def _from_version_1(header: Header) -> Header:
    """Version 1 numbered its clutter, and had learned nothing by itself. Its arrays are for other features."""
    given = {group: [{**entry, "learned": 0} for entry in header[group]] for group in ("views", "negatives")}
    clutter = [{**entry, "picture": number, "learned": 0} for number, entry in enumerate(header["clutter"])]
    return {**header, **given, "clutter": clutter, "recipe": 1}


def _from_version_2(header: Header) -> Header:
    """Version 2 had no ids, so each object's label becomes its id."""
    return {**header, "names": []}


_MIGRATIONS = _from_version_1, _from_version_2


def _box(numbers: list[float]) -> Box:
    x, y, width, height = map(float, numbers)
    if not math.isfinite(x + y + width + height):
        raise ValueError("a box is not finite")
    return x, y, width, height


def _crops(header: Header, arrays: Arrays, group: str) -> tuple[Crop, ...]:
    crops = []
    for number, entry in enumerate(header[group]):
        pixels, box = arrays[f"{group}/{number}"], _box(entry["box"])
        rows, columns, channels = pixels.shape
        x, y, width, height = box
        is_crop = pixels.dtype == np.uint8 and channels == 4 and max(rows, columns) <= LONGEST_CROP
        fits = min(x, y) >= 0 and min(width, height) >= 1 and x + width <= columns + 1 and y + height <= rows + 1
        if not (is_crop and fits and pixels[..., 3].any()):
            raise ValueError("a view is not a crop with a box and a mask")
        picture, mask = pixels[..., :3].copy(), pixels[..., 3].copy()
        crops.append(Crop(checked_label(entry["label"]), picture, box, mask, int(entry["learned"])))
    return tuple(crops)


def _clutter(entries: list[Header], arrays: Arrays) -> tuple[Clutter, ...]:
    pictures = []
    for entry in entries[: MOST_CLUTTER + MOST_LEARNED_CLUTTER]:
        jpeg = arrays[f"clutter/{entry['picture']}"].tobytes()
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            if not SMALLEST_CLUTTER <= min(picture.size) <= max(picture.size) <= CLUTTER_SIDE:
                raise ValueError("a clutter picture has the wrong size")
        pictures.append(Clutter(jpeg, tuple(map(_box, entry["holes"])), int(entry["learned"])))
    return tuple(pictures)
