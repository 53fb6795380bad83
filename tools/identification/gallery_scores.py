"""How well a gallery names crops, beside the eigenface method that the thesis compares with."""

import timeit
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin

from keepsight.engine.identify.gallery.gallery import UNKNOWN, Fitted, Gallery
from keepsight.engine.identify.gallery.normalising import ENROLLED_VARIANTS, variants_of, vector_of
from keepsight.engine.identify.gallery.search import DIRECTIONS

COMPONENTS = (2, 4, 6, 8, 12, 16, 24, 32, DIRECTIONS)
LEARNED = "learned distance"

_MICROSECONDS = 1e6
_TIMINGS = 20


class GalleryScores(NamedTuple):
    """A row of figures for each method and, for the plot, the percentage right at each of COMPONENTS."""

    rows: list[dict[str, object]]
    curves: dict[str, list[float | None]]


def score_gallery(gallery: Gallery, named: Sequence[tuple[str, np.ndarray]]) -> GalleryScores:
    """Name the standard crops. Those of a name that is not enrolled should be answered "unknown"."""
    truths = np.array([name if name in gallery.distinct_names else UNKNOWN for name, _ in named], object)
    crops = np.array([crop for _, crop in named])
    if gallery.fitted is None:
        return GalleryScores([{"method": "patches", **_answers(gallery, crops, truths, exact=True)}], {})
    rows: list[dict[str, object]] = [
        {"method": method, **_answers(gallery, crops, truths, exact), **_cost(gallery, gallery.fitted, crops, exact)}
        for method, exact in (("hierarchical", False), ("continuous", True))
    ]
    curves = _curves(gallery, gallery.fitted, crops, truths)
    rows += [{"method": method, "nearest_right": curve[-1]} for method, curve in curves.items() if method != LEARNED]
    return GalleryScores(rows, curves)


def _answers(gallery: Gallery, crops: np.ndarray, truths: np.ndarray, exact: bool) -> dict[str, object]:
    nearest = np.array([gallery.match(crop, min_score=0, exact=exact)[0] for crop in crops], object)
    answers = np.array([gallery.match(crop, exact=exact)[0] for crop in crops], object)
    known = truths != UNKNOWN
    return {
        "nearest_right": _percent((nearest == truths)[known]),
        "recognised": _percent((answers == truths)[known]),
        "strangers_unknown": _percent((answers == truths)[~known]),
    }


def _cost(gallery: Gallery, fitted: Fitted, crops: np.ndarray, exact: bool) -> dict[str, object]:
    """Return what the search alone takes for a crop, which is far less than it takes to describe the crop."""
    search = partial(gallery.index.distances, fitted.points(crops), exact)
    compared = np.isfinite(search()) @ gallery.index.counts
    seconds = min(timeit.repeat(search, number=1, repeat=_TIMINGS)) / len(crops)
    return {"distances": round(float(compared.mean()), 1), "microseconds": round(_MICROSECONDS * seconds, 2)}


def _curves(gallery: Gallery, fitted: Fitted, crops: np.ndarray, truths: np.ndarray) -> dict[str, list[float | None]]:
    """Nearest neighbours along the first so many directions: learned ones, and the principal ones of two spaces."""
    known = [variants_of(crop, fitted.template, ENROLLED_VARIANTS) for crop in gallery.crops]
    vectors = np.concatenate([*known, [vector_of(crop, fitted.template) for crop in crops]])
    pixels = np.array([cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).ravel() for crop in (*gallery.crops, *crops)], np.float32)
    asked = len(crops)  # the last rows of both

    def right(points: np.ndarray, metric: str) -> float | None:
        names = np.array(gallery.names, object).repeat((len(points) - asked) // len(gallery.names))
        nearest = pairwise_distances_argmin(points[-asked:], points[:-asked], metric=metric)
        return _percent((names[nearest] == truths)[truths != UNKNOWN])

    spaces = [fitted.space._replace(projection=fitted.space.projection[:, :count]) for count in COMPONENTS]
    curves = {LEARNED: [right(space.points(vectors), "manhattan") for space in spaces]}
    for method, values in (("PCA of the same features", vectors), ("PCA of the pixels", pixels)):
        points = PCA(min(DIRECTIONS, len(values) - asked), random_state=0).fit(values[:-asked]).transform(values)
        curves[method] = [right(points[:, :count], "euclidean") for count in COMPONENTS]
    return curves


def _percent(hits: np.ndarray) -> float | None:
    return round(100 * float(hits.mean()), 1) if len(hits) else None
