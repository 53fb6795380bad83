"""The basis: all that a model learns from clutter alone. Views are compiled against it, one at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Form, checked, flattened, forms_of, grouped
from ..compiled import Shared
from ..files.archive import Arrays
from ..search.layout import CELL_BYTES, FINE_BYTES, GRID, NODE_BYTES, SPACES, WINDOW_BYTES
from .material import Clutter

REACH = 4  # cells; clutter that lies farther apart is taken to be independent


class Statistics(NamedTuple):
    """How clutter looks to each stage of the search, and how much it varies."""

    window_mean: np.ndarray
    window_covariance: np.ndarray
    neighbours: np.ndarray  # the covariance of a cell with the one so far down and across
    weights: np.ndarray  # of the continuous distance, in colour and in grey
    spread: np.ndarray  # how far a part's variants usually lie from it, in each feature space
    patch_mean: np.ndarray  # of a block of the alignment's descriptor
    patch_spectrum: np.ndarray  # its covariance at each pair of frequencies
    fine_means: np.ndarray  # of whitened fine descriptors, in colour and in grey


_FORMS = forms_of(
    Statistics,
    {
        Statistics: {
            "window_mean": Form(np.float32, (WINDOW_BYTES,)),
            "window_covariance": Form(np.float32, (WINDOW_BYTES, WINDOW_BYTES)),
            "neighbours": Form(np.float32, (2 * REACH + 1, 2 * REACH + 1, CELL_BYTES, CELL_BYTES)),
            "weights": Form(np.float32, (2, SPACES), 0),
            "spread": Form(np.float32, (SPACES,), 1),
            "patch_mean": Form(np.float32, (NODE_BYTES,)),
            "patch_spectrum": Form(np.float32, (GRID, GRID, NODE_BYTES, NODE_BYTES)),
            "fine_means": Form(np.float32, (2, FINE_BYTES)),
        }
    },
    "statistics.",
)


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
        return cls(clutter, grouped(Statistics, checked(arrays, _FORMS, {}), "statistics."), shared)
