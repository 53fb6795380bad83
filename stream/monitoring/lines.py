"""Which lines an object crosses, and in which direction."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from keepsight.engine.boxes import Box, size_of

from .settings import Direction, Line

_MARGIN = 0.1  # of the box's size; without it, an object parked on a line would cross it for ever
_INSET = 1e-3  # pixels, so that an object cut off by the frame's edge meets a line that reaches that edge


class Crossing(NamedTuple):
    line: str
    direction: Direction


def directions_across(line: Sequence[Sequence[float]]) -> tuple[Direction, Direction]:
    """Return the two ways across a line. Which of its ends was drawn first does not matter."""
    (left, top), (right, bottom) = line
    return ("left", "right") if abs(bottom - top) >= abs(right - left) else ("up", "down")


class LineMap:
    """A source's lines in the pixels of its frames. Points are complex numbers, x + iy."""

    def __init__(self, lines: Mapping[str, Line], width: int, height: int) -> None:
        self._width, self._height = width, height
        self._lines = {}
        for name, ends in sorted(lines.items()):
            directions = directions_across(ends)
            start, stop = (complex(x * width, y * height) for x, y in ends)
            # The ends are put in the order that has the second direction on the positive side.
            if start.imag < stop.imag if directions[1] == "right" else start.real > stop.real:
                start, stop = stop, start
            self._lines[name] = start, stop, directions

    def follow(self, box: Box, sides: dict[str, complex]) -> list[Crossing]:
        """Return what the box's bottom centre has crossed.

        `sides` is one object's memory, and is updated: where it last was while clearly on one side of each line.
        """
        x = min(max(box[0] + box[2] / 2, _INSET), self._width - _INSET)
        foot = complex(x, min(max(box[1] + box[3], _INSET), self._height - _INSET))
        crossings = []
        for name, (start, stop, directions) in self._lines.items():
            now = (foot - start) / (stop - start)  # along the line from 0 to 1, and across it in its lengths
            if abs(now.imag) * abs(stop - start) < _MARGIN * size_of(box):
                continue
            before, sides[name] = sides.get(name, now), now
            if before.imag * now.imag < 0:
                met = before.real + (now.real - before.real) * before.imag / (before.imag - now.imag)
                if 0 <= met <= 1:
                    crossings.append(Crossing(name, directions[now.imag > 0]))
        return crossings
