"""Comparing two crops: patches of the first are sought in the second, and their evidence is pooled."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from ...arrays import Form, restored
from ...files.archive import damaged, read_archive, write_archive
from ..maps import Maps, map_crop, standard_crop
from .evidence import Gammas, predictors
from .hyper_features import CHOSEN, NO_HYPER_FEATURES, HyperFeatures, base_features
from .patches import CUES, PATCHES, WIDEST_REACH, Search, patch_distances, rank_patches
from .whitening import MOST_NUISANCES, NO_WHITENING, Whitening

Method = Literal["discriminative", "generative"]

FEW_PATCHES = 20
"""So many of the best patches tell nearly as much as all."""

PATCH_COUNTS = (1, 3, 8, FEW_PATCHES, 50, len(PATCHES))
"""Scores are calibrated for these numbers of patches, and interpolated between them."""

_KIND = "identifier"
_VERSION = 1


class Example(NamedTuple):
    """A crop that is ready to be compared: its whitened `maps`, and the `base` hyper-features of its patches."""

    maps: Maps
    base: np.ndarray


class Probe(NamedTuple):
    """The left side of a comparison: its `maps`, the `patches` to seek, best first, and the `hyper` of each."""

    maps: Maps
    patches: np.ndarray
    hyper: np.ndarray


@dataclass(frozen=True, eq=False)
class Identifier:
    """Says how likely two crops of one kind are to show the same object.

    `gammas` rank the patches under either method. `calibration` has a slope and an offset for each of PATCH_COUNTS,
    which turn the patches' mean evidence into log odds: patches overlap, so their plain sum is far too sure.
    """

    method: Method
    search: Search
    whitening: Whitening
    features: HyperFeatures
    gammas: Gammas
    logistic: np.ndarray
    calibration: np.ndarray

    def describe(self, image: np.ndarray) -> Example:
        """Do the work that a crop needs only once, however often it is compared."""
        return whiten(map_crop(standard_crop(image)), self.whitening)

    def probe(self, example: Example, patches: int | None = None) -> Probe:
        """Choose the most informative patches, or all of them, before any other crop is seen."""
        hyper = self.features.expand(example.base)
        if patches is None or patches >= len(PATCHES):
            return Probe(example.maps, PATCHES, hyper)
        best = rank_patches(self.gammas.information(hyper), patches)
        return Probe(example.maps, PATCHES[best], hyper[best])

    def quick_probe(self, example: Example) -> Probe:
        """Choose few patches, unless there are no hyper-features to rank them by."""
        return self.probe(example, None if self is UNTRAINED else FEW_PATCHES)

    def score(self, probe: Probe, other: Example) -> float:
        """Return the probability of "same", were same and different equally likely beforehand."""
        return probability(self.log_odds(probe, other))

    def log_odds(self, probe: Probe, other: Example) -> float:
        """Return the same as log odds."""
        distances = patch_distances(probe.maps, other.maps, probe.patches, self.search)
        slope, offset = (np.interp(len(distances), PATCH_COUNTS, column) for column in self.calibration.T)
        return float(slope * self.evidence(distances, probe.hyper).mean() + offset)

    def compare(self, left: np.ndarray, right: np.ndarray, patches: int | None = None) -> float:
        """Score two crops."""
        return self.score(self.probe(self.describe(left), patches), self.describe(right))

    def evidence(self, distances: np.ndarray, hyper: np.ndarray) -> np.ndarray:
        """Return the log odds of "same" that each matched patch gives by itself."""
        if self.method == "generative":
            return self.gammas.log_ratios(distances, hyper)
        return predictors(distances, hyper) @ self.logistic

    def save(self, path: Path | str) -> None:
        """Write the identifier, atomically."""
        arrays = {"logistic": self.logistic, "calibration": self.calibration}
        arrays |= self.whitening._asdict() | self.features._asdict() | self.gammas._asdict()
        write_archive(path, _KIND, _VERSION, {"method": self.method, **self.search._asdict()}, arrays)

    @classmethod
    def load(cls, path: Path | str) -> "Identifier":
        """Read what `save` wrote, refusing a file whose parts do not fit together."""
        header, arrays = read_archive(path, _KIND, _VERSION)
        try:
            method, search = header["method"], Search(header["reach"], header["mirrored"])
            whitening, features = restored(Whitening, arrays), restored(HyperFeatures, arrays)
            width = len(features.monomials) + 1
            logistic = Form(np.float64, ((CUES + 1) * width,)).checked(arrays["logistic"], {})
            calibration = Form(np.float64, (len(PATCH_COUNTS), 2)).checked(arrays["calibration"], {})
            if method not in get_args(Method) or list(map(type, search)) != [int, bool]:
                raise ValueError("the header is wrong")
            if len(whitening.nuisances) > MOST_NUISANCES or width > CHOSEN + 1 or not 0 <= search.reach <= WIDEST_REACH:
                raise ValueError("a size is out of range")
            return cls(method, search, whitening, features, restored(Gammas, arrays, h=width), logistic, calibration)
        except (KeyError, ValueError) as error:
            raise damaged(str(path), _KIND) from error


@cache
def general_identifier() -> Identifier:
    """Return the identifier for objects of any kind, which `benchmarks/general_identifier.py` trains."""
    return Identifier.load(Path(__file__).with_name("general.identifier"))


def probability(log_odds: float) -> float:
    """The logistic function, without overflow."""
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def whiten(maps: Maps, whitening: Whitening) -> Example:
    """Turn a crop's maps into an example."""
    edges = whitening.apply(maps.edges)
    return Example(Maps(edges, maps.colours), base_features(maps, edges))


UNTRAINED = Identifier(
    method="discriminative",
    search=Search(reach=3, mirrored=False),
    whitening=NO_WHITENING,
    features=NO_HYPER_FEATURES,
    gammas=Gammas(*np.zeros((2, 2, CUES, 1))),
    logistic=np.array([9.0, -14.0, -14.0]),
    calibration=np.tile([1.0, 0.0], (len(PATCH_COUNTS), 1)),
)
"""The baseline, without hyper-features: all patches count alike, by how well their edges and colours match."""
