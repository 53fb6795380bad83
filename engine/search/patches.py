"""The alignment's descriptor: a hypothesis is warped to a square patch, and described block by block."""

import functools
from typing import NamedTuple

import numpy as np

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import Vector, cast, join, lane, load, maximum, minimum, rearranger, root, store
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
_PIXELS = [min(byte // 3, 7) for byte in range(32)]  # eight pixels fill a vector's first 24 lanes
_each_channel = rearranger(_PIXELS)
_left, _right = (rearranger([8 * pixel + byte % 3 + side for byte, pixel in enumerate(_PIXELS)]) for side in (0, 3))


class PatchSpace(NamedTuple):
    """Memory for a patch. The object spans all but the outer half of the outermost of `grid` x `grid` blocks."""

    grid: int
    places: np.ndarray  # (2, samples) of each sample in the unit square
    corners: np.ndarray  # (samples,) the first byte of the picture from which each is blended
    shares: np.ndarray  # (2, samples) of the pixel to the right and of the one below, out of 128
    patch: np.ndarray
    scratch: np.ndarray
    edges: np.ndarray
    colours: np.ndarray


def patch_space(grid: int) -> PatchSpace:
    samples = _places(grid).shape[1]
    warping = np.empty(samples, np.int32), np.empty(2 * samples, np.int16), np.zeros(3 * samples + SPARE, np.uint8)
    return PatchSpace(grid, _places(grid), *warping, *block_buffers(grid + 1, grid + 1, _EDGE_BINS))


@functools.cache
def _places(grid: int) -> np.ndarray:
    side = BLOCK * (grid + 1)
    steps = (np.arange(side) + (1 - side) / 2) / (BLOCK * (grid - 1))
    return np.array(np.meshgrid(steps, steps), np.float32).reshape(2, -1)


@inlined
def sides(warp: np.ndarray) -> tuple[np.float32, np.float32]:
    """The lengths to which a map stretches the unit square's sides."""
    least = np.float32(1e-3)
    return max(np.hypot(warp[0, 0], warp[1, 0]), least), max(np.hypot(warp[0, 1], warp[1, 1]), least)


@inlined
def _four(data: np.ndarray, start: int, corners: np.ndarray, at: int) -> Vector:
    first = join(load(data, start + corners[np.uintp(at)], 8), load(data, start + corners[np.uintp(at + 1)], 8))
    last = join(load(data, start + corners[np.uintp(at + 2)], 8), load(data, start + corners[np.uintp(at + 3)], 8))
    return join(first, last)


@inlined
def _pairs(data: np.ndarray, start: int, corners: np.ndarray, at: int) -> tuple[Vector, Vector]:
    """The pixels at eight corners, and those to their right."""
    both = join(_four(data, start, corners, at), _four(data, start, corners, at + 4))
    return cast(_left(both), np.int16), cast(_right(both), np.int16)


@inlined
def _blend(first: Vector, second: Vector, share: Vector) -> Vector:
    return first + (((second - first) * share + 64) >> 7)


@inlined
def warp_patch(pictures: Levels, warp: np.ndarray, space: PatchSpace) -> None:
    """Sample bilinearly, from the smallest picture that is about as fine as the patch. Borders are repeated."""
    width, height = sides(warp)
    needed = BLOCK * (space.grid - 1) / np.sqrt(width * height)
    level = 0
    while level + 1 < len(pictures.table) and pictures.scales[level + 1, 0] * 1.2 >= needed:
        level += 1
    start, rows, columns = pictures.table[level, 0], pictures.table[level, 1], pictures.table[level, 2]
    scale_x, scale_y = pictures.scales[level, 0], pictures.scales[level, 1]
    half, pitch = np.float32(0.5), 3 * columns
    last_x, last_y = np.float32(columns - 1.01), np.float32(rows - 1.01)
    xx, xy, x0 = warp[0, 0] * scale_x, warp[0, 1] * scale_x, warp[0, 2] * scale_x - half
    yx, yy, y0 = warp[1, 0] * scale_y, warp[1, 1] * scale_y, warp[1, 2] * scale_y - half
    count = len(space.corners)
    for at in range(0, count, 16):
        u, v = load(space.places, at, 16), load(space.places, count + at, 16)
        x, y = minimum(maximum(u * xx + v * xy + x0, 0), last_x), minimum(maximum(u * yx + v * yy + y0, 0), last_y)
        left, top = cast(x, np.int32), cast(y, np.int32)
        store(space.corners, at, top * pitch + left * 3)
        store(space.shares, at, cast((x - cast(left, np.float32)) * 128, np.int16))
        store(space.shares, count + at, cast((y - cast(top, np.float32)) * 128, np.int16))
    for at in range(0, count, 8):
        upper_left, upper_right = _pairs(pictures.data, start, space.corners, at)
        lower_left, lower_right = _pairs(pictures.data, start + pitch, space.corners, at)
        across, down = _each_channel(load(space.shares, at, 8)), _each_channel(load(space.shares, count + at, 8))
        value = _blend(_blend(upper_left, upper_right, across), _blend(lower_left, lower_right, across), down)
        store(space.patch, 3 * at, cast(value, np.uint8))


@inlined
def _bin(position: np.float32) -> Vector:
    return tents(min(max(position, np.float32(0)), np.float32(3)), load(_CENTRES, 0, 4))


@bare_kernel
def describe_patch(pixels: np.ndarray, aspect: np.float32, space: PatchSpace, descriptor: np.ndarray) -> None:
    """Write NODE_BYTES for each block. `aspect` is the object's width over its height, which the patch has squashed."""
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
def describe_warp(pictures: Levels, warp: np.ndarray, space: PatchSpace, descriptor: np.ndarray) -> None:
    """Describe what lies in `warp`, a (2, 3) map from the unit square around 0 to the frame's pixels."""
    warp_patch(pictures, warp, space)
    width, height = sides(warp)
    describe_patch(space.patch, width / height, space, descriptor)


def describe_warps(pictures: Levels, warps: np.ndarray, grid: int) -> np.ndarray:
    """Return a descriptor for each of `warps` (n, 2, 3)."""
    descriptors = np.empty((len(warps), grid * grid * NODE_BYTES), np.uint8)
    _describe_each(pictures, warps, patch_space(grid), descriptors)
    return descriptors


@bare_kernel
def _describe_each(pictures: Levels, warps: np.ndarray, space: PatchSpace, descriptors: np.ndarray) -> None:
    for number in range(len(warps)):
        describe_warp(pictures, warps[number], space, descriptors[number])
