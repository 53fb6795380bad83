"""Checking the arrays of a stored identifier or gallery before anything computes with them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import KeepsightError

_LARGEST_VALUE = 1e6  # far above any fitted value, and far below what would overflow


def require(holds: bool, what: str) -> None:
    """Refuse the file unless this holds of its `what`."""
    if not holds:
        raise ValueError(what)


def take(arrays: Mapping[str, np.ndarray], name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """Return the named array, if it has this type and shape (None is any length) and only sane values."""
    require(name in arrays, name)
    array = arrays[name]
    require(array.dtype == dtype and array.ndim == len(shape), name)
    require(all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)), name)
    require(array.dtype == np.uint8 or bool(np.all((array >= -_LARGEST_VALUE) & (array <= _LARGEST_VALUE))), name)
    return np.array(array, order="C")


@contextmanager
def refusing_damage(path: Path | str, remedy: str) -> Iterator[None]:
    """Turn a failed `require` or `take` into the user's message."""
    try:
        yield
    except ValueError as error:
        raise KeepsightError(f"{path} is damaged (in its {error}); {remedy}") from None
