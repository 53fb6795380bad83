"""A frame at several sizes, and the histograms of each, in buffers that are reused while the frame's size stays."""

import math

import cv2
import numpy as np

from ..arrays import aligned
from ..pictures.grey import GLANCE, is_grey
from ..sizes import MOST_ZOOM
from .histograms import fill_cells, workspace
from .layout import BLOCK, CELL_BYTES, POSE_SIZES, SPARE, WINDOW, Levels

STEP = 2**0.5  # between levels; every second level is then a halving, the cheapest resize
_MOST_LEVELS = 64
_BRIGHT = 200  # grey level to which a dark frame's highlights are raised
_LEAST_GAIN, _MOST_GAIN = 1.3, 2.5
_NOISY = 10  # median second difference along a row, once brightened; noise of 6 grey levels gives this
_SMOOTHING = 0.9  # pixels
_LEEWAY = 1.25  # ratio by which an object may differ from a pose's size and still be proposed
_KEPT_BYTES = 24 << 20  # of pyramids, beside the one in use


class Pyramid:
    """Picture 0 is the frame at the working resolution, for the alignment; the searched levels follow."""

    def __init__(self, height: int, width: int, zoom: float, searched: range = range(_MOST_LEVELS)) -> None:
        """`zoom` gives the working resolution, and `searched` the pictures whose windows are proposed from."""
        self.shape = height, width
        sizes = [(max(round(height * zoom), 2), max(round(width * zoom), 2))]
        while min(size := self._next_size(sizes)) >= BLOCK * (WINDOW - 1):
            sizes.append(size)
        table = np.zeros((len(sizes), 3), np.int64)
        table[:, 1:3] = sizes
        ends = np.cumsum(3 * table[:, 1] * table[:, 2])
        table[1:, 0] = ends[:-1]
        scales = (table[:, 2:0:-1] / (width, height)).astype(np.float32, order="C")
        self.pictures = Levels(np.zeros(ends[-1] + SPARE, np.uint8), table, scales)
        self._images = [
            self.pictures.data[start:end].reshape(*size, 3)
            for start, end, size in zip(table[:, 0], ends, sizes, strict=True)
        ]

        self._searched = [level for level in range(1, len(sizes)) if level in searched]
        self.skipped = max(searched.start - 1, 0)
        blocks = np.zeros((len(self._searched), 3), np.int64)
        blocks[:, 1:3] = table[self._searched, 1:3] // BLOCK
        room = CELL_BYTES * blocks[:, 1] * blocks[:, 2]
        blocks[:, 0] = np.cumsum(room) - room
        self.cells = Levels(aligned(np.zeros(room.sum(), np.uint8)), blocks, scales[self._searched])
        self._space = workspace(int(blocks[:, 2].max(initial=1)))

    @property
    def picture(self) -> np.ndarray:
        """The frame at the working resolution."""
        return self._images[0]

    @staticmethod
    def _next_size(sizes: list[tuple[int, int]]) -> tuple[int, int]:
        if len(sizes) == 1:  # a multiple of 4, so that the halvings from it are exact
            return 4 * round(sizes[0][0] / STEP / 4), 4 * round(sizes[0][1] / STEP / 4)
        return sizes[-2][0] // 2, sizes[-2][1] // 2

    def resize(self, frame: np.ndarray) -> None:
        """Fill the pictures from a BGR frame."""
        images = self._images
        while frame.shape[0] >= 2 * images[0].shape[0] and frame.shape[1] >= 2 * images[0].shape[1]:
            frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2))
        for level, image in enumerate(images):
            cv2.resize(images[max(level - 2, 0)] if level else frame, image.shape[1::-1], image)

    def describe(self) -> None:
        """Fill the cells."""
        for level, (start, rows, columns) in zip(self._searched, self.cells.table.tolist(), strict=True):
            place = int(self.pictures.table[level, 0]), 3 * self._images[level].shape[1], rows, columns
            fill_cells(self.pictures.data, place, self._space, self.cells.data[start:])

    def is_grey(self) -> bool:
        """Whether the frame is a grey one."""
        return is_grey(self._glance())

    def clear_up(self) -> None:
        """Brighten a dark grey frame and smooth a noisy one, so that its edges stand out as they do by day."""
        image = self._images[0]
        gain = min(_BRIGHT / (float(np.percentile(self._glance(), 99)) + 1), _MOST_GAIN)
        bends = np.abs(np.diff(image[::16, :, 1].astype(np.int16), 2))
        noisy = bends.size and max(gain, 1) * np.median(bends) > _NOISY
        if noisy or gain > _LEAST_GAIN:
            grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            grey = cv2.GaussianBlur(grey, (5, 5), _SMOOTHING) if noisy else grey
            self.resize(cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=max(gain, 1)), cv2.COLOR_GRAY2BGR))

    def _glance(self) -> np.ndarray:
        return next((image for image in self._images if image.size <= 3 * GLANCE), self._images[-1])

    def maps(self) -> list[np.ndarray]:
        """Return the cells of each searched level, as (rows, columns, CELL_BYTES)."""
        return [
            self.cells.data[start : start + rows * columns * CELL_BYTES].reshape(rows, columns, CELL_BYTES)
            for start, rows, columns in self.cells.table
        ]


class Pyramids:
    """Keeps the pyramids of the shapes that were searched last, since tiles of a few shapes take turns."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, int, float, range], Pyramid] = {}

    def for_sizes(self, height: int, width: int, sizes: tuple[float, float], resolution: float) -> Pyramid:
        """Return a pyramid whose levels serve objects of these sizes, and whose longer side is at most `resolution`."""
        (least, most), smallest, largest = sizes, min(POSE_SIZES), max(POSE_SIZES)
        wanted = STEP * smallest / least if least else 1
        zoom = min(resolution / max(height, width), max(wanted, 1), MOST_ZOOM)
        first = math.floor(2 * math.log2(max(least * zoom / smallest, 1)))
        last = math.ceil(2 * math.log2(max(min(most, height + width) * zoom * _LEEWAY / largest, 1.1)))
        key = height, width, zoom, range(first, max(first, last) + 1)
        pyramid = self._kept.pop(key, None) or Pyramid(*key)
        while sum(kept.pictures.data.size + kept.cells.data.size for kept in self._kept.values()) > _KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        self._kept[key] = pyramid
        return pyramid
