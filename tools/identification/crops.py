"""Reading the photos that pairs and folders name, at the small size at which they are compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.engine.identify.maps import standard_crop
from keepsight.engine.pictures.photos import read_photo
from keepsight.engine.progress import Progress

from .pairs import Pair


class PairedCrops(NamedTuple):
    """`crops`, the `pairs` (count, 2) of their indexes, and whether each pair shows the `same` object."""

    crops: list[np.ndarray]
    pairs: np.ndarray
    same: np.ndarray


def read_crop(path: Path) -> np.ndarray:
    """Read a photo, and keep no more of it than is compared."""
    return standard_crop(read_photo(path))


def read_paired_crops(pairs: Sequence[Pair], report: Progress) -> PairedCrops:
    """Read each photo once."""
    crops: list[np.ndarray] = []
    indexes: dict[Path, int] = {}
    for done, pair in enumerate(pairs):
        report("Reading photos", done / len(pairs))
        for path in pair.paths:
            if path not in indexes:
                indexes[path] = len(crops)
                with pair.cited():
                    crops.append(read_crop(path))
    paired = np.array([[indexes[path] for path in pair.paths] for pair in pairs])
    return PairedCrops(crops, paired, np.array([pair.same for pair in pairs]))
