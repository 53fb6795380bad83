"""Fitting a gallery's continuous distance (section 7.4.1), its tree (7.4.2), and the point where strangers begin."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ...teaching.fitting.distance import fit_distance
from ...teaching.fitting.tree import Node, Partition, grow_tree
from .discriminants import candidate_normals
from .normalising import ENROLLED_VARIANTS
from .search import ABSENT, DIRECTIONS, Space, Tree

Plane = tuple[np.ndarray, float]

_CANDIDATES = 120  # principal directions that the greedy scheme chooses from
_CHOSEN_AT_ONCE = 4
_SHRINKAGE = 0.5  # of the spread within names toward a round one
_PRIOR = 0.05  # strong, as the pairs are of few photos
_MOST_PAIRS = 3000  # of each kind
_TINY = 1e-9

_BREADTHS = (13, 1)  # discriminators to a partition at each depth: 39 in all, where the thesis has 40
_FEWEST_SHARE = 0.3  # of a partition's points, on either side of a plane
_THRESHOLDS = 4  # that are tried for each normal

_TRIALS = 4
_STRANGER_SHARE = 0.2  # of the crops that a gallery is asked about, by assumption


def fit_space(vectors: np.ndarray, numbers: np.ndarray) -> Space:
    """Choose directions greedily by likelihood. The distance along each is one elementary distance.

    `vectors` is (photos, variants, size), and `numbers` gives each photo's name.
    """
    vectors, numbers = np.concatenate(vectors), numbers.repeat(vectors.shape[1])
    centre = vectors.mean(axis=0)
    candidates = _principal_differences((vectors - centre).astype(np.float64), numbers)
    first, second, different = _pairs(numbers)
    projected = (vectors - centre) @ candidates
    elementary = np.abs(projected[first] - projected[second])
    chosen: list[int] = []
    margins = np.zeros(len(different))
    while len(chosen) < min(DIRECTIONS, candidates.shape[1]):
        ranked = np.argsort(-_gains(elementary, different, margins))
        chosen += [index for index in ranked if index not in chosen][:_CHOSEN_AT_ONCE]
        fitted = fit_distance(elementary[:, chosen], different, prior=_PRIOR)
        margins = elementary[:, chosen] @ fitted.weights + fitted.offset
    projection = np.zeros((len(centre), DIRECTIONS), np.float32)
    projection[:, : len(chosen)] = candidates[:, chosen] * fitted.weights / max(fitted.weights.max(), _TINY)
    return Space(centre, projection)


def _principal_differences(centred: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return the principal directions of the differences between photos, measured against those within a name.

    The differences of all pairs have the same principal directions as the photos themselves.
    """
    basis = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : min(_CANDIDATES, len(centred) - 1)]
    reduced = centred @ basis
    same_name = numbers[:, None] == numbers
    within = reduced - same_name @ reduced / same_name.sum(axis=1, keepdims=True)
    spreads, axes = np.linalg.eigh(within.T @ within)
    spreads = spreads + _SHRINKAGE * spreads.mean() + _TINY
    evened = axes * np.sqrt(spreads.min() / spreads)
    return basis @ evened @ np.linalg.svd(reduced @ evened, full_matrices=False)[2].T


