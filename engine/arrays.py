"""Groups of arrays on their way to and from a file. Kernels check no index, so whatever is read is checked here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .files.archive import Arrays
from .search.layout import aligned

FAR = 1e6  # no real value comes near, and products of such values stay finite


class Form(NamedTuple):
    """What an array must be like. A name in `shape`, or as `below`, stands for a count on which all must agree."""

    dtype: type
    shape: tuple[int | str, ...]
    least: float = -FAR
    below: float | str = FAR


Forms = Mapping[type, Mapping[str, Form]]
"""For each kind of named tuple that holds arrays, the form of each."""


def flattened(group: Any, prefix: str = "") -> Arrays:
    """Return the arrays in nested named tuples, under names such as "colour.parts.weights"."""
    if isinstance(group, np.ndarray):
        return {prefix.removesuffix("."): group}
    arrays: Arrays = {}
    for field, value in group._asdict().items():
        arrays |= flattened(value, f"{prefix}{field}.")
    return arrays


def grouped(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """Undo `flattened`."""
    if kind is np.ndarray:
        return arrays[prefix.removesuffix(".")]
    return kind(*(grouped(inner, arrays, f"{prefix}{field}.") for field, inner in kind.__annotations__.items()))


def forms_of(kind: Any, forms: Forms, prefix: str = "") -> dict[str, Form]:
    """Return the form of every array in a kind of group, by its flattened name."""
    found: dict[str, Form] = {}
    for field, inner in kind.__annotations__.items():
        name = prefix + field
        found |= {name: forms[kind][field]} if inner is np.ndarray else forms_of(inner, forms, f"{name}.")
    return found


def checked(arrays: Mapping[str, np.ndarray], forms: Mapping[str, Form], counts: Mapping[str, int]) -> Arrays:
    """Return the arrays that `forms` names. Raise KeyError or ValueError unless each has its form."""
    for name, form in forms.items():
        array, below = arrays[name], counts[form.below] if isinstance(form.below, str) else form.below
        shape = tuple(counts[side] if isinstance(side, str) else side for side in form.shape)
        if array.dtype != form.dtype or array.shape != shape:
            raise ValueError(f"{name} has the wrong type or shape")
        if not form.least <= array.min().item() <= array.max().item() < below:
            raise ValueError(f"{name} has a value out of range")
    return {name: aligned(arrays[name]) for name in forms}
