"""The direction that tells all the cells of a pose from clutter.

Clutter looks the same everywhere, so its covariance over any lattice of cells follows from how a cell varies with its
neighbours (Hariharan, Malik and Ramanan 2012). One estimate thus serves poses of every shape.
"""

from collections.abc import Sequence

import numpy as np

from ...search.layout import BINS, CELL_BYTES, FEATURE_TYPES, LARGEST_BYTE, SPACES, PoseFilters
from ..basis import REACH
from ..discriminant import cosines, evened, filtered, precision
from ..settings import TeachingSettings

_CELLS = 40_000  # from which the covariances are measured
_BAND = 32  # rows of cells that are measured at a time


def neighbour_covariances(maps: Sequence[np.ndarray], origin: np.ndarray) -> np.ndarray:
    """Return (2 * REACH + 1, 2 * REACH + 1, CELL_BYTES, CELL_BYTES): a cell against the one so far down and across.

    Every offset is divided by the same count and tapered, which keeps each lattice's covariance positive.
    """
    bands = [cells[top : top + 2 * _BAND : 2, ::2] for cells in maps for top in range(0, len(cells), 2 * _BAND)]
    tiled = bands[:: max(round(sum(cells.size for cells in bands) / (CELL_BYTES * _CELLS)), 1)]
    sums = np.zeros((2 * REACH + 1, 2 * REACH + 1, CELL_BYTES, CELL_BYTES), np.float32)
    for cells in tiled:
        pitch = cells.shape[1] + REACH
        flat = np.pad(cells - origin, ((0, REACH + 1), (0, REACH), (0, 0))).reshape(-1, CELL_BYTES)
        length = len(cells) * pitch
        for down in range(REACH + 1):
            for across in range(-REACH if down else 0, REACH + 1):
                gap = down * pitch + across
                sums[REACH + down, REACH + across] += flat[:length].T @ flat[gap : gap + length]
    mirrored = sums[::-1, ::-1].swapaxes(2, 3).copy()
    mirrored[REACH, REACH] = 0
    taper = 1 - np.abs(np.arange(-REACH, REACH + 1, dtype=np.float32)) / (REACH + 1)
    return (sums + mirrored) * np.outer(taper, taper)[..., None, None] / sum(cells[..., 0].size for cells in tiled)


def lattice_precision(neighbours: np.ndarray, shape: tuple[int, int], used: np.ndarray, ridge: float) -> np.ndarray:
    """Return (rows, columns, CELL_BYTES, CELL_BYTES): the inverse covariance at each frequency of such a lattice.

    Colour is taken to be independent of the other feature spaces, so that a grey picture needs only those.
    """
    gaps = range(-REACH, REACH + 1)
    down, across = (
        np.array([[wave @ np.eye(length, k=gap) @ wave for gap in gaps] for wave in cosines(length)])
        for length in shape
    )
    covariances = np.tensordot(down, np.tensordot(across, neighbours, (1, 1)), (1, 1)).astype(np.float32)
    colour = np.isin(np.arange(SPACES), FEATURE_TYPES["colour"])
    return np.add(*(precision(covariances, np.repeat(used & group, BINS), ridge) for group in (colour, ~colour)))


def fit_pose_filters(
    lattices: Sequence[np.ndarray], precisions: Sequence[np.ndarray], origin: np.ndarray, settings: TeachingSettings
) -> list[PoseFilters]:
    """Return the filters for colour and for grey, given how each pose's lattice differs from clutter's `origin`."""
    solved = [filtered(lattice[None], inverse) for lattice, inverse in zip(lattices, precisions, strict=True)]
    means, directions = (
        np.concatenate([grid.reshape(-1, CELL_BYTES) for grid in grids]) for grids in (lattices, solved)
    )
    sizes = np.array([lattice[..., 0].size for lattice in lattices])
    starts, filters = np.cumsum(sizes) - sizes, []
    for spaces, usual in zip(settings.spaces, settings.pose_strengths, strict=True):
        kept = directions * np.repeat(spaces, BINS)
        steps = np.maximum(np.maximum.reduceat(np.abs(kept).max(axis=1), starts), 1e-12) / LARGEST_BYTE
        rounded = np.rint(kept / np.repeat(steps, sizes)[:, None]).astype(np.int8)
        gains = steps / evened(np.add.reduceat((kept * means).sum(axis=1), starts), usual)
        offsets = -gains * np.add.reduceat(rounded @ origin, starts)
        filters.append(PoseFilters(rounded, np.stack([gains, offsets], axis=1).astype(np.float32)))
    return filters
