"""Cutting a frame into tiles: how far each reaches, how finely it is searched, and what that costs."""

import math
from collections.abc import Iterable

from keepsight.engine.boxes import Box, grown, joined, shared_area, size_of
from keepsight.engine.options import SearchOptions
from keepsight.engine.sizes import DEFAULT_RESOLUTION, MOST_ZOOM, SMALLEST_FOUND

from .plan import Target, Tile

_STEP = 32  # pixels of which a tile's sides are a multiple, so that the detector reuses its buffers
_FIXED_PIXELS = 30_000  # any search costs as much as this many more would
_SMALL = 1.5  # times the smallest size that a search finds; below it, one of the whole frame is not to be relied on
_LARGE_ENOUGH = 104  # pixels; the detector makes nothing of more
_SIZE_RATIO = 1.7  # by which a target may have grown or shrunk
_TARGET_MARGIN = 0.45  # of its size
_SMALL_MARGIN = 0.5  # of the largest small thing, which then lies whole in one of two tiles side by side
_REGION_MARGIN = 0.3  # of a changed region's size; a plain part of an object may look like what was there before


class Tiling:
    """The tiles of frames of one size. Costs are in searches of the whole frame."""

    def __init__(self, search: SearchOptions, width: int, height: int) -> None:
        self.size = width, height
        self._least, self._most = search.min_size or 0.0, search.max_size or math.hypot(width, height)
        self._finest = min(max(SMALLEST_FOUND / (self._least or SMALLEST_FOUND), 1.0), MOST_ZOOM)
        resolution = DEFAULT_RESOLUTION if search.resolution is None else search.resolution or math.inf
        self._zoom = min(resolution / max(width, height, 1), self._finest)
        self._small = _SMALL * SMALLEST_FOUND / self._zoom
        self.hides_small_things = (
            search.resolution is None and self._zoom < 1 and self._least < SMALLEST_FOUND / self._zoom
        )
        """A search of the whole frame shrinks it, and the user has not asked for that."""
        self._whole = width * height * self._zoom**2 + _FIXED_PIXELS

    def cost(self, tiles: Iterable[Tile]) -> float:
        return sum(tile.box[2] * tile.box[3] * tile.zoom**2 + _FIXED_PIXELS for tile in tiles) / self._whole

    def is_small(self, box: Box) -> bool:
        """Tell whether it takes a tile to be sure of finding an object of this size."""
        return self.hides_small_things and size_of(box) < self._small

    def around_target(self, target: Target, reach: float) -> Tile:
        """Return a tile for one known object, which may be `reach` of its sizes farther away than expected."""
        size = size_of(target.box)
        ratio = _SIZE_RATIO * (1 + reach / 2)
        fine = self.is_small(target.box)
        zoom = self._finest if fine else self._zoom
        while size * zoom >= 2 * _LARGE_ENOUGH:
            zoom /= 2
        least = max(size / ratio if size * zoom > ratio * SMALLEST_FOUND else 0.0, self._least)
        place = grown(joined(target.box, target.expected), reach * size)
        box = self._fitted(grown(place, _TARGET_MARGIN * size), zoom)
        return Tile(place, box, zoom, (least, max(min(size * ratio, self._most), least)), target.label, fine)

    def around_changes(self, regions: Iterable[Box]) -> list[Tile]:
        """Return tiles for whatever lies in the regions, as a search of the whole frame would see it."""
        tiles: list[Tile] = []
        for region in regions:
            tile = self._around(region)
            while near := next((other for other in tiles if self._belong_together(tile, other)), None):
                tiles.remove(near)
                tile = self._around(joined(tile.place, near.place))
            tiles.append(tile)
        return tiles

    def for_small_things(self, region: Box) -> Tile:
        """Return a tile at full resolution, for what a search of the whole frame would miss in a region."""
        box = self._fitted(grown(region, self._small * _SMALL_MARGIN), self._finest)
        return Tile(region, box, self._finest, (self._least, min(self._small, self._most)), fine=True)

    def _around(self, region: Box) -> Tile:
        margin = max(_REGION_MARGIN * size_of(region), SMALLEST_FOUND / self._zoom)
        return Tile(region, self._fitted(grown(region, margin), self._zoom), self._zoom, (self._least, self._most))

    def _belong_together(self, first: Tile, second: Tile) -> bool:
        """Tell whether two places may be parts of one object, or one tile would cost less than their two."""
        both = self._around(joined(first.place, second.place))
        return shared_area(first.box, second.place) > 0 or self.cost([both]) <= self.cost([first, second])

    def _fitted(self, box: Box, zoom: float) -> tuple[int, int, int, int]:
        """Round a box up to a usual shape, and move it into the frame."""
        starts, lengths = [], []
        for start, length, limit in zip(box[:2], box[2:], self.size, strict=True):
            start, stop = max(start, 0), min(start + length, limit)
            lengths.append(min(math.ceil(max(math.ceil((stop - start) * zoom / _STEP), 2) * _STEP / zoom), limit))
            starts.append(min(max(round((start + stop - lengths[-1]) / 2), 0), limit - lengths[-1]))
        return starts[0], starts[1], lengths[0], lengths[1]
