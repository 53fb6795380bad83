"""Pairs of crops: the CSV file that lists them, and their photos at the small size at which they are compared."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.identify.maps import standard_crop
from keepsight.engine.pictures.photos import read_photo
from keepsight.engine.progress import Progress

from ..datasets.documents import read_text

MOST_ROWS = 1_000_000

_SIDES = ("left", "right")
_SAME = "same"
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # rows, to leave room for a title and notes
_ANSWERS: dict[object, bool] = {
    **dict.fromkeys((1.0, "true", "t", "yes", "y", "same"), True),
    **dict.fromkeys((0.0, "false", "f", "no", "n", "different"), False),
}


class Pair(NamedTuple):
    """Two photos: their `names` as the file has them, their `paths`, and the `place` to cite in a message."""

    names: tuple[str, ...]
    paths: tuple[Path, ...]
    same: bool | None
    place: str

    @contextmanager
    def cited(self) -> Iterator[None]:
        """Name this row in the message of whatever goes wrong with its photos."""
        try:
            yield
        except KeepsightError as error:
            raise KeepsightError(f"{self.place}: {error}") from None


def read_pairs(path: Path, labelled: bool) -> list[Pair]:
    """Read a file with the columns `left`, `right` and, if `labelled`, `same`. Paths start from the file's folder."""
    wanted = (*_SIDES, _SAME) if labelled else _SIDES
    try:
        header, rows = _table(path, read_text(path))
        for name in wanted:
            if header.count(name) != 1:
                fault = "two columns" if name in header else "no column"
                raise KeepsightError(f"{path} has {fault} named `{name}`; its header must be {','.join(wanted)}")
        pairs = []
        for number, cells in rows:
            if _is_data(cells, header):
                pairs.append(_pair(cells, header, wanted, path.parent, f"{path}, row {number}"))
            if len(pairs) > MOST_ROWS:
                raise KeepsightError(f"{path} has more than {MOST_ROWS:,} pairs; split it")
    except csv.Error as error:
        raise KeepsightError(f"{path} is not valid CSV ({error}); save it again as CSV") from None
    if not pairs:
        raise KeepsightError(f"{path} has no pairs; add a row for each, under the header")
    if labelled and len({pair.same for pair in pairs}) == 1:
        has, lacks = ("same", "0") if pairs[0].same else ("different", "1")
        raise KeepsightError(f"{path} has only one class: every pair is {has}; add pairs whose `same` is {lacks}")
    return pairs


def _table(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """Return the header and the numbered rows under it. The delimiter is the one that gives the best header."""
    tables = []
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        for number, cells in rows:
            header = _lowered(cells)
            known = len({*_SIDES, _SAME} & set(header))
            if known > 1:
                return header, rows
            if known:
                tables.append(header)
            if number >= _HEADER_WITHIN:
                break
    if tables:
        return tables[0], iter(())
    raise KeepsightError(f"{path} has no columns named `left` and `right`; make its first row left,right,same")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return enumerate(([cell.strip() for cell in cells] for cells in reader), start=1)


def _lowered(cells: Sequence[str]) -> list[str]:
    return [cell.lower() for cell in cells]


def _is_data(cells: list[str], header: list[str]) -> bool:
    """Not so: an empty row, a `#` comment, and the header again where two files were joined."""
    is_comment = bool(cells) and cells[0].startswith("# ")
    return any(cells) and not is_comment and _lowered(cells) != header


def _pair(cells: list[str], header: list[str], wanted: Sequence[str], folder: Path, place: str) -> Pair:
    if any(cells[len(header) :]):
        raise KeepsightError(f"{place} has more cells than the header; put quotes around a path that holds a comma")
    values = dict(zip(header, cells, strict=False))
    for name in wanted:
        if not values.get(name):
            raise KeepsightError(f"{place} has nothing under `{name}`; fill it in, or remove the row")
    same = _answer(values[_SAME]) if _SAME in wanted else None
    if _SAME in wanted and same is None:
        raise KeepsightError(f"{place}: `same` is {values[_SAME]!r}; write 1 for the same object, 0 for different ones")
    names = tuple(values[side] for side in _SIDES)
    paths = tuple(folder / name.replace("\\", "/") for name in names)
    for name, photo in zip(names, paths, strict=True):
        if not os.path.isfile(photo):  # unlike Path.is_file, it takes a name that is too long
            raise KeepsightError(f"{place}: there is no image {name!r}; paths start from {folder.resolve()}")
    return Pair(names, paths, same, place)


def _answer(text: str) -> bool | None:
    try:
        return _ANSWERS.get(float(text.replace(",", ".")))
    except ValueError:
        return _ANSWERS.get(text.lower())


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
