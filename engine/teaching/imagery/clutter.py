"""Pictures of what is not an object: the user's own, and synthetic ones that keep the statistics general."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..material import Clutter, Crop

BACKDROP = 128  # samples along a backdrop's side
STRIP_WIDTH = 480  # pixels

_SYNTHETIC_SIZE = (240, 320)
_TALLEST = 640  # pixels of a picture in the strip
_COLLAGE_HEIGHT = 640
_COPIES_END = 400  # row of the collage
_IMITATIONS = 24  # shapes in a view's colours
_IMITATION_RADII = (8, 40)
_VIVID_LEAVES = 0.6  # share of the shapes in a vivid picture
_COPIES = ((0, 0, 240), (240, 0, 240), (0, 240, 160), (160, 240, 120), (300, 240, 160))  # left, top and side
_LEAVES = 260  # shapes in a synthetic picture, at most
_BACKDROPS = 192
_SAMPLE_SIDES = (40, 200)  # pixels, the root of a sample's area
_SAMPLE_KEPT = 68  # pixels, to which a larger one is shrunk
_SAMPLE_ASPECT = 0.4  # standard deviation of the logarithm
_LOOKS = 3  # places tried for each sample; objects have more detail than most clutter, so the busiest is taken


def clutter_strip(clutter: Sequence[Clutter], made: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Return one tall picture: the stored ones with their holes painted over, and below them the `made` ones."""
    real = [patched(stored, made[random.integers(len(made))]) for stored in clutter]
    sizes = [(STRIP_WIDTH, min(len(picture) * STRIP_WIDTH // picture.shape[1], _TALLEST)) for picture in real + made]
    return np.concatenate([cv2.resize(picture, size) for picture, size in zip(real + made, sizes, strict=True)])


def patched(clutter: Clutter, filler: np.ndarray) -> np.ndarray:
    """Return a stored picture with its objects painted over, from a filler of any size."""
    picture = np.asarray(cv2.imdecode(np.frombuffer(clutter.jpeg, np.uint8), cv2.IMREAD_COLOR))
    filler = cv2.resize(filler, picture.shape[1::-1])
    for x, y, width, height in clutter.holes:
        hole = np.s_[max(int(y), 0) : max(int(y + height + 1), 0), max(int(x), 0) : max(int(x + width + 1), 0)]
        picture[hole] = filler[hole]
    return picture


def sample_of(strip: np.ndarray, random: np.random.Generator) -> Crop:
    """Cut a shape, from an ellipse to a rectangle, out of the clutter. It stands in for an object yet to be taught."""
    side, stretch = np.exp(random.uniform(*np.log(_SAMPLE_SIDES))), np.exp(random.normal(0, _SAMPLE_ASPECT))
    rows, columns = np.clip([side * stretch, side / stretch], 8, _SYNTHETIC_SIZE).astype(int).tolist()
    corners = random.integers(0, (len(strip) - rows, STRIP_WIDTH - columns), (_LOOKS, 2))
    pieces = [strip[top : top + rows, left : left + columns] for top, left in corners]
    picture = max(pieces, key=lambda piece: cv2.meanStdDev(piece)[1].sum())
    zoom = min(_SAMPLE_KEPT / side, 1)
    rows, columns = max(round(zoom * rows), 4), max(round(zoom * columns), 4)
    picture = cv2.resize(picture, (columns, rows))
    down, across = (np.abs(np.linspace(-1, 1, length)) for length in (rows, columns))
    power = random.uniform(2, 8)
    mask = (down[:, None] ** power + across**power <= 1.05) * np.uint8(255)
    return Crop("", picture, (0, 0, columns, rows), mask)


def collage(crop: Crop, strip: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return a picture of what may be mistaken for a view, and the boxes in it that are the view.

    Copies of the view lie side by side, since its own details are clutter to an object. Below them lie other shapes in
    its colours. The left of the picture is a piece of the clutter, and the right a bare surface.
    """
    top = int(random.integers(len(strip) - _COLLAGE_HEIGHT))
    picture, boxes = strip[top : top + _COLLAGE_HEIGHT].copy(), []
    picture[:, STRIP_WIDTH // 2 :] = picture.mean(axis=(0, 1))
    colours = crop.picture[crop.mask > 0]
    for radius in np.sort(random.uniform(*_IMITATION_RADII, _IMITATIONS))[::-1]:
        colour = colours[random.integers(len(colours))] * np.exp(random.normal(0, 0.2))
        _draw_leaf(picture[_COPIES_END:], radius, np.clip(colour, 0, 255).tolist(), 0.5, random)
    x, y, width, height = crop.box
    for left, upper, side in _COPIES:
        zoom = 0.95 * side / max(width, height)
        corner = np.array([left + (side - zoom * width) / 2, upper + (side - zoom * height) / 2])
        move = np.column_stack([zoom * np.eye(2), corner - (zoom * x, zoom * y)])
        mask, pasted = (cv2.warpAffine(image, move, (STRIP_WIDTH, _COPIES_END)) for image in (crop.mask, crop.picture))
        cv2.copyTo(pasted, (mask > 127).astype(np.uint8), picture[:_COPIES_END])
        boxes.append((*corner, zoom * width, zoom * height))
    return picture, np.array(boxes)


def synthesise(random: np.random.Generator, vivid: bool) -> np.ndarray:
    """Draw "dead leaves": opaque shapes of all sizes, whose edges and flat patches are distributed as in photos.

    Things that people make are more `vivid` than most scenes, and a colour must not seem rare for want of them.
    """
    height, width = _SYNTHETIC_SIZE
    canvas = np.full((2 * height, 2 * width, 3), random.integers(40, 220), np.uint8)
    vividness, upright = random.uniform(0.2, 1), random.random()
    for radius in np.sort(7 / random.uniform(0.025, 1, random.integers(_LEAVES // 4, _LEAVES)) ** 1.1)[::-1]:
        tint = random.normal(0, 0.6 * vividness * random.random() ** 2 + 0.03, 3)
        colour = np.clip(255 * random.random() ** 1.2 * np.exp(tint - tint.max()), 0, 255)
        if vivid and random.random() < _VIVID_LEAVES:
            shade = np.array([[random.uniform((0, 100, 110), (180, 256, 256))]], np.uint8)
            colour = cv2.cvtColor(shade, cv2.COLOR_HSV2BGR)[0, 0]
        _draw_leaf(canvas, radius, colour.tolist(), upright, random)
    picture = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
    for cells, depth in ((4, 0.25), (16, 0.1), (80, 0.08 * random.random())):
        shade = random.normal(0, depth, (cells * 3 // 4, cells)).astype(np.float32)
        picture *= np.exp(cv2.resize(shade, (width, height), interpolation=cv2.INTER_CUBIC))[..., None]
    return np.clip(picture + random.normal(0, 1.5, (height, width, 1)), 0, 255).astype(np.uint8)


def _draw_leaf(
    canvas: np.ndarray, radius: float, colour: list[float], upright: float, random: np.random.Generator
) -> None:
    """Draw an ellipse, a rectangle or its outline, anywhere. `upright` is the chance that it stands nearly straight."""
    centre, squash = random.random(2) * canvas.shape[1::-1], np.exp(random.normal(0, 0.7))
    angle = random.normal(0, 4) if random.random() < upright else random.uniform(0, 180)
    shape, kind = (tuple(centre), (2 * radius * squash, 2 * radius / squash), angle), random.random()
    if kind < 0.3:
        cv2.ellipse(canvas, shape, colour, cv2.FILLED)
    elif kind < 0.85:
        cv2.fillConvexPoly(canvas, cv2.boxPoints(shape).astype(np.int32), colour)
    else:
        cv2.polylines(canvas, [cv2.boxPoints(shape).astype(np.int32)], True, colour, int(random.integers(1, 6)))


def backdrops(strip: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return (n, BACKDROP, BACKDROP, 4) pieces of the clutter, at various sizes, to paint views on."""
    pieces = np.zeros((_BACKDROPS, BACKDROP, BACKDROP, 4), np.uint8)
    for piece in pieces:
        side = int(BACKDROP * random.uniform(0.7, 2))
        top, left = (random.integers(length - side + 1) for length in strip.shape[:2])
        piece[..., :3] = cv2.resize(strip[top : top + side, left : left + side], piece.shape[:2])
    return pieces
