"""Which marked areas an object is in."""

from collections.abc import Collection, Iterator, Sequence

from keepsight.engine.boxes import Box, size_of

from .settings import Areas

Point = tuple[float, float]

_EXIT_MARGIN = 0.05  # of the box's size; without it, an object parked on a border would enter and leave for ever
_INSET = 1e-3  # pixels, so that an object cut off by the frame's edge is in a zone that reaches that edge


class ZoneMap:
    """A source's areas in the pixels of its frames."""

    def __init__(self, areas: Areas, width: int, height: int) -> None:
        self._width, self._height = width, height
        self._zones = {name: self._in_pixels(corners) for name, corners in sorted(areas.zones.items())}
        self._ignored = [self._in_pixels(corners) for corners in areas.ignore]

    def ignores(self, box: Box) -> bool:
        return any(_contains(polygon, self._foot(box)) for polygon in self._ignored)

    def zones_of(self, box: Box, before: Collection[str] = ()) -> list[str]:
        """Return the zones that hold the box's bottom centre, or that it was in `before` and has barely left."""
        foot, margin = self._foot(box), _EXIT_MARGIN * size_of(box)
        return [
            name
            for name, polygon in self._zones.items()
            if _contains(polygon, foot) or (name in before and _distance(polygon, foot) < margin)
        ]

    def _in_pixels(self, corners: Sequence[Point]) -> list[Point]:
        return [(x * self._width, y * self._height) for x, y in corners]

    def _foot(self, box: Box) -> Point:
        x, y = box[0] + box[2] / 2, box[1] + box[3]
        return min(max(x, _INSET), self._width - _INSET), min(max(y, _INSET), self._height - _INSET)


def _sides(polygon: list[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def _contains(polygon: list[Point], point: Point) -> bool:
    """A ray to the right of a point inside crosses an odd number of sides."""
    x, y = point
    crossings = sum(
        (top > y) != (bottom > y) and x < left + (y - top) * (right - left) / (bottom - top)
        for (left, top), (right, bottom) in _sides(polygon)
    )
    return crossings % 2 == 1


def _distance(polygon: list[Point], point: Point) -> float:
    def to_side(start: complex, side: complex) -> float:
        offset = complex(*point) - start
        along = min(max((offset / side).real, 0), 1) if side else 0
        return abs(offset - along * side)

    return min(to_side(complex(*start), complex(*end) - complex(*start)) for start, end in _sides(polygon))
