"""The basis: all that a model learns from clutter alone. Views are compiled against it, one at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from ..arrays import Form, flattened, restored
from ..files.archive import Arrays
from ..search.layout import CELL_BYTES, FINE_BYTES, GRID, NODE_BYTES, SPACES, WINDOW_BYTES, Shared
from .material import Clutter

REACH = 4  # cells; clutter that lies farther apart is taken to be independent


class Statistics(NamedTuple):
    """How clutter looks to each stage of the search, and how much it varies."""

    window_mean: Annotated[np.ndarray, Form(np.float32, (WINDOW_BYTES,))]
    window_covariance: Annotated[np.ndarray, Form(np.float32, (WINDOW_BYTES, WINDOW_BYTES))]
    neighbours: Annotated[np.ndarray, Form(np.float32, (2 * REACH + 1, 2 * REACH + 1, CELL_BYTES, CELL_BYTES))]
    """The covariance of a cell with the one so far down and across."""
    weights: Annotated[np.ndarray, Form(np.float32, (2, SPACES), 0)]
    """Of the continuous distance, in colour and in grey."""
    spread: Annotated[np.ndarray, Form(np.float32, (SPACES,), 1)]
    """How far a part's variants usually lie from it, in each feature space."""
    patch_mean: Annotated[np.ndarray, Form(np.float32, (NODE_BYTES,))]  # of a block of the alignment's descriptor
    patch_spectrum: Annotated[np.ndarray, Form(np.float32, (GRID, GRID, NODE_BYTES, NODE_BYTES))]
    """Its covariance at each pair of frequencies."""
    fine_means: Annotated[np.ndarray, Form(np.float32, (2, FINE_BYTES))]
    """Of whitened fine descriptors, in colour and in grey."""


@dataclass(frozen=True, eq=False)
class Basis:
    """`clutter` is the pictures on which it was fitted. The model may have been given others since."""

    clutter: tuple[Clutter, ...]
    statistics: Statistics
    shared: Shared

    def arrays(self) -> Arrays:
        """Return the statistics. What is `shared` is stored with the compiled views."""
        return flattened(self.statistics, "statistics.")

    @classmethod
    def from_arrays(cls, clutter: tuple[Clutter, ...], shared: Shared, arrays: Mapping[str, np.ndarray]) -> "Basis":
        return cls(clutter, restored(Statistics, arrays, "statistics."), shared)
