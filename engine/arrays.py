"""Groups of arrays on their way to and from a file. Kernels check no index, so whatever is read is checked here.

A group is a named tuple. Each of its fields is another group, or an array that is annotated with its `Form`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

FAR = 1e6  # no real value comes near, and products of such values stay finite

_ALIGNMENT = 64  # bytes; a cell then lies in one cache line


class Form(NamedTuple):
    """What a stored array must be like. A name in `shape`, or as `below`, stands for a count on which all agree."""

    dtype: type
    shape: tuple[int | str, ...]
    least: float = -FAR
    below: float | str = FAR

    def checked(self, array: np.ndarray, counts: dict[str, int]) -> np.ndarray:
        """Return an aligned copy, or raise ValueError. The first array to have a count adds it to `counts`."""
        sides = zip(self.shape, array.shape, strict=True)
        shape = tuple(counts.setdefault(side, length) if isinstance(side, str) else side for side, length in sides)
        if array.dtype != self.dtype or array.shape != shape:
            raise ValueError("an array has the wrong type or shape")
        below = counts[self.below] if isinstance(self.below, str) else self.below
        if array.size and not self.least <= array.min().item() <= array.max().item() < below:
            raise ValueError("an array has a value out of range")
        return aligned(array)


def aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that starts on a cache line."""
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def flattened(group: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Return the arrays in a group, under names such as "colour.parts.weights"."""
    if isinstance(group, np.ndarray):
        return {prefix.removesuffix("."): group}
    arrays: dict[str, np.ndarray] = {}
    for field, value in group._asdict().items():
        arrays |= flattened(value, f"{prefix}{field}.")
    return arrays


def grouped(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """Undo `flattened`."""
    if not hasattr(kind, "_fields"):
        return arrays[prefix.removesuffix(".")]
    return kind(*(grouped(inner, arrays, f"{prefix}{field}.") for field, inner in kind.__annotations__.items()))


def forms_of(kind: Any, prefix: str = "") -> dict[str, Form]:
    """Return the form of every array in a kind of group, by its flattened name."""
    found: dict[str, Form] = {}
    for field, inner in kind.__annotations__.items():
        name = prefix + field
        found |= forms_of(inner, f"{name}.") if hasattr(inner, "_fields") else {name: inner.__metadata__[0]}
    return found


def restored(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "", **counts: int) -> Any:
    """Do as `grouped` for arrays from a file. Raise KeyError or ValueError unless each has its form."""
    forms = forms_of(kind, prefix)
    return grouped(kind, {name: form.checked(arrays[name], counts) for name, form in forms.items()}, prefix)
