"""Finding the nearest names: by the continuous distance alone, or on the short list that the tree gives."""

from typing import Annotated, NamedTuple

import numpy as np

from ...arrays import Form
from ...kernels.kernel import inlined, kernel
from ...kernels.simd import load, maximum, store, total
from .normalising import VECTOR_SIZE

DIRECTIONS = 48
"""Along how many directions the continuous distance measures. A small gallery leaves some of them at zero."""

ABSENT = 2
"""The branch of a point that does not reach a node. The other two are the sides of the node's plane."""

_LANES = 16
_FEWEST_LISTED = 6  # names on the short list
_LISTED_SHARE = 0.1  # of the names, where that is more


class Space(NamedTuple):
    """`projection` holds the chosen directions, best first, each times its weight."""

    centre: Annotated[np.ndarray, Form(np.float32, (VECTOR_SIZE,))]
    projection: Annotated[np.ndarray, Form(np.float32, (VECTOR_SIZE, DIRECTIONS))]

    def points(self, vectors: np.ndarray) -> np.ndarray:
        """Return (count, DIRECTIONS), of unit length: else the faint points of strangers would lie near everyone."""
        points = (vectors - self.centre) @ self.projection
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(np.float32).tiny)


class Tree(NamedTuple):
    """An alternating tree of planes, parents first. A node splits branch `branches` of node `parents`, or all if -1.

    `weights` are the nodes' shares of the Hamming distance.
    """

    parents: Annotated[np.ndarray, Form(np.int64, ("nodes",), -1)]
    branches: Annotated[np.ndarray, Form(np.int64, ("nodes",), 0, ABSENT)]
    normals: Annotated[np.ndarray, Form(np.float32, ("nodes", DIRECTIONS))]
    thresholds: Annotated[np.ndarray, Form(np.float32, ("nodes",))]
    weights: Annotated[np.ndarray, Form(np.float32, ("nodes",))]

    def codes(self, points: np.ndarray) -> np.ndarray:
        """Return (count, nodes): the branch that each point takes at each node."""
        return _codes(points, *self[:4])


class Index:
    """The enrolled points, by name, and for each branch of the tree the share of each name's points that take it."""

    def __init__(self, points: np.ndarray, numbers: np.ndarray, tree: Tree) -> None:
        counts = np.bincount(numbers)
        self.listed = min(max(_FEWEST_LISTED, round(_LISTED_SHARE * len(counts))), len(counts))
        self.counts = counts
        self._tree = tree
        self._points = points[np.argsort(numbers, kind="stable")]
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        self._votes = np.zeros((len(tree.weights), ABSENT + 1, len(counts) + -len(counts) % _LANES), np.float32)
        shares = tree.weights / counts[numbers, None]
        np.add.at(self._votes, (np.arange(len(tree.weights)), tree.codes(points), numbers[:, None]), shares)

    def distances(self, queries: np.ndarray, exact: bool) -> np.ndarray:
        """Return (queries, names): the distance to each name's nearest photo, or infinity if it is not listed."""
        if exact:
            return _search_all(queries, self._points, self._starts)
        return _search_listed(queries, self._tree.codes(queries), self._votes, self.listed, self._points, self._starts)


@kernel
def _codes(
    points: np.ndarray, parents: np.ndarray, branches: np.ndarray, normals: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    codes = np.full((len(points), len(parents)), ABSENT, np.uint8)
    for point in range(len(points)):
        for node in range(len(parents)):
            if parents[node] < 0 or codes[point, parents[node]] == branches[node]:
                products = load(points, point * DIRECTIONS, _LANES) * 0
                for offset in range(0, DIRECTIONS, _LANES):
                    normal = load(normals, node * DIRECTIONS + offset, _LANES)
                    products += load(points, point * DIRECTIONS + offset, _LANES) * normal
                codes[point, node] = total(products) > thresholds[node]
    return codes


@kernel
def _search_all(queries: np.ndarray, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    distances = np.empty((len(queries), len(starts) - 1), np.float32)
    for query in range(len(queries)):
        for name in range(len(starts) - 1):
            distances[query, name] = _nearest(queries, query, points, starts[name], starts[name + 1])
    return distances


@kernel
def _search_listed(
    queries: np.ndarray, codes: np.ndarray, votes: np.ndarray, listed: int, points: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The names with most votes are those whose photos have the least weighted Hamming distance, on average."""
    names = len(starts) - 1
    distances = np.full((len(queries), names), np.inf, np.float32)
    nodes, branches, width = votes.shape
    tally = np.empty(width, np.float32)
    for query in range(len(queries)):
        for first in range(0, width, _LANES):
            sums = load(queries, 0, _LANES) * 0
            for node in range(nodes):
                sums += load(votes, (node * branches + codes[query, node]) * width + first, _LANES)
            store(tally, first, sums)
        for _ in range(listed):
            best, most = 0, tally[0]
            for name in range(1, names):
                if tally[name] > most:
                    best, most = name, tally[name]
            tally[best] = -np.inf
            distances[query, best] = _nearest(queries, query, points, starts[best], starts[best + 1])
    return distances


@inlined
def _nearest(queries: np.ndarray, query: int, points: np.ndarray, first: int, stop: int) -> float:
    """The least sum of absolute differences from a query to a run of points."""
    least = np.inf
    for point in range(first, stop):
        sums = load(queries, query * DIRECTIONS, _LANES) * 0
        for offset in range(0, DIRECTIONS, _LANES):
            gap = load(queries, query * DIRECTIONS + offset, _LANES) - load(points, point * DIRECTIONS + offset, _LANES)
            sums += maximum(gap, 0 - gap)
        least = min(least, total(sums))
    return least
