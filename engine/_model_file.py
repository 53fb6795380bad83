"""The model file: the teaching material, and beside it what was compiled from that."""

import io
import math
import os

import numpy as np
from PIL import Image

from ._archive import Arrays, Header, damaged, read_archive, write_archive
from ._compiled import RECIPE, Compiled
from ._detection import Box
from ._errors import KeepsightError
from ._teaching.material import CLUTTER_SIDE, LONGEST_CROP, MOST_CLUTTER, SMALLEST_CLUTTER, Clutter, Crop, Material
from ._view import checked_label

FORMAT = 1

_KIND = "model"


def write_model(path: str | os.PathLike[str], material: Material, compiled: Compiled) -> None:
    header: Header = {"recipe": RECIPE, "rotation": material.rotation}
    arrays = compiled.arrays()
    for group, crops in (("views", material.views), ("negatives", material.negatives)):
        header[group] = [{"label": crop.label, "box": crop.box} for crop in crops]
        arrays |= {f"{group}/{number}": np.dstack([crop.picture, crop.mask]) for number, crop in enumerate(crops)}
    header["clutter"] = [{"holes": clutter.holes} for clutter in material.clutter]
    arrays |= {
        f"clutter/{number}": np.frombuffer(clutter.jpeg, np.uint8) for number, clutter in enumerate(material.clutter)
    }
    write_archive(path, _KIND, FORMAT, header, arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[Material, Compiled | None]:
    """Return the material, and what was compiled from it unless that was for another release's features."""
    header, arrays = read_archive(path, _KIND, FORMAT)
    try:
        clutter = tuple(
            _clutter(entry, arrays[f"clutter/{number}"])
            for number, entry in enumerate(header["clutter"][:MOST_CLUTTER])
        )
        material = Material(
            _crops(header, arrays, "views"), _crops(header, arrays, "negatives"), clutter, float(header["rotation"])
        )
        labels = [material.labels.index(crop.label) for crop in material.views + material.negatives]
        if header["recipe"] != RECIPE:
            return material, None
        compiled = Compiled.from_arrays(material.labels, arrays)
        if compiled.fitted and compiled.fitted.views.labels.tolist() != labels:
            raise ValueError("the compiled views are not the stored ones")
    except (
        KeepsightError,
        Image.DecompressionBombError,
        KeyError,
        OSError,
        OverflowError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(str(path), _KIND) from error
    return material, compiled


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
        fits = (
            min(box[:2]) >= 0 and min(box[2:]) >= 1 and box[0] + box[2] <= columns + 1 and box[1] + box[3] <= rows + 1
        )
        if (
            pixels.dtype != np.uint8
            or channels != 4
            or max(rows, columns) > LONGEST_CROP
            or not fits
            or not pixels[..., 3].any()
        ):
            raise ValueError("a view is not a crop with a box and a mask")
        crops.append(Crop(checked_label(entry["label"]), pixels[..., :3].copy(), box, pixels[..., 3].copy()))
    return tuple(crops)


def _clutter(entry: Header, jpeg: np.ndarray) -> Clutter:
    with Image.open(io.BytesIO(jpeg.tobytes()), formats=["JPEG"]) as picture:
        if not SMALLEST_CLUTTER <= min(picture.size) <= max(picture.size) <= CLUTTER_SIDE:
            raise ValueError("a clutter picture has the wrong size")
    return Clutter(jpeg.tobytes(), tuple(map(_box, entry["holes"])))
