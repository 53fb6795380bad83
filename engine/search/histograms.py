"""Colour, texture and local-shape histograms of every cell of a picture (Mahamud 2002, 6.1 and 6.4)."""

from typing import NamedTuple

import numpy as np

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import Vector, cast, join, load, maximum, minimum, rearranger, root, store
from .blocks import DARK, LUMA, chroma, tents
from .layout import BINS, BLOCK, CELL_BYTES, LARGEST_BYTE, SPARE
from .strips import BLUE, ENERGY, GREEN, RED, Strips, octants, pool_strip, repeat_ends, strip_at, strips_for

EDGE_FLOOR = np.float32(3)  # grey levels of gradient below which edges fade out in place of being normalised
EDGE_GAIN = np.float32(0.6)  # a block all of whose surroundings' energy lay in one bin would reach the root of this
BRIGHTNESS_GAIN = np.float32(16)  # bins to a unit of contrast with the surroundings
TEXTURE_GAIN = np.float32(8)  # bins to a unit of the root of energy over brightness

_FEATURES = 5 * BINS  # of a block
_HUE_GAINS = np.array([2, 2 * 2**0.5] * 4, np.float32)
_GROUP = 16  # cells that are worked out together
_GROUP_WORDS = _GROUP * CELL_BYTES // 4
_zipped = rearranger([place // 2 + _GROUP * (place % 2) for place in range(2 * _GROUP)])


class Workspace(NamedTuple):
    """Memory that `fill_cells` reuses."""

    strips: Strips
    features: np.ndarray  # (2 rows of blocks, _FEATURES planes)
    words: np.ndarray  # (2, _GROUP_WORDS) a group's cells, four bytes to a word
    group: np.ndarray  # the same memory, as bytes


def workspace(columns: int) -> Workspace:
    """Return room for pictures of up to this many columns of cells."""
    strips, words = strips_for(int(columns)), np.zeros(2 * _GROUP_WORDS, np.int32)
    return Workspace(strips, np.zeros(2 * _FEATURES * strips.pitch, np.float32), words, words.view(np.uint8))


def cell_histograms(picture: np.ndarray) -> np.ndarray:
    """Return (rows, columns, CELL_BYTES) for a BGR picture of at least 8x8 samples."""
    rows, columns = picture.shape[0] // BLOCK, picture.shape[1] // BLOCK
    cells = np.empty((rows, columns, CELL_BYTES), np.uint8)
    pixels = np.concatenate([picture.ravel(), np.zeros(SPARE, np.uint8)])
    fill_cells(pixels, (0, 3 * picture.shape[1], rows, columns), workspace(columns), cells.ravel())
    return cells


def windows_of(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the bytes of the windows at these places: their four cells, row by row."""
    return np.concatenate(
        [cells[..., rows + down, columns + across, :] for down in (0, 2) for across in (0, 2)], axis=-1
    )


@inlined
def _features_at(space: Workspace, row: int) -> int:
    return (row & 1) * _FEATURES * space.strips.pitch


@inlined
def _around(strips: Strips, starts: tuple[int, int, int], at: int) -> Vector:
    """The mean of the 3x3 blocks around each, given where their three rows start."""
    blocks, summed = strips.blocks, load(strips.blocks, 0, 16) * 0
    for start in starts:
        summed += load(blocks, start + at - 1, 16) + load(blocks, start + at, 16) + load(blocks, start + at + 1, 16)
    return summed * np.float32(1 / 9)


@inlined
def _note_hues(space: Workspace, at: int, x: Vector, y: Vector) -> None:
    """Eight bins of hue, each the root of the saturation in it, up to 1."""
    steps = octants(x, y)
    for number in range(BINS):
        store(space.features, at + number * space.strips.pitch, root(minimum(steps[number] * _HUE_GAINS[number], 1)))


@inlined
def _note_level(space: Workspace, at: int, position: Vector) -> None:
    position = minimum(maximum(position, 0), BINS - 1)
    for number in range(BINS):
        store(space.features, at + number * space.strips.pitch, tents(position, np.float32(number)))


@inlined
def _describe_row(space: Workspace, row: int, rows: int, columns: int) -> None:
    """Write five histograms for each of a row's blocks, each bin in [0, 1]."""
    strips, blocks, pitch = space.strips, space.strips.blocks, space.strips.pitch
    starts = strip_at(strips, max(row - 1, 1)), strip_at(strips, row), strip_at(strips, min(row + 1, rows - 1))
    for column in range(0, columns, _GROUP):
        here, at, each = starts[1] + column, _features_at(space, row) + column, BINS * pitch
        gain = EDGE_GAIN / (_around(strips, starts, ENERGY * pitch + column) + EDGE_FLOOR)
        for plane in range(0, each, pitch):
            store(space.features, at + plane, root(minimum(load(blocks, here + plane, 16) * gain, 1)))

        blue, green = load(blocks, here + BLUE * pitch, 16), load(blocks, here + GREEN * pitch, 16)
        red, usual_blue = load(blocks, here + RED * pitch, 16), _around(strips, starts, BLUE * pitch + column)
        usual_green = _around(strips, starts, GREEN * pitch + column)
        usual_red = _around(strips, starts, RED * pitch + column)
        (x, y), (usual_x, usual_y) = chroma(blue, green, red), chroma(usual_blue, usual_green, usual_red)
        _note_hues(space, at + each, x, y)
        _note_hues(space, at + 2 * each, (x - usual_x) * 3, (y - usual_y) * 3)

        usual = usual_blue * LUMA[0] + usual_green * LUMA[1] + usual_red * LUMA[2]
        scale = 1 / (usual + DARK)
        contrast = (blue * LUMA[0] + green * LUMA[1] + red * LUMA[2] - usual) * scale
        _note_level(space, at + 3 * each, contrast * BRIGHTNESS_GAIN + 3.5)
        _note_level(space, at + 4 * each, root(load(blocks, here + ENERGY * pitch, 16) * scale) * TEXTURE_GAIN)
    for plane in range(_FEATURES):
        repeat_ends(space.features, _features_at(space, row) + plane * pitch, columns)


@inlined
def _own_word(space: Workspace, at: int) -> Vector:
    """Four planes of one block, as the bytes of a word."""
    word = load(space.words, 0, 16) * 0
    for byte in range(4):
        value = load(space.features, at + byte * space.strips.pitch, 16)
        word += cast(value * LARGEST_BYTE, np.int32) * (1 << 8 * byte)
    return word


@inlined
def _mean_word(space: Workspace, upper: int, lower: int) -> Vector:
    """Four planes averaged over a cell's four blocks, likewise."""
    word, features = load(space.words, 0, 16) * 0, space.features
    for byte in range(4):
        top, bottom = upper + byte * space.strips.pitch, lower + byte * space.strips.pitch
        left = load(features, top, 16) + load(features, bottom, 16)
        right = load(features, top + 1, 16) + load(features, bottom + 1, 16)
        word += cast((left + right) * (LARGEST_BYTE / 4), np.int32) * (1 << 8 * byte)
    return word


@inlined
def _transpose(words: np.ndarray) -> None:
    """Turn 16 words of 16 cells into 16 cells of 16 words, by four perfect shuffles."""
    for turn in range(4):
        source, target = turn % 2 * _GROUP_WORDS, (1 - turn % 2) * _GROUP_WORDS
        for at in range(0, _GROUP_WORDS // 2, _GROUP):
            pair = join(load(words, source + at, 16), load(words, source + _GROUP_WORDS // 2 + at, 16))
            store(words, target + 2 * at, _zipped(pair))


@inlined
def _write_row(space: Workspace, upper: int, lower: int, columns: int, cells: np.ndarray, start: int) -> None:
    """A cell keeps the edges of its four blocks apart, and averages their other histograms."""
    planes = 4 * space.strips.pitch
    for column in range(0, columns, _GROUP):
        top, bottom = _features_at(space, upper) + column, _features_at(space, lower) + column
        for word in range(8):
            block = (top if word < 4 else bottom) + word // 2 % 2
            store(space.words, word * _GROUP, _own_word(space, block + word % 2 * planes))
        for word in range(2, 10):
            store(space.words, (6 + word) * _GROUP, _mean_word(space, top + word * planes, bottom + word * planes))
        _transpose(space.words)
        for at in range(0, min(_GROUP, columns - column) * CELL_BYTES, CELL_BYTES):
            store(cells, start + column * CELL_BYTES + at, load(space.group, at, 64))


@bare_kernel
def fill_cells(pixels: np.ndarray, place: tuple[int, int, int, int], space: Workspace, cells: np.ndarray) -> None:
    """Write (rows, columns, CELL_BYTES) for the picture at `place`; see `pool_strip`.

    The histograms are incremental: each sample is read once and each block is described once, and the cells that
    overlap share them.
    """
    rows, columns = place[2], place[3]
    for row in range(rows + 2):
        if row < rows:
            pool_strip(pixels, place, row, space.strips)
        if 2 <= row <= rows:
            _describe_row(space, row - 1, rows, columns)
        if row >= 2:
            _write_row(space, max(row - 2, 1), min(row - 1, rows - 1), columns, cells, (row - 2) * columns * CELL_BYTES)
