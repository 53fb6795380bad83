"""The colour check: whether an aligned hypothesis has its view's colours, and whether they end where it does.

Seen from another side, a thing keeps its colours better than its edges. And a piece of something larger, which edges
cannot tell from a whole, has the same colours on both sides of its box.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.kernel import bare_kernel, inlined
from ..kernels.simd import load, maximum, root, store, total
from .blocks import chroma, tents
from .layout import BLOCK, SWATCH, Levels
from .patches import PatchSpace, patch_space, warp_patch

HUES = 8  # bins along each of the two axes of chroma
TONES = 4  # bins of brightness
SIDE = SWATCH + 2 * BLOCK  # samples: the object, and a quarter of its side all round
HALF_WAY = np.float32(0.175)  # chroma that lies half-way to its limit; bins are finer near grey, where most things are
REACH = np.float32(5.25)  # bins from grey to that limit
DARKEST, TONE_STEP = np.float32(4.8), np.float32(3.6)  # in the root of the grey level
FAINT = np.float32(1e-3)  # variance of chroma below which its pattern counts for little
REGIONS = np.array(  # top, left, rows and columns: the object, then a band inside and one outside each of its sides
    [
        (BLOCK, BLOCK, SWATCH, SWATCH),
        *((top, BLOCK, BLOCK, SWATCH) for top in (BLOCK, 0, SWATCH, SWATCH + BLOCK)),
        *((BLOCK, left, SWATCH, BLOCK) for left in (BLOCK, 0, SWATCH, SWATCH + BLOCK)),
    ]
)

_BINS = HUES * HUES * TONES
_CENTRES = np.arange(TONES, dtype=np.float32)


class Colours(NamedTuple):
    """How each hypothesis compares. The first three are Bhattacharyya coefficients of histograms, from 0 to 1."""

    shared: np.ndarray  # its hues against its view's
    spilled: np.ndarray  # the hues outside a side against its view's, at the side where they are most alike
    merged: np.ndarray  # the colours outside a side against those just inside, likewise
    pattern: np.ndarray  # how well its chroma follows its view's from place to place, from -1 to 1


class _Room(NamedTuple):
    weights: np.ndarray  # (SIDE, SIDE) of each sample
    codes: np.ndarray  # (2, 3, SIDE, SIDE) two of chroma and one of tone: the hypothesis's and the view's
    histograms: np.ndarray  # (2, _BINS)
    hues: np.ndarray  # (2, HUES * HUES) the view's, and another


def compare_colours(pictures: Levels, warps: np.ndarray, swatches: np.ndarray) -> Colours:
    """Compare what lies in each of `warps` (n, 2, 3) with its view's swatch."""
    shapes = (SIDE, SIDE), (2, 3, SIDE, SIDE), (2, _BINS), (2, HUES * HUES)
    room, found = _Room(*(np.ones(shape, np.float32) for shape in shapes)), np.zeros((4, len(warps)), np.float32)
    _compare_each(pictures, warps, swatches, patch_space(SIDE // BLOCK - 1), room, found)
    return Colours(*found)


@inlined
def _encode(pixels: np.ndarray, at: int, codes: np.ndarray, row: int, column: int) -> None:
    blue, green, red = np.float32(pixels[at]), np.float32(pixels[at + 1]), np.float32(pixels[at + 2])
    codes[0, row, column], codes[1, row, column] = chroma(blue, green, red)
    codes[2, row, column] = (np.sqrt((blue + green + red) * np.float32(1 / 3) + np.float32(16)) - DARKEST) / TONE_STEP


@inlined
def _hue_bin(value: np.float32) -> tuple[int, np.float32]:
    """The bin below a value of chroma, and the share of the one above."""
    position = np.float32((HUES - 1) / 2) + REACH * value / (abs(value) + HALF_WAY)
    position = min(max(position, np.float32(0)), np.float32(HUES - 1.001))
    return int(position), position - np.float32(int(position))


@inlined
def _count(codes: np.ndarray, weights: np.ndarray, region: int, histogram: np.ndarray) -> np.float32:
    """Fill the histogram of a region, and return its sum."""
    histogram[:], summed = 0, np.float32(0)
    for row in range(REGIONS[region, 0], REGIONS[region, 0] + REGIONS[region, 2]):
        for column in range(REGIONS[region, 1], REGIONS[region, 1] + REGIONS[region, 3]):
            (first, down), (second, across) = _hue_bin(codes[0, row, column]), _hue_bin(codes[1, row, column])
            tone = min(max(codes[2, row, column], np.float32(0)), np.float32(TONES - 1))
            tones, at = tents(tone, load(_CENTRES, 0, 4)) * weights[row, column], (first * HUES + second) * TONES
            for start, part in ((at, tones - tones * down), (at + HUES * TONES, tones * down)):
                store(histogram, start, load(histogram, start, 4) + part - part * across)
                store(histogram, start + TONES, load(histogram, start + TONES, 4) + part * across)
            summed += weights[row, column]
    return summed


@inlined
def _sum_tones(histogram: np.ndarray, summed: np.float32, hues: np.ndarray) -> None:
    for hue in range(HUES * HUES):
        hues[hue] = total(load(histogram, hue * TONES, 4)) / summed


@inlined
def _likeness(pair: np.ndarray) -> np.float32:
    """The Bhattacharyya coefficient of two rows. Rounding may have left a count just below zero."""
    summed = np.float32(0)
    for at in range(0, pair.shape[1], 16):
        products = load(pair, at, 16) * load(pair, pair.shape[1] + at, 16)
        summed += total(root(maximum(products, 0)))
    return summed


@inlined
def _pattern(codes: np.ndarray, weights: np.ndarray, summed: np.float32) -> np.float32:
    joint = apart = np.float32(0)
    for axis in range(2):
        own = taught = products = squares = load(weights, 0, 16) * 0
        for at in range(BLOCK * (SIDE + 1), (SWATCH + BLOCK) * SIDE, SIDE):
            weight = load(weights, at, 16) / summed
            one, other = load(codes[0, axis], at, 16), load(codes[1, axis], at, 16)
            own, taught = own + weight * one, taught + weight * other
            products, squares = products + weight * one * other, squares + weight * (one * one + other * other)
        joint += total(products) - total(own) * total(taught)
        apart += total(squares) - total(own) ** 2 - total(taught) ** 2
    return 2 * joint / (apart + FAINT)


@bare_kernel
def _compare_each(
    pictures: Levels, warps: np.ndarray, swatches: np.ndarray, space: PatchSpace, room: _Room, found: np.ndarray
) -> None:
    weights, codes, histograms, hues = room
    for number in range(len(warps)):
        warp_patch(pictures, warps[number], space)
        for row in range(SIDE):
            for column in range(SIDE):
                _encode(space.patch, 3 * (row * SIDE + column), codes[0], row, column)
        for row in range(SWATCH):
            for column in range(SWATCH):
                _encode(swatches[number, row, column], 0, codes[1], row + BLOCK, column + BLOCK)
                weights[row + BLOCK, column + BLOCK] = swatches[number, row, column, 3] + np.float32(2)
        summed = _count(codes[1], weights, 0, histograms[0])
        _sum_tones(histograms[0], summed, hues[0])
        _sum_tones(histograms[0], _count(codes[0], weights, 0, histograms[0]), hues[1])
        found[0, number], found[3, number] = _likeness(hues), _pattern(codes, weights, summed)
        for band in range(1, len(REGIONS), 2):
            inside, outside = (
                _count(codes[0], weights, band, histograms[0]),
                _count(codes[0], weights, band + 1, histograms[1]),
            )
            _sum_tones(histograms[1], outside, hues[1])
            found[1, number] = max(found[1, number], _likeness(hues))
            found[2, number] = max(found[2, number], _likeness(histograms) / np.sqrt(inside * outside))
