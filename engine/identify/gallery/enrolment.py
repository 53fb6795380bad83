"""Making a gallery from named crops, and adding to one."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from ...errors import KeepsightError
from ...limits import LONGEST_LABEL
from ...progress import Progress, unreported
from ..maps import standard_crop
from .gallery import MOST_PHOTOS, UNKNOWN, Fitted, Gallery, is_name, number_names
from .normalising import VARIANTS, fit_template, variants_of

Named = Iterable[tuple[str, np.ndarray]]

FEWEST_NAMES = 10
"""With fewer names of two or more photos, a fitted distance would know those names and nothing else."""

_MOST_FITTED_NAMES = 100
_MOST_FITTED_PHOTOS = 6  # of one name


def enroll(named: Named, progress: Progress = unreported) -> Gallery:
    """Return a gallery of these crops, with a distance fitted to them if they are enough."""
    names, crops = _gather(named)
    return Gallery(names, crops, _fit(crops, number_names(names)[1], progress))


def add_names(gallery: Gallery, named: Named, progress: Progress = unreported) -> Gallery:
    """Return the gallery with more names, or more photos of its names. What it has fitted stays as it is."""
    everything = chain(zip(gallery.names, gallery.crops, strict=True), named)
    return Gallery(*_gather(everything), gallery.fitted) if gallery.fitted else enroll(everything, progress)


def _gather(named: Named) -> tuple[list[str], np.ndarray]:
    """Return the names and standard crops. A photo that its name already has is left out."""
    crops: dict[tuple[str, bytes], np.ndarray] = {}
    for name, image in named:
        if not is_name(name):
            rule = f"a name has 1 to {LONGEST_LABEL} characters, and {UNKNOWN!r} is the answer for a stranger"
            raise KeepsightError(f"{name!r} cannot be enrolled: {rule}; rename it")
        crop = standard_crop(image)
        crops[name, crop.tobytes()] = crop
        if len(crops) > MOST_PHOTOS:
            raise KeepsightError(f"a gallery holds at most {MOST_PHOTOS:,} photos; enroll fewer of each name")
    if not crops:
        raise KeepsightError("there is nothing to enroll; give at least one photo")
    return [name for name, _ in crops], np.array(list(crops.values()))


def _fit(crops: np.ndarray, numbers: np.ndarray, progress: Progress) -> Fitted | None:
    repeated = np.flatnonzero(np.bincount(numbers) > 1)[:_MOST_FITTED_NAMES]
    if len(repeated) < FEWEST_NAMES:
        return None
    # Not at the top: SciPy is slow to load, and a small gallery never needs it.
    from .fitting import enrolled_points, fit_space, fit_strangeness, fit_tree

    random = np.random.default_rng(0)
    rows = [random.permutation(np.flatnonzero(numbers == name))[:_MOST_FITTED_PHOTOS] for name in repeated]
    crops, numbers = crops[np.concatenate(rows)], np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    progress("Fitting the distance", 0)
    template = fit_template(crops)
    vectors = np.array([variants_of(crop, template, len(VARIANTS)) for crop in crops])
    space = fit_space(vectors, numbers)
    progress("Growing the tree", 0)
    tree = fit_tree(*enrolled_points(space, vectors, numbers))
    strangeness = fit_strangeness(vectors, numbers, lambda fraction: progress("Learning to tell strangers", fraction))
    return Fitted(template, space, tree, strangeness)
