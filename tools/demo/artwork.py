"""The pictures that the demo scene is made of: four objects, a cluttered desk and a plant that overhangs it."""

from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

OVERSAMPLING = 3
"""Artwork is drawn this many times larger than it is shown, which smooths its edges."""

_INK, _PAPER, _STEEL = "#20242e", "#f6f1e4", "#aab4c0"


class _Pen:
    """Draws on a transparent sheet, in the pixels of the picture as it is shown."""

    def __init__(self, width: int, height: int) -> None:
        self._sheet = Image.new("RGBA", (width * OVERSAMPLING, height * OVERSAMPLING))
        self._draw = ImageDraw.Draw(self._sheet)

    def block(self, corners: Sequence[float], colour: str, radius: float = 0) -> None:
        self._draw.rounded_rectangle(_enlarged(corners), radius * OVERSAMPLING, colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(_enlarged((x - radius, y - radius, x + radius, y + radius)), colour)

    def polygon(self, points: Sequence[float], colour: str) -> None:
        self._draw.polygon(_enlarged(points), colour)

    def line(self, points: Sequence[float], colour: str, width: float) -> None:
        self._draw.line(_enlarged(points), colour, round(width * OVERSAMPLING))

    def text(self, x: float, y: float, words: str, size: float, colour: str) -> None:
        font = ImageFont.load_default(size * OVERSAMPLING)
        self._draw.text((x * OVERSAMPLING, y * OVERSAMPLING), words, colour, font, "mm", stroke_width=1)

    def picture(self) -> np.ndarray:
        """Return the sheet as BGRA."""
        return cv2.cvtColor(np.asarray(self._sheet), cv2.COLOR_RGBA2BGRA)


def _enlarged(coordinates: Sequence[float]) -> list[float]:
    return [float(value) * OVERSAMPLING for value in coordinates]


def _robot() -> _Pen:
    pen = _Pen(76, 100)
    for x in (0, 64):
        pen.block((x, 44, x + 12, 80), _STEEL, 5)
        for y in (52, 59, 66):
            pen.line((x, y, x + 12, y), _INK, 1.5)
        pen.disc(x + 6, 78, 6, "#f2b632")
    for x in (16, 41):
        pen.block((x + 3, 80, x + 16, 94), _STEEL)
        pen.block((x, 91, x + 19, 100), _INK, 3)
    pen.block((6, 15, 70, 27), "#f2b632", 3)
    pen.line((38, 2, 38, 8), _INK, 2)
    pen.disc(38, 3, 3, "#e5484d")
    pen.block((12, 6, 64, 39), "#2f7fd6", 8)
    pen.block((17, 11, 59, 27), _INK, 7)
    for x in (28, 48):
        pen.disc(x, 19, 5.5, "#9ff3ff")
        pen.disc(x, 19, 2.2, _INK)
    for x in range(25, 50, 7):
        pen.block((x, 30, x + 5, 35), _PAPER, 1)
    pen.block((10, 39, 66, 85), "#2364b4", 6)
    pen.block((17, 45, 59, 65), _PAPER, 3)
    pen.line((19, 56, 27, 56, 32, 48, 39, 63, 45, 52, 49, 56, 57, 56), "#e5484d", 2.2)
    for x, colour in ((24, "#e5484d"), (38, "#f2b632"), (52, "#4cc38a")):
        pen.disc(x, 75, 5, colour)
    return pen


def _cassette() -> _Pen:
    pen = _Pen(108, 70)
    pen.block((0, 0, 108, 70), "#2b2533", 6)
    pen.block((6, 6, 102, 52), _PAPER, 3)
    for row, colour in enumerate(("#f2b632", "#ef6c35", "#d6336c", "#7048a8")):
        pen.block((6, 26 + row * 6.5, 102, 32.5 + row * 6.5), colour)
    pen.text(60, 15, "MIX TAPE", 14, _INK)
    pen.block((9, 9, 22, 22), "#d6336c", 2)
    pen.text(15.5, 15.5, "A", 11, _PAPER)
    pen.block((21, 27, 87, 47), _INK, 10)
    pen.block((44, 32, 64, 42), "#7b5238", 1)
    for x in (32, 76):
        pen.disc(x, 37, 7.5, _PAPER)
        pen.disc(x, 37, 4, _INK)
    pen.polygon((22, 70, 28, 56, 80, 56, 86, 70), "#575066")
    for x in (35, 46, 62, 73):
        pen.disc(x, 64, 2.6, _PAPER)
    return pen


def _juice() -> _Pen:
    pen = _Pen(66, 102)
    pen.block((4, 0, 62, 8), "#2b8a3e", 1)
    pen.polygon((4, 7, 62, 7, 66, 23, 0, 23), "#b2e07a")
    pen.disc(46, 15, 6, _PAPER)
    pen.block((0, 22, 66, 102), "#37a24d", 2)
    pen.block((0, 27, 66, 47), _PAPER)
    pen.text(33, 37, "JUICE", 20, "#d9480f")
    pen.disc(33, 72, 22, "#f76707")
    pen.disc(33, 72, 19, _PAPER)
    pen.disc(33, 72, 17, "#ffa41b")
    for angle in np.linspace(0, 2 * np.pi, 8, endpoint=False):
        pen.line((33, 72, 33 + 18 * np.cos(angle), 72 + 18 * np.sin(angle)), _PAPER, 1.6)
    pen.polygon((44, 56, 50, 49, 63, 49, 57, 59), "#14532d")
    for x in range(2, 62, 8):
        pen.block((x, 96, x + 4, 101), "#ffe066")
    return pen


def _clock() -> _Pen:
    pen = _Pen(84, 92)
    for x, foot in ((16, 12), (68, 72)):
        pen.line((42, 52, foot, 90), _INK, 5)
        pen.disc(x, 16, 15, "#e8b422")
        pen.disc(x - 4, 11, 4, "#fff3bf")
    pen.block((34, 3, 50, 9), _INK, 2)
    pen.line((42, 6, 42, 16), _INK, 3)
    pen.disc(42, 51, 39, "#d92f3a")
    pen.disc(42, 51, 31, _INK)
    pen.disc(42, 51, 29, _PAPER)
    for hour in range(1, 13):
        x, y = 42 + 22 * np.sin(hour * np.pi / 6), 51 - 22 * np.cos(hour * np.pi / 6)
        if hour % 3:
            pen.disc(x, y, 1.8, "#d92f3a")
        else:
            pen.text(x, y, str(hour), 12, _INK)
    pen.line((30, 43, 42, 51, 56, 37), _INK, 3.2)
    pen.disc(42, 51, 3.5, "#d92f3a")
    return pen


_OBJECTS: dict[str, Callable[[], _Pen]] = {"robot": _robot, "cassette": _cassette, "juice": _juice, "clock": _clock}
LABELS = tuple(_OBJECTS)


@cache
def sprite(label: str) -> np.ndarray:
    """Return an object as oversampled BGRA, lit from the top left. The array is shared: copy it to change it."""
    picture = _OBJECTS[label]().picture()
    height, width = picture.shape[:2]
    light = 1.06 - np.add.outer(np.linspace(0, 0.12, height), np.linspace(0, 0.08, width))
    picture[..., :3] = np.clip(picture[..., :3] * light[..., None], 0, 255)
    return picture


def _turned(x: float, y: float, angle: float, points: Sequence[float]) -> list[float]:
    """Turn a flat list of points about the origin, and move the origin to (x, y)."""
    cosine, sine = np.cos(angle), np.sin(angle)
    return (np.reshape(points, (-1, 2)) @ [[cosine, sine], [-sine, cosine]] + (x, y)).ravel().tolist()


def _scatter_stationery(pen: _Pen, width: int, height: int, random: np.random.Generator) -> None:
    cells = [(column, row) for column in range(5) for row in range(4)]
    for number, cell in enumerate(random.permutation(cells)):
        x, y = (cell + random.uniform(0.25, 0.75, 2)) * (width / 5, height / 4)
        angle = random.uniform(-0.6, 0.6)
        colour = str(random.choice(["#7fa8a0", "#c9b26b", "#b98a8a", "#8796b8", "#9caf7c"]))
        if number < 8:
            half_width, half_height, tint = (46, 60, "#dcd8cc") if number < 4 else (26, 26, colour)
            corners = np.multiply([(-1, -1), (1, -1), (1, 1), (-1, 1)], (half_width, half_height)).ravel().tolist()
            pen.polygon(_turned(x, y, angle, corners), tint)
            for row in range(12 - half_height, half_height - 6, 9):
                end = random.uniform(0, half_width - 8)
                pen.line(_turned(x, y, angle, (8 - half_width, row, end, row)), "#7c8089", 1.3)
        elif number < 14:
            pen.line(_turned(x, y, angle * 4, (-45, 0, 38, 0)), colour, 7)
            pen.line(_turned(x, y, angle * 4, (-45, 0, -37, 0)), "#55505a", 7)
            pen.polygon(_turned(x, y, angle * 4, (38, -3.5, 52, 0, 38, 3.5)), "#e3cba5")
        else:
            radius = random.uniform(9, 22)
            pen.disc(x, y, radius, colour)
            pen.disc(x, y, radius * 0.68, "#4a382e")


@cache
def desk(width: int, height: int, seed: int) -> np.ndarray:
    """Return a wooden desk with stationery on it, as BGR. The array is shared: copy it to change it."""
    random = np.random.default_rng(seed)
    grain = cv2.resize(random.normal(size=(height // 3, 7)), (width, height), interpolation=cv2.INTER_CUBIC)
    plank_height = 96
    planks = np.repeat(random.uniform(0.9, 1.08, height // plank_height + 1), plank_height)[:height]
    planks[::plank_height] = 0.65
    wood = ((1 + 0.045 * grain) * planks[:, None])[..., None] * (78, 102, 132)
    pen = _Pen(width, height)
    _scatter_stationery(pen, width, height, random)
    picture = np.clip(wood, 0, 255).astype(np.uint8)
    paste(picture, shrink(pen.picture(), 1 / OVERSAMPLING), 0, 0, shadow=2)
    return picture


@cache
def plant() -> np.ndarray:
    """Return a pot plant seen from above, dense enough to hide an object, as premultiplied BGRA."""
    side = 200
    pen = _Pen(side, side)
    pen.disc(side / 2, side / 2, 70, "#173f35")
    for ring, (length, colour) in enumerate(((98, "#1f5747"), (80, "#2b7059"), (58, "#3f8a6c"), (34, "#62a884"))):
        along = np.linspace(0, 1, 12)
        edge = np.column_stack([along, 0.24 * np.sin(np.pi * along**1.3)]) * length
        leaf = np.vstack([edge, edge[::-1] * (1, -1)]).ravel().tolist()
        for angle in np.linspace(0, 2 * np.pi, 11 - ring, endpoint=False) + ring:
            pen.polygon(_turned(side / 2, side / 2, angle, leaf), colour)
            pen.line(_turned(side / 2, side / 2, angle, (0, 0, length * 0.85, 0)), "#173f35", 1)
    return shrink(pen.picture(), 1 / OVERSAMPLING)


def shrink(picture: np.ndarray, factor: float) -> np.ndarray:
    """Return straight BGRA, resized and premultiplied, so that no dark fringe forms at its edge."""
    premultiplied = cv2.cvtColor(picture, cv2.COLOR_RGBA2mRGBA)
    return cv2.resize(premultiplied, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def paste(canvas: np.ndarray, picture: np.ndarray, left: int, top: int, shadow: int = 0) -> None:
    """Lay premultiplied BGRA on a BGR canvas, with a soft shadow `shadow` pixels down and to the right."""
    if shadow:
        shade = np.zeros((picture.shape[0] + 2 * shadow, picture.shape[1] + 2 * shadow, 4), np.uint8)
        shade[shadow:-shadow, shadow:-shadow, 3] = picture[..., 3] // 3
        paste(canvas, cv2.blur(shade, (2 * shadow + 1, 2 * shadow + 1)), left, top)
    target = canvas[max(top, 0) : max(top + picture.shape[0], 0), max(left, 0) : max(left + picture.shape[1], 0)]
    if target.size:
        shown = picture[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
        through = cv2.cvtColor(255 - shown[..., 3], cv2.COLOR_GRAY2BGR)
        target[:] = cv2.add(cv2.multiply(target, through, scale=1 / 255), cv2.cvtColor(shown, cv2.COLOR_BGRA2BGR))
