"""Taking out of an edge map what all crops of a kind share, and what merely comes with pose and light."""

from typing import Annotated, NamedTuple

import numpy as np

from ...arrays import Form
from ..maps import CELLS, DIRECTIONS, mirror_edges

MAP_SIZE = CELLS * CELLS * DIRECTIONS
MOST_NUISANCES = 64

_PAIRS_PER_NUISANCE = 4  # with fewer, a direction is one pair's accident
_PRIOR_CROPS = 4  # the typical map leans toward a blank one with the weight of this many crops
_SLIGHTEST_SPREAD = 1e-3


class Whitening(NamedTuple):
    """The `typical` map, and `nuisances`: orthogonal, each as long as the root of the share of it that is removed."""

    typical: Annotated[np.ndarray, Form(np.float32, (MAP_SIZE,))]
    nuisances: Annotated[np.ndarray, Form(np.float32, ("nuisances", MAP_SIZE), -1, 1.001)]

    def apply(self, edges: np.ndarray) -> np.ndarray:
        """Return what is particular to each of these edge maps."""
        unusual = edges.reshape(-1, MAP_SIZE) - self.typical
        return (unusual - (unusual @ self.nuisances.T) @ self.nuisances).reshape(edges.shape)


NO_WHITENING = Whitening(np.zeros(MAP_SIZE, np.float32), np.zeros((0, MAP_SIZE), np.float32))


def fit_whitening(edges: np.ndarray, same_pairs: np.ndarray) -> Whitening:
    """Find the main ways in which two maps of one object differ. Mirror images count, so mirroring commutes."""
    from sklearn.utils.extmath import randomized_svd

    used = np.unique(same_pairs)
    mean = edges[used].sum(axis=0) / (len(used) + _PRIOR_CROPS)
    typical = ((mean + mirror_edges(mean)) / 2).ravel()
    count = min(MOST_NUISANCES, len(same_pairs) // _PAIRS_PER_NUISANCE)
    if not count:
        return Whitening(typical, NO_WHITENING.nuisances)
    changes = edges[same_pairs[:, 0]] - edges[same_pairs[:, 1]]
    changes = np.concatenate([changes, mirror_edges(changes)]).reshape(-1, MAP_SIZE)
    _, spreads, directions = randomized_svd(changes, count, n_iter=2, random_state=0)
    spreads = spreads + _SLIGHTEST_SPREAD
    removed = 1 - (spreads[-1] / spreads) ** 2
    return Whitening(typical, (directions * np.sqrt(removed)[:, None]).astype(np.float32))