def _gains(elementary: np.ndarray, different: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Section 4.1.3: how far each distance would lower the cost, in its quadratic approximation (as a signed root)."""
    shares = np.where(different, 1 / different.sum(), 1 / (~different).sum()) / 2
    beliefs = expit(margins)
    curvatures = shares * beliefs * (1 - beliefs)
    centred = elementary - curvatures @ elementary / curvatures.sum()
    bends = curvatures @ centred**2 + _PRIOR * elementary.var(axis=0) + _TINY
    return (shares * (different - beliefs)) @ centred / np.sqrt(bends)


def _pairs(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a sample of the pairs of each kind: their first and second members, and which pairs are different."""
    first, second = np.triu_indices(len(numbers), 1)
    different = numbers[first] != numbers[second]
    random = np.random.default_rng(0)
    kinds = np.flatnonzero(~different), np.flatnonzero(different)
    kept = np.concatenate([random.choice(kind, min(len(kind), _MOST_PAIRS), replace=False) for kind in kinds])
    return first[kept], second[kept], different[kept]


def enrolled_points(space: Space, vectors: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the points that a gallery of these photos searches, and the name of each."""
    return space.points(np.concatenate(vectors[:, :ENROLLED_VARIANTS])), numbers.repeat(ENROLLED_VARIANTS)


def fit_tree(points: np.ndarray, numbers: np.ndarray) -> Tree:
    """Grow the alternating tree from Fisher-like planes, then fit all its weights together."""
    first, second, different = _pairs(numbers)

    def hamming(nodes: Sequence[Node[Plane]]) -> tuple[np.ndarray, np.ndarray, float]:
        codes = np.full((len(points), len(nodes)), ABSENT)
        for column, node in zip(codes.T, nodes, strict=True):
            column[node.members] = node.branches
        fitted = fit_distance((codes[first] != codes[second]).astype(float), different, prior=_PRIOR)
        return codes, fitted.weights, fitted.offset

    def propose(partition: Partition) -> Iterator[tuple[Plane, np.ndarray]]:
        inside, names = points[partition.members], numbers[partition.members]
        if names.min() == names.max():
            return
        codes, weights, offset = hamming(partition.grown)
        taken = [codes[partition.members] == branch for branch in range(ABSENT + 1)]
        margins = offset + weights.sum() - sum((branch * weights) @ branch.T for branch in taken)
        misjudged = expit(np.where(names[:, None] == names, margins, -margins))  # equation 5.1
        for normal in candidate_normals(inside, names, misjudged):
            for threshold in _thresholds(inside @ normal):
                yield (normal, threshold), (inside @ normal > threshold).astype(int)

    nodes = grow_tree(len(points), np.column_stack([first, second])[~different], propose, _BREADTHS)
    return Tree(
        np.array([node.parent for node in nodes], np.int64),
        np.array([node.branch for node in nodes], np.int64),
        np.array([node.discriminator[0] for node in nodes], np.float32).reshape(-1, DIRECTIONS),
        np.array([node.discriminator[1] for node in nodes], np.float32),
        hamming(nodes)[1].astype(np.float32),
    )


def _thresholds(projections: np.ndarray) -> np.ndarray:
    """Return midpoints between neighbouring projections, those in the widest gaps first: they win a tie."""
    ordered = np.sort(projections)
    low, high = (np.array([_FEWEST_SHARE, 1 - _FEWEST_SHARE]) * (len(ordered) - 1)).astype(int)
    places = low + np.argsort(-np.diff(ordered)[low : high + 1])[:_THRESHOLDS]
    return (ordered[places] + ordered[places + 1]) / 2


def fit_strangeness(vectors: np.ndarray, numbers: np.ndarray, progress: Callable[[float], None]) -> np.ndarray:
    """Return the slope and offset that turn the distance to the nearest photo into the log odds of a stranger.

    Each trial fits the distance without some names, and enrolls only half of each name's photos, since later photos
    differ more from the enrolled ones than those do from each other. Then it looks up the other half. The names
    that it left out count twice: as names added later, and, without their own photos, as strangers.
    """
    ranks = np.array([np.count_nonzero(numbers[:index] == number) for index, number in enumerate(numbers)])
    nearest, strange = [], []
    for trial in range(_TRIALS):
        progress(trial / _TRIALS)
        left_out = numbers % _TRIALS == trial
        held = ranks % 2 == trial % 2
        space = fit_space(vectors[~held & ~left_out], numbers[~held & ~left_out])
        enrolled, names = enrolled_points(space, vectors[~held], numbers[~held])
        distances = cdist(space.points(vectors[held, 0]), enrolled, "cityblock")
        own = numbers[held, None] == names
        nearest += [distances.min(axis=1), np.where(own, np.inf, distances)[left_out[held]].min(axis=1)]
        strange += [np.zeros(len(own), bool), np.ones(left_out[held].sum(), bool)]
    is_stranger = np.concatenate(strange)
    importance = np.where(
        is_stranger, _STRANGER_SHARE / is_stranger.sum(), (1 - _STRANGER_SHARE) / (~is_stranger).sum()
    )
    fitted = fit_distance(np.concatenate(nearest)[:, None], is_stranger, importance)
    return np.array([fitted.weights[0], fitted.offset])
