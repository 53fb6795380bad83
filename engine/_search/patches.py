"""The second look's descriptor: a hypothesis is warped to a square patch, and described block by block."""

from typing import NamedTuple

import numpy as np

from .._kernel import bare_kernel, inlined
from .._lanes import Vector, cast, join, lane, load, minimum, rearranger, root, store
from .blocks import (
    DARK,
    block_buffers,
    chroma,
    hues,
    luma,
    note_energy,
    pool_blocks,
    sixteen_directions,
    surroundings,
    tents,
)
from .layout import BLOCK, LARGEST_BYTE, NODE_BYTES, SPARE, Levels

EDGE_FLOOR = np.float32(2)  # grey levels of gradient below which edges fade out in place of being normalised
EDGE_GAIN = np.float32(1)
BRIGHTNESS_GAIN = np.float32(2)  # bins to a unit of contrast with the whole patch
TEXTURE_GAIN = np.float32(1.5)  # bins to a unit of the root of energy over the whole patch's

_EDGE_BINS = 16
_CENTRES = np.arange(4, dtype=np.float32)
_left, _right = rearranger(range(4)), rearranger(range(3, 7))


class PatchSpace(NamedTuple):
    """Memory that a look reuses. The object spans all but the outer half of the outermost of `grid` x `grid` blocks."""

    grid: int
    patch: np.ndarray
    scratch: np.ndarray
    edges: np.ndarray
    colours: np.ndarray


def patch_space(grid: int) -> PatchSpace:
    patch = np.zeros(3 * (BLOCK * (grid + 1)) ** 2 + SPARE, np.uint8)
    return PatchSpace(grid, patch, *block_buffers(grid + 1, grid + 1, _EDGE_BINS))


@inlined
def sides(frame: np.ndarray) -> tuple[np.float32, np.float32]:
    """The lengths to which a map stretches the unit square's sides."""
    least = np.float32(1e-3)
    return max(np.hypot(frame[0, 0], frame[1, 0]), least), max(np.hypot(frame[0, 1], frame[1, 1]), least)


@inlined
def warp_patch(pictures: Levels, frame: np.ndarray, grid: int, patch: np.ndarray) -> None:
    """Sample bilinearly, from the smallest picture that is about as fine as the patch. Borders are repeated."""
    width, height = sides(frame)
    side, spanned = BLOCK * (grid + 1), BLOCK * (grid - 1)
    needed = spanned / np.sqrt(width * height)
    level = 0
    while level + 1 < len(pictures.table) and pictures.scales[level + 1, 0] * 1.2 >= needed:
        level += 1
    start, rows, columns = pictures.table[level, 0], pictures.table[level, 1], pictures.table[level, 2]
    scale_x, scale_y = pictures.scales[level, 0], pictures.scales[level, 1]
    half, step, zero = np.float32(0.5), np.float32(1 / spanned), np.float32(0)
    last_x, last_y = np.float32(columns - 1.01), np.float32(rows - 1.01)
    first = np.float32((1 - side) / 2) * step
    step_x, step_y = frame[0, 0] * step * scale_x, frame[1, 0] * step * scale_y
    for row in range(side):
        down = first + np.float32(row) * step
        start_x = (frame[0, 0] * first + frame[0, 1] * down + frame[0, 2]) * scale_x - half
        start_y = (frame[1, 0] * first + frame[1, 1] * down + frame[1, 2]) * scale_y - half
        for column in range(side):
            x = min(last_x, max(zero, start_x + np.float32(column) * step_x))
            y = min(last_y, max(zero, start_y + np.float32(column) * step_y))
            left, top = np.int32(x), np.int32(y)
            at = start + 3 * (top * columns + left)
            upper = cast(load(pictures.data, at, 8), np.float32)
            pair = upper + (cast(load(pictures.data, at + 3 * columns, 8), np.float32) - upper) * (y - np.float32(top))
            value = _left(pair) + (_right(pair) - _left(pair)) * (x - np.float32(left))
            store(patch, 3 * (row * side + column), cast(value + half, np.uint8))


@inlined
def _bin(position: np.float32) -> Vector:
    return tents(min(max(position, np.float32(0)), np.float32(3)), load(_CENTRES, 0, 4))


@bare_kernel
def describe_patch(pixels: np.ndarray, aspect: np.float32, space: PatchSpace, descriptor: np.ndarray) -> None:
    """Write DESCRIPTOR_BYTES. `aspect` is the object's width over its height, which the patch has squashed."""
    stretch, colours, grid, squares = np.sqrt(aspect), space.colours, space.grid, space.grid + 1
    basis = sixteen_directions(np.float32(1) / stretch, stretch)
    pool_blocks(
        pixels, (0, 3 * BLOCK * squares, squares, squares), basis, _EDGE_BINS, space.scratch, space.edges, colours
    )
    note_energy(space.edges, colours, (squares + 1) ** 2, _EDGE_BINS, basis[0])
    brightness = energy = np.float32(0)
    for row in range(2, grid):
        for column in range(2, grid):
            block = row * (squares + 1) + column
            brightness += luma(colours, 4 * block) * np.float32(1 / (grid - 2) ** 2)
            energy += colours[4 * block + 3] * np.float32(1 / (grid - 2) ** 2)
    for row in range(1, grid + 1):
        for column in range(1, grid + 1):
            block = row * (squares + 1) + column
            around = lane(surroundings(colours, row, column, squares, squares), 3)
            edges = root(minimum(load(space.edges, block * _EDGE_BINS, 16) * (EDGE_GAIN / (around + EDGE_FLOOR)), 1))
            x, y = chroma(colours[4 * block], colours[4 * block + 1], colours[4 * block + 2])
            tone = _bin(
                (luma(colours, 4 * block) - brightness) / (brightness + DARK) * BRIGHTNESS_GAIN + np.float32(1.5)
            )
            texture = _bin(np.sqrt(colours[4 * block + 3] / (energy + EDGE_FLOOR)) * TEXTURE_GAIN)
            node = join(edges, join(hues(x, y), join(tone, texture) * 0.5)) * LARGEST_BYTE
            store(descriptor, ((row - 1) * grid + column - 1) * NODE_BYTES, cast(node, np.uint8))


@bare_kernel
def describe_frame(pictures: Levels, frame: np.ndarray, space: PatchSpace, descriptor: np.ndarray) -> None:
    """Describe what lies in `frame`, a (2, 3) map from the unit square around 0 to the frame's pixels."""
    warp_patch(pictures, frame, space.grid, space.patch)
    width, height = sides(frame)
    describe_patch(space.patch, width / height, space, descriptor)


def describe_frames(pictures: Levels, frames: np.ndarray, grid: int) -> np.ndarray:
    """Return a descriptor for each of `frames` (n, 2, 3)."""
    descriptors = np.empty((len(frames), grid * grid * NODE_BYTES), np.uint8)
    _describe_each(pictures, frames, patch_space(grid), descriptors)
    return descriptors


@bare_kernel
def _describe_each(pictures: Levels, frames: np.ndarray, space: PatchSpace, descriptors: np.ndarray) -> None:
    for number in range(len(frames)):
        describe_frame(pictures, frames[number], space, descriptors[number])
