"""The pass over a picture's samples that both descriptors start from: edge histograms and mean colours of blocks."""

import numpy as np

from ..kernels.kernel import inlined
from ..kernels.simd import Vector, cast, load, load_like, maximum, minimum, rearranger, root, store, total
from .layout import BLOCK

Basis = tuple[Vector, Vector, Vector, Vector]

LUMA = np.array([0.125, 0.5, 0.375, 0], np.float32)  # of blue, green and red
DARK = np.float32(16)  # grey levels added to a divisor, so that noise in the dark is not magnified


_blue, _green, _red = (rearranger(range(channel, 48, 3)) for channel in range(3))
_SHARES = tuple(np.float32((sample + 0.5) / BLOCK) for sample in range(BLOCK))
_MEAN = np.float32(1 / BLOCK**2)


def direction_basis(bins: int) -> np.ndarray:
    """Return (4, bins): two linear forms, the lesser of which is a vector's share in each of `bins` directions."""
    step = 2 * np.pi / bins
    before, after = step * (np.arange(bins) - 1), step * (np.arange(bins) + 1)
    return (np.array([-np.sin(before), np.cos(before), np.sin(after), -np.cos(after)]) / np.sin(step)).astype(
        np.float32
    )


_EIGHT = direction_basis(8)
_SIXTEEN = direction_basis(16)


@inlined
def eight_directions() -> Basis:
    return load(_EIGHT, 0, 8), load(_EIGHT, 8, 8), load(_EIGHT, 16, 8), load(_EIGHT, 24, 8)


@inlined
def sixteen_directions(across: np.float32, down: np.float32) -> Basis:
    """The basis for gradients that are first multiplied by `across` and `down`."""
    first, second = load(_SIXTEEN, 0, 16) * across, load(_SIXTEEN, 16, 16) * down
    return first, second, load(_SIXTEEN, 32, 16) * across, load(_SIXTEEN, 48, 16) * down


@inlined
def split(x: np.float32, y: np.float32, basis: Basis) -> Vector:
    """Write (x, y) as a sum of the two directions on either side of it; the other lanes are zero."""
    return maximum(minimum(basis[0] * x + basis[1] * y, basis[2] * x + basis[3] * y), 0)


@inlined
def luma(colours: np.ndarray, at: int) -> np.float32:
    return colours[at] * LUMA[0] + colours[at + 1] * LUMA[1] + colours[at + 2] * LUMA[2]


@inlined
def chroma(blue: np.float32, green: np.float32, red: np.float32) -> tuple[np.float32, np.float32]:
    """Red against green and yellow against blue, relative to the brightness."""
    scale = np.float32(1) / (blue + green + red + np.float32(3) * DARK)
    return (red - green) * scale, ((red + green) * np.float32(0.5) - blue) * scale


@inlined
def hues(x: np.float32, y: np.float32) -> Vector:
    """Eight bins of hue, each the root of the saturation in it, up to 1."""
    return root(minimum(split(x, y, eight_directions()) * 2, 1))


@inlined
def tents(position: Vector, centres: Vector) -> Vector:
    """Soft bins: 1 at a bin's centre, falling to 0 at its neighbours'."""
    gap = position - centres
    return maximum(1 - maximum(gap, 0 - gap), 0)


@inlined
def _luma_row(pixels: np.ndarray, start: int, width: int, scratch: np.ndarray, at: int) -> None:
    """Write a row's brightness, with its ends repeated once."""
    for x in range(0, width, 16):
        row = load(pixels, start + 3 * x, 48)
        value = cast(_blue(row), np.float32) * LUMA[0] + cast(_green(row), np.float32) * LUMA[1]
        store(scratch, at + 1 + x, value + cast(_red(row), np.float32) * LUMA[2])
    scratch[at], scratch[at + width + 1] = scratch[at + 1], scratch[at + width]


@inlined
def _moments(first: Vector, second: Vector, third: Vector, fourth: Vector) -> tuple[Vector, Vector]:
    """Share four samples between the blocks centred before and after them."""
    after = first * _SHARES[0] + second * _SHARES[1] + third * _SHARES[2] + fourth * _SHARES[3]
    return first + second + third + fourth - after, after


@inlined
def _edges_along(scratch: np.ndarray, at: int, pitch: int, basis: Basis) -> tuple[Vector, Vector]:
    return _moments(
        split(scratch[at + 1] - scratch[at - 1], scratch[at + pitch] - scratch[at - pitch], basis),
        split(scratch[at + 2] - scratch[at], scratch[at + 1 + pitch] - scratch[at + 1 - pitch], basis),
        split(scratch[at + 3] - scratch[at + 1], scratch[at + 2 + pitch] - scratch[at + 2 - pitch], basis),
        split(scratch[at + 4] - scratch[at + 2], scratch[at + 3 + pitch] - scratch[at + 3 - pitch], basis),
    )


