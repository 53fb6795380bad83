"""The classification: an aligned hypothesis is described more finely, and correlated with its view.

The descriptor is first whitened, so that what clutter does everywhere counts for little. Each block is then scaled to
unit length, so that every piece of the object has one vote, and a few strong edges cannot carry a match.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import cast, load, store, total
from .layout import FINE_BYTES, FINE_GRID, NODE_BYTES, Classifiers, Whitening

COSINES = np.ascontiguousarray(cv2.dct(np.eye(FINE_GRID, dtype=np.float32), flags=cv2.DCT_ROWS).T)
"""A row for each frequency. Clutter's blocks are nearly independent from one frequency to the next."""

HUE = np.arange(NODE_BYTES) // 8 == 2
SOFTNESS = np.float32(0.3)  # of a patch's mean block length, added to each before dividing by it

_BLOCKS = FINE_GRID * FINE_GRID
_ROW = FINE_GRID * NODE_BYTES
_INVERSE = np.ascontiguousarray(COSINES.T)
NEIGHBOURS = sliding_window_view(np.pad(np.arange(_BLOCKS).reshape(FINE_GRID, -1), 1, "edge"), (3, 3)).reshape(-1, 9)


class Matches(NamedTuple):
    """The product of each hypothesis with its view, with their blocks paired in three ways."""

    rigid: np.ndarray  # each with the one at its own place
    loose: np.ndarray  # each of the view's with the best of the nine around its place, as on a thing that has turned
    orderless: np.ndarray  # each with all alike: what a texture would score, with none of the view's layout


def whitened(descriptors: np.ndarray, whitening: Whitening, grey: bool) -> np.ndarray:
    """Return (n, FINE_BYTES) floats. The product of two rows is their blocks' mean cosine, nearly."""
    rows = np.empty(descriptors.shape, np.float32)
    whiten(descriptors, whitening, (~(HUE & grey)).astype(np.float32), np.empty(FINE_BYTES, np.float32), rows)
    return rows


def classify(rows: np.ndarray, classifiers: Classifiers, views: np.ndarray) -> Matches:
    """Return how well each whitened row matches its view."""
    matches = np.empty((3, len(rows)), np.float32)
    _match_each(rows, classifiers, views, matches)
    return Matches(*matches)


@bare_kernel
def _match_each(rows: np.ndarray, classifiers: Classifiers, views: np.ndarray, matches: np.ndarray) -> None:
    for number in range(len(rows)):
        row, direction, gain = rows[number], classifiers.directions[views[number]], classifiers.lines[views[number], 0]
        rigid = seen = taught = load(row, 0, 32) * 0
        loose = np.float32(0)
        for place in range(_BLOCKS):
            block, wanted = load(row, place * NODE_BYTES, 32), cast(load(direction, place * NODE_BYTES, 32), np.float32)
            rigid, seen, taught, best = rigid + block * wanted, seen + block, taught + wanted, np.float32(-np.inf)
            for near in NEIGHBOURS[place]:
                best = max(best, total(load(row, near * NODE_BYTES, 32) * wanted))
            loose += best
        matches[0, number] = gain * total(rigid) + classifiers.lines[views[number], 1]
        matches[1, number], matches[2, number] = gain * loose, gain * total(seen * taught) / _BLOCKS


@inlined
def _transform(source: np.ndarray, basis: np.ndarray, along: int, across: int, target: np.ndarray) -> None:
    """Change the basis along one axis of the grid. The strides are those of that axis and of the other."""
    for line in range(FINE_GRID):
        for wanted in range(0, FINE_GRID, 2):
            block = load(source, line * across, 32)
            one, other = block * basis[wanted, 0], block * basis[wanted + 1, 0]
            for given in range(1, FINE_GRID):
                block = load(source, line * across + given * along, 32)
                one += block * basis[wanted, given]
                other += block * basis[wanted + 1, given]
            store(target, line * across + wanted * along, one)
            store(target, line * across + (wanted + 1) * along, other)


@inlined
def _filter(matrices: np.ndarray, frequency: int, gain: np.float32, rows: np.ndarray, room: np.ndarray) -> None:
    """Multiply one frequency of every row by its matrix."""
    for channel in range(NODE_BYTES):
        weights = load(matrices, (frequency * NODE_BYTES + channel) * NODE_BYTES, 32)
        store(room, channel * NODE_BYTES, cast(weights, np.float32) * gain)
    for number in range(len(rows)):
        row, at = rows[number], frequency * NODE_BYTES
        even, odd = load(room, 0, 32) * row[np.uintp(at)], load(room, NODE_BYTES, 32) * row[np.uintp(at + 1)]
        for channel in range(2, NODE_BYTES, 2):
            even += load(room, channel * NODE_BYTES, 32) * row[np.uintp(at + channel)]
            odd += load(room, (channel + 1) * NODE_BYTES, 32) * row[np.uintp(at + channel + 1)]
        store(row, at, even + odd)


@bare_kernel
def whiten(descriptors: np.ndarray, whitening: Whitening, used: np.ndarray, room: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows`, from the channels that are `used`."""
    for number in range(len(rows)):
        row = rows[number]
        for at in range(0, FINE_BYTES, NODE_BYTES):
            block = cast(load(descriptors[number], at, 32), np.float32)
            store(row, at, (block - load(whitening.origin, 0, 32)) * load(used, 0, 32))
        _transform(row, COSINES, NODE_BYTES, _ROW, room)
        _transform(room, COSINES, _ROW, NODE_BYTES, row)
    for frequency in range(_BLOCKS):
        _filter(whitening.matrices, frequency, whitening.gains[frequency], rows, room)
    for number in range(len(rows)):
        row, mean = rows[number], np.float32(1e-6)
        _transform(row, _INVERSE, NODE_BYTES, _ROW, room)
        _transform(room, _INVERSE, _ROW, NODE_BYTES, row)
        for place in range(_BLOCKS):
            block = load(row, place * NODE_BYTES, 32)
            room[place] = np.sqrt(total(block * block))
            mean += room[place] / np.float32(_BLOCKS)
        for place in range(_BLOCKS):
            gain = np.float32((1 + SOFTNESS) / FINE_GRID) / (room[place] + SOFTNESS * mean)
            store(row, place * NODE_BYTES, load(row, place * NODE_BYTES, 32) * gain)
