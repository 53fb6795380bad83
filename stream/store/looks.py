"""The files in which each live source's looks outlast a restart."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveInt

from keepsight.engine import KeepsightError
from keepsight.engine.files.archive import damaged, pack, read_archive
from keepsight.engine.files.writing import write_atomically
from keepsight.engine.looks.look import SCENE_SIZE, WHOLE, Look

from ..logs import Trouble, log
from ..monitoring.planning.plan import THUMBNAIL_SHAPE
from ..monitoring.recollection import Known, Recollection
from ..monitoring.tracks.bystanders import Witness
from ..records import Fraction, Positive
from .layout import looks_path

_KIND, _VERSION = "file of looks", 1
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 3600.0  # seconds between two savings; few, to spare a memory card
_PAUSE_GROWTH = 1.5  # for a source whose looks keep changing
_BUSY_PAUSE = 60.0

_Box = tuple[FiniteFloat, FiniteFloat, Positive, Positive]
_Shift = tuple[FiniteFloat, FiniteFloat]


class _Header(BaseModel, defer_build=True):
    size: tuple[PositiveInt, PositiveInt]
    known: list[tuple[str, int, Fraction, _Box, bool]]
    witnesses: list[tuple[str, list[_Box]]]
    anchor_shift: _Shift
    shifts: list[tuple[tuple[_Shift, ...], _Shift]]


class LooksStore:
    """Writes in a thread of its own, so that a slow disk delays no record."""

    def __init__(self, folder: Path, errors: Trouble) -> None:
        self._folder, self._errors = folder, errors
        self._writer = ThreadPoolExecutor(1)
        self._saved: dict[str, tuple[object, float, float]] = {}  # by source: what, when, and the pause before the next

    def load(self, source: str) -> Recollection | None:
        path = self._folder / looks_path(source)
        try:
            return _read(path) if path.exists() else None
        except KeepsightError as error:
            log.warning("%s starts without its looks: %s", source, error)
            return None

    def save(self, source: str, recollection: Recollection, at_once: bool = False) -> None:
        """Store a recollection, if its objects, their looks or the camera have changed, or it is old."""
        content = [(one.track, one.has_gone, one.looks) for one in recollection.known], recollection.shifts
        saved, when, pause = self._saved.get(source, (([], {}), -math.inf, 0.0))
        age = time.monotonic() - when
        if at_once or age >= _LONGEST_PAUSE or (content != saved and age >= pause):
            pause = min(_PAUSE_GROWTH * pause, _BUSY_PAUSE) if age < 2 * _BUSY_PAUSE else _SHORTEST_PAUSE
            self._saved[source] = content, time.monotonic(), pause
            self._writer.submit(self._write, self._folder / looks_path(source), recollection)

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, path: Path, recollection: Recollection) -> None:
        size, known, witnesses, anchor, anchor_shift, shifts = recollection
        header = {
            "size": size,
            "known": [one[:-1] for one in known],
            "witnesses": [(id, witness.boxes) for id, witness in witnesses.items()],
            "anchor_shift": (anchor_shift.real, anchor_shift.imag),
            "shifts": [(points, (shift.real, shift.imag)) for points, shift in shifts.items()],
        }
        arrays = {} if anchor is None else {"anchor": anchor}
        arrays |= {f"witness/{number}": witness.image for number, witness in enumerate(witnesses.values())}
        for number, one in enumerate(known):
            arrays[f"pixels/{number}"] = np.stack([look.pixels for look in one.looks])
            arrays[f"scenes/{number}"] = np.stack([look.scene for look in one.looks])
        try:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, pack(_KIND, _VERSION, header, arrays))
        except (KeepsightError, OSError) as error:
            self._errors.report(f"Cannot store the looks: {error}")


def _read(path: Path) -> Recollection:
    stored, arrays = read_archive(path, _KIND, _VERSION)

    def pixels(name: str, *shape: int) -> np.ndarray:
        """A length of 0 stands for any."""
        array = arrays[name]
        fits = all(found == wanted or (found and not wanted) for found, wanted in zip(array.shape, shape, strict=True))
        if array.dtype != np.uint8 or not fits:
            raise ValueError(name)
        return array

    def looks(number: int) -> list[Look]:
        both = pixels(f"pixels/{number}", 0, WHOLE, WHOLE, 3), pixels(f"scenes/{number}", 0, *SCENE_SIZE[::-1], 3)
        return [Look(*pair) for pair in zip(*both, strict=True)]

    try:
        header = _Header.model_validate(stored)
        return Recollection(
            header.size,
            [Known(*row, looks(number)) for number, row in enumerate(header.known)],
            {
                id: Witness(pixels(f"witness/{number}", 0, 0, 3), boxes)
                for number, (id, boxes) in enumerate(header.witnesses)
            },
            pixels("anchor", *THUMBNAIL_SHAPE) if "anchor" in arrays else None,
            complex(*header.anchor_shift),
            {points: complex(*shift) for points, shift in header.shifts},
        )
    except (KeyError, ValueError):
        raise damaged(str(path), _KIND) from None
