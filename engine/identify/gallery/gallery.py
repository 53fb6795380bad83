"""A gallery: crops under their names, what was fitted to them, and its file."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Form, restored
from ...files.archive import Arrays, damaged, read_archive, write_archive
from ...limits import LONGEST_LABEL
from ..maps import COLOURS, SIDE, standard_crop
from ..pairwise.identifier import UNTRAINED, probability
from ..pairwise.named_examples import NamedExamples
from .normalising import ENROLLED_VARIANTS, TEMPLATE_SIDE, variants_of
from .search import Index, Space, Tree

UNKNOWN = "unknown"
MOST_PHOTOS = 10_000
KIND = "gallery"

_VERSION = 1
_MOST_NODES = 1000


class Fitted(NamedTuple):
    """All that is learned. It knows no name, so names can be added under it.

    `strangeness` is the slope and offset that turn a distance into the log odds of a stranger.
    """

    template: np.ndarray
    space: Space
    tree: Tree
    strangeness: np.ndarray

    def points(self, crops: Sequence[np.ndarray] | np.ndarray, variants: int = 1) -> np.ndarray:
        """Return where these standard crops lie in the learned space: a row for each variant of each."""
        return self.space.points(np.concatenate([variants_of(crop, self.template, variants) for crop in crops]))


class Gallery:
    """`names` has an entry for each of the standard `crops`. With nothing `fitted`, they are compared by patches."""

    def __init__(self, names: Sequence[str], crops: np.ndarray, fitted: Fitted | None) -> None:
        self.names = tuple(names)
        self.crops = crops
        self.fitted = fitted
        self.distinct_names, self.numbers = number_names(names)

    def match(self, image: np.ndarray, min_score: float = 0.5, exact: bool = False) -> tuple[str, float]:
        """Return the likeliest name, or UNKNOWN if it scores too low, and its score in either case."""
        name, score = max(self.scores(image, exact).items(), key=lambda entry: entry[1])
        return name if score >= min_score else UNKNOWN, score

    def scores(self, image: np.ndarray, exact: bool = False) -> dict[str, float]:
        """Score the names on the tree's short list, or all names if `exact`."""
        if self.fitted is None:
            return self._named_examples.scores(image)
        [distances] = self.index.distances(self.fitted.points([standard_crop(image)]), exact)
        slope, offset = self.fitted.strangeness
        nearest_first = np.argsort(distances)[: np.isfinite(distances).sum()]
        return {self.distinct_names[name]: probability(-slope * distances[name] - offset) for name in nearest_first}

    @cached_property
    def index(self) -> Index:
        """The enrolled photos, ready for search. Only a fitted gallery has one."""
        assert self.fitted
        points = self.fitted.points(self.crops, ENROLLED_VARIANTS)
        return Index(points, self.numbers.repeat(ENROLLED_VARIANTS), self.fitted.tree)

    @cached_property
    def _named_examples(self) -> NamedExamples:
        return NamedExamples(self.names, self.crops, UNTRAINED)

    def save(self, path: Path | str) -> None:
        """Write the gallery, atomically."""
        arrays = {"crops": self.crops}
        if self.fitted:
            template, space, tree, strangeness = self.fitted
            arrays |= {"template": template, "strangeness": strangeness} | space._asdict() | tree._asdict()
        write_archive(path, KIND, _VERSION, {"names": self.names, "fitted": bool(self.fitted)}, arrays)

    @classmethod
    def load(cls, path: Path | str) -> "Gallery":
        """Read what `save` wrote, refusing a file whose parts do not fit together."""
        header, arrays = read_archive(path, KIND, _VERSION)
        try:
            names = header["names"]
            if not (isinstance(names, list) and 0 < len(names) <= MOST_PHOTOS and all(map(is_name, names))):
                raise ValueError("the names are wrong")
            crops = Form(np.uint8, (len(names), SIDE, SIDE, COLOURS)).checked(arrays["crops"], {})
            return cls(names, crops, _restored_fit(arrays) if header.get("fitted") else None)
        except (KeyError, ValueError) as error:
            raise damaged(str(path), KIND) from error


def is_name(name: object) -> bool:
    """Tell whether this can be enrolled."""
    return isinstance(name, str) and 0 < len(name) <= LONGEST_LABEL and name.casefold() != UNKNOWN


def number_names(names: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the distinct names, and the index among them of each one given."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return tuple(numbers), np.array([numbers[name] for name in names])


def _restored_fit(arrays: Arrays) -> Fitted:
    tree = restored(Tree, arrays)
    if len(tree.parents) > _MOST_NODES or (tree.parents >= np.arange(len(tree.parents))).any():
        raise ValueError("the nodes are no tree")
    template = Form(np.float32, (TEMPLATE_SIDE, TEMPLATE_SIDE)).checked(arrays["template"], {})
    return Fitted(template, restored(Space, arrays), tree, Form(np.float64, (2,)).checked(arrays["strangeness"], {}))