_pixel_0, _pixel_1, _pixel_2, _pixel_3 = (rearranger(range(start, start + 4)) for start in (0, 3, 6, 9))


@inlined
def _colours_along(row: Vector) -> tuple[Vector, Vector]:
    return _moments(_pixel_0(row), _pixel_1(row), _pixel_2(row), _pixel_3(row))


@inlined
def pool_blocks(
    pixels: np.ndarray,
    place: tuple[int, int, int, int],
    basis: Basis,
    bins: int,
    scratch: np.ndarray,
    edges: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Fill `edges` (rows + 1, columns + 1, bins) and `colours` (rows + 1, columns + 1, 4), both flat.

    `place` is the first byte of a BGR picture, the bytes from one row to the next, and its rows and columns of 4x4
    squares. Each square is shared among the four blocks at its corners, by nearness, so that a small shift makes a
    small change. What a square gives to the next block is carried along the row, and each sample is read once.
    The outermost blocks are incomplete, and a colour's fourth lane is free.
    """
    start, stride, rows, columns = place
    width = columns * BLOCK
    pitch = width + 32
    edges[: (columns + 1) * bins] = 0
    colours[: (columns + 1) * 4] = 0
    for row in range(rows):
        for line in range(BLOCK + 2):
            y = min(max(row * BLOCK + line - 1, 0), rows * BLOCK - 1)
            _luma_row(pixels, start + y * stride, width, scratch, line * pitch)
        edges_up = edges_down = basis[0] * 0
        colours_up = colours_down = load(LUMA, 0, 4) * 0
        for column in range(columns):
            at = pitch + 1 + column * BLOCK
            left_0, right_0 = _edges_along(scratch, at, pitch, basis)
            left_1, right_1 = _edges_along(scratch, at + pitch, pitch, basis)
            left_2, right_2 = _edges_along(scratch, at + 2 * pitch, pitch, basis)
            left_3, right_3 = _edges_along(scratch, at + 3 * pitch, pitch, basis)
            up, down = _moments(left_0, left_1, left_2, left_3)
            here, below = row * (columns + 1) + column, (row + 1) * (columns + 1) + column
            store(edges, here * bins, load_like(edges, here * bins, up) + (edges_up + up) * _MEAN)
            store(edges, below * bins, (edges_down + down) * _MEAN)
            edges_up, edges_down = _moments(right_0, right_1, right_2, right_3)

            at = start + row * BLOCK * stride + column * BLOCK * 3
            upper, lower = _moments(
                cast(load(pixels, at, 16), np.float32),
                cast(load(pixels, at + stride, 16), np.float32),
                cast(load(pixels, at + 2 * stride, 16), np.float32),
                cast(load(pixels, at + 3 * stride, 16), np.float32),
            )
            left, right = _colours_along(upper)
            store(colours, here * 4, load(colours, here * 4, 4) + (colours_up + left) * _MEAN)
            colours_up = right
            left, right = _colours_along(lower)
            store(colours, below * 4, (colours_down + left) * _MEAN)
            colours_down = right


def block_buffers(rows: int, columns: int, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the scratch, edges and colours that `pool_blocks` needs for up to this many squares."""
    blocks = (rows + 1) * (columns + 1)
    sizes = (BLOCK + 2) * (columns * BLOCK + 32), blocks * bins, blocks * 4
    return np.zeros(sizes[0], np.float32), np.zeros(sizes[1], np.float32), np.zeros(sizes[2], np.float32)


@inlined
def note_energy(edges: np.ndarray, colours: np.ndarray, blocks: int, bins: int, like: Vector) -> None:
    """Put each block's summed edge strength in the free lane of its colour."""
    for block in range(blocks):
        colours[4 * block + 3] = total(load_like(edges, block * bins, like))


@inlined
def surroundings(colours: np.ndarray, row: int, column: int, rows: int, columns: int) -> Vector:
    """The mean colour and energy of the 3x3 complete blocks around one."""
    left, right = 4 * max(column - 1, 1), 4 * min(column + 1, columns - 1)
    around = load(LUMA, 0, 4) * 0
    for y in (max(row - 1, 1), row, min(row + 1, rows - 1)):
        at = 4 * y * (columns + 1)
        around += load(colours, at + left, 4) + load(colours, at + 4 * column, 4) + load(colours, at + right, 4)
    return around * np.float32(1 / 9)
