"""The regions of a small photo that stand out in some way. One of them is likely to be the object."""

from collections.abc import Iterator

import cv2
import numpy as np

LEAST_AREA = 0.004  # of the photo

_LIGHTNESS = 0.4  # its weight beside hue, since shadows change it too
_RIM = 0.04  # of each side: the border that is taken to be background
_RIM_COLOURS = 12
_LEAST_CONTRAST = 6  # in Lab units; less is noise
_COLOUR_STEP, _EDGE_STEP = 2.0, 0.5  # between the levels at which a plane is cut
_LEVELS = (0.1, 0.17, 0.26, 0.38, 0.52)  # of a cue's peak, at which its regions are taken
_NECKS = (5, 11)  # pixels; thinner links are cut, such as a cable or the touch of a neighbour


def colours_of(picture: np.ndarray) -> np.ndarray:
    """Return Lab, scaled so that a distance is a contrast."""
    return cv2.cvtColor(picture, cv2.COLOR_BGR2LAB) * np.array([_LIGHTNESS, 1, 1], np.float32)


def edges_of(colours: np.ndarray) -> np.ndarray:
    """Return the contrast from each pixel to the next."""
    across, down = (cv2.Sobel(colours, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.linalg.norm(np.hypot(across, down), axis=2)


def disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))


def salient_regions(colours: np.ndarray, edges: np.ndarray) -> Iterator[np.ndarray]:
    """Yield masks of 0 and 1, many of them alike. A blank photo has none."""
    smooth = cv2.blur(colours, (3, 3))
    if np.ptp(smooth, axis=(0, 1)).max() < _LEAST_CONTRAST:
        return
    strangeness = cv2.blur(_strangeness(smooth), (3, 3))
    islands = np.linalg.norm([_enclosure(plane, _COLOUR_STEP) for plane in cv2.split(smooth)], axis=0)
    cues = strangeness, cv2.blur(islands, (3, 3)), _enclosure(cv2.blur(edges, (5, 5)), _EDGE_STEP)
    scaled = [cue / (np.quantile(cue, 0.995) + 1e-3) for cue in cues]
    for cue in *scaled, np.mean(scaled, axis=0):
        for level in _LEVELS:
            closed = cv2.morphologyEx((cue > level).astype(np.uint8), cv2.MORPH_CLOSE, disc(3))
            for piece in _pieces(closed):
                for neck in _NECKS:
                    yield from _pieces(cv2.morphologyEx(piece, cv2.MORPH_OPEN, disc(neck)))


def _strangeness(colours: np.ndarray) -> np.ndarray:
    """Return how far each pixel's colour is from all those of the rim."""
    down, across = (np.abs(np.linspace(-0.5, 0.5, side)) for side in colours.shape[:2])
    rim, criteria = colours[np.maximum(down[:, None], across) > 0.5 - _RIM], (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    cv2.setRNGSeed(0)
    usual = cv2.kmeans(rim, _RIM_COLOURS, np.empty(0, np.int32), criteria, 1, cv2.KMEANS_PP_CENTERS)[2]
    return np.linalg.norm(colours[:, :, None] - usual, axis=3).min(axis=2)


def _enclosure(plane: np.ndarray, step: float) -> np.ndarray:
    """Return the range of levels at which each pixel is on an island or in a lake, cut off from the photo's edge.

    A black thing on a white table is enclosed even where the rim has black things too; see J. Zhang and S. Sclaroff,
    "Saliency Detection: A Boolean Map Approach", ICCV 2013.
    """
    enclosure = np.zeros(plane.shape, np.float32)
    for level in np.arange(plane.min() + step / 2, plane.max(), step):
        for side in plane > level, plane <= level:
            opened = cv2.morphologyEx(side.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
            framed = np.pad(opened, 1, constant_values=1)
            cv2.floodFill(framed, None, (0, 0), (0,))
            enclosure += framed[1:-1, 1:-1]
    return enclosure * step


def _pieces(mask: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each piece that is large enough, with its holes filled."""
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) > LEAST_AREA * mask.size:
            yield cv2.drawContours(np.zeros_like(mask), [outline], 0, (1,), cv2.FILLED)
