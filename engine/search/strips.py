"""Edge histograms and mean colours of a picture's blocks, one row of blocks at a time.

Each quantity has a plane of its own, so that a vector holds 32 neighbouring samples or 16 neighbouring blocks. Sums
are whole numbers, and exact. A block is centred on a corner of the 4x4 squares of samples, and takes from the four
squares around it by nearness, so that a small shift makes a small change. Only the last few rows are kept, which fit
in the CPU's nearest cache.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.kernel import inlined
from ..kernels.simd import Vector, cast, join, load, maximum, minimum, rearranger, store
from .layout import BINS, BLOCK

BLUE, GREEN, RED, ENERGY = range(BINS, BINS + 4)  # planes of a strip, after those of the edges
PLANES = ENERGY + 1
KEPT = 4  # strips

_LINES = 8  # rows of samples that are kept
_MARGIN = 32  # elements before a row of samples
_GAINS = np.array([1 / 8, 2**0.5 / 8] * 4 + [1] * 3, np.float32) / 32**2  # from the sums to means in grey levels

_blue, _green, _red = (rearranger(range(channel, 96, 3)) for channel in range(3))
_first, _second, _third, _fourth = (rearranger(range(start, 64, BLOCK)) for start in range(BLOCK))
_one_back = rearranger(range(15, 31))


class Strips(NamedTuple):
    """Memory for pictures of up to some width."""

    pitch: int  # elements from one plane of blocks to the next; planes of samples have BLOCK times as many
    lines: np.ndarray  # (_LINES, 4 planes) eight times the brightness, then blue, green and red
    carried: np.ndarray  # (ENERGY planes) what the last row of squares gives to the blocks below it
    columns: np.ndarray  # (ENERGY planes) each column of samples, summed down a row of blocks
    blocks: np.ndarray  # (KEPT, PLANES)


def strips_for(columns: int) -> Strips:
    pitch = (columns // 16 + 3) * 16
    sums = [np.zeros(planes * BLOCK * pitch, np.int16) for planes in (4 * _LINES, ENERGY, ENERGY)]
    return Strips(pitch, sums[0], sums[1], sums[2], np.zeros(KEPT * PLANES * pitch, np.float32))


@inlined
def octants(x: Vector, y: Vector) -> tuple[Vector, ...]:
    """Write (x, y) as a sum of steps along an axis and along a diagonal. Return the steps in each of 8 directions."""
    left, up = 0 - x, 0 - y
    width, height = maximum(x, left), maximum(y, up)
    return (
        maximum(x - height, 0),
        maximum(minimum(x, y), 0),
        maximum(y - width, 0),
        maximum(minimum(left, y), 0),
        maximum(left - height, 0),
        maximum(minimum(left, up), 0),
        maximum(up - width, 0),
        maximum(minimum(x, up), 0),
    )


@inlined
def _shares(first: Vector, second: Vector, third: Vector, fourth: Vector) -> tuple[Vector, Vector]:
    """Share four samples, in eighths, between the blocks centred before and after them."""
    after = first + second * 3 + third * 5 + fourth * 7
    return (first + second + third + fourth) * 8 - after, after


@inlined
def _line(strips: Strips, y: int) -> int:
    return (y & (_LINES - 1)) * 4 * BLOCK * strips.pitch + _MARGIN


@inlined
def _read_line(pixels: np.ndarray, start: int, width: int, strips: Strips, at: int) -> None:
    """Part a row of samples into its planes. The brightness has its ends repeated once."""
    lines, plane = strips.lines, BLOCK * strips.pitch
    for x in range(0, width, 32):
        row = load(pixels, start + 3 * x, 96)
        blue, green, red = cast(_blue(row), np.int16), cast(_green(row), np.int16), cast(_red(row), np.int16)
        store(lines, at + x, blue + green * 4 + red * 3)
        store(lines, at + plane + x, blue)
        store(lines, at + 2 * plane + x, green)
        store(lines, at + 3 * plane + x, red)
    lines[at - 1], lines[at + width] = lines[at], lines[at + width - 1]


@inlined
def _edges(strips: Strips, y: int, x: int) -> tuple[Vector, ...]:
    lines, here = strips.lines, _line(strips, y) + x
    across = load(lines, here + 1, 32) - load(lines, here - 1, 32)
    return octants(across, load(lines, _line(strips, y + 1) + x, 32) - load(lines, _line(strips, y - 1) + x, 32))


@inlined
def _add_down(strips: Strips, plane: int, x: int, shares: tuple[Vector, Vector]) -> None:
    at = plane * BLOCK * strips.pitch + x
    store(strips.columns, at, load(strips.carried, at, 32) + shares[0])
    store(strips.carried, at, shares[1])


@inlined
def _colour(strips: Strips, y: int, channel: int, x: int) -> Vector:
    return load(strips.lines, _line(strips, y) + (1 + channel) * BLOCK * strips.pitch + x, 32)


@inlined
def _sum_down(strips: Strips, top: int, width: int) -> None:
    for x in range(0, width, 32):
        first, second = _edges(strips, top, x), _edges(strips, top + 1, x)
        third, fourth = _edges(strips, top + 2, x), _edges(strips, top + 3, x)
        for plane in range(BINS):
            _add_down(strips, plane, x, _shares(first[plane], second[plane], third[plane], fourth[plane]))
        for channel in range(3):
            upper = _colour(strips, top, channel, x), _colour(strips, top + 1, channel, x)
            lower = _colour(strips, top + 2, channel, x), _colour(strips, top + 3, channel, x)
            _add_down(strips, BLUE + channel, x, _shares(upper[0], upper[1], lower[0], lower[1]))


@inlined
def _sum_across(strips: Strips, columns: int, start: int) -> None:
    blocks, pitch = strips.blocks, strips.pitch
    for plane in range(ENERGY):
        earlier = load(blocks, 0, 16) * 0
        for column in range(0, columns, 16):
            row = cast(load(strips.columns, BLOCK * (plane * pitch + column), 64), np.uint16)
            left = cast(_first(row), np.float32), cast(_second(row), np.float32)
            before, after = _shares(left[0], left[1], cast(_third(row), np.float32), cast(_fourth(row), np.float32))
            store(blocks, start + plane * pitch + column, (before + _one_back(join(earlier, after))) * _GAINS[plane])
            earlier = after
    for column in range(start, start + columns, 16):
        energy = load(blocks, column, 16)
        for plane in range(1, BINS):
            energy += load(blocks, column + plane * pitch, 16)
        store(blocks, column + ENERGY * pitch, energy)
    for plane in range(BLUE, PLANES):
        repeat_ends(blocks, start + plane * pitch, columns)


@inlined
def repeat_ends(values: np.ndarray, start: int, columns: int) -> None:
    """The first and last block of a row are incomplete. Put their neighbours in their place."""
    first, last = np.uintp(start), np.uintp(start + columns)
    values[first], values[last] = values[first + np.uintp(1)], values[last - np.uintp(1)]


@inlined
def strip_at(strips: Strips, row: int) -> int:
    """Where a row of blocks starts in `strips.blocks`, while it is kept."""
    return (row & (KEPT - 1)) * PLANES * strips.pitch


@inlined
def pool_strip(pixels: np.ndarray, place: tuple[int, int, int, int], row: int, strips: Strips) -> None:
    """Work out a row of blocks. Rows must be taken in order from 0, which is incomplete.

    `place` is the first byte of a BGR picture, the bytes from one row to the next, and its rows and columns of squares.
    """
    start, stride, rows, columns = place
    for y in range(BLOCK * row + 1 if row else -1, BLOCK * (row + 1) + 1):
        _read_line(pixels, start + min(max(y, 0), BLOCK * rows - 1) * stride, BLOCK * columns, strips, _line(strips, y))
    _sum_down(strips, BLOCK * row, BLOCK * columns)
    _sum_across(strips, columns, strip_at(strips, row))
