"""The alternating tree (Mahamud 2002, 6.3), grown greedily on the cost that also fits the continuous distance.

A partition holds the examples that reach it. Each of its discriminators splits all of them into further partitions,
so an example follows several paths. Pairs of one class are listed and reweighted as the tree grows. Pairs of two
classes are counted from the sizes of the partitions, since few sampled ones would reach a deep partition together.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.special import expit, xlogy

Discriminator = TypeVar("Discriminator")

_DOUBT = 0.01  # share of pairs taken to be misjudged at the least, which bounds a weight as the prior of 4.1.4 does
_STEP = 0.25  # how much of a discriminator's weight moves the pairs' margins; less keeps more pairs in play


class Partition(NamedTuple):
    """`members` index the examples. `pairs` (n, 2) index `members` and are of one class; `weights` are their own."""

    members: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray
    grown: Sequence["Node"]  # the tree so far


class Node(NamedTuple, Generic[Discriminator]):
    """A discriminator of the partition `branch` of node `parent`, or of the root if `parent` is -1.

    `weight` is its share of the weighted Hamming distance. `branches` gives the partition of each of its `members`.
    """

    parent: int
    branch: int
    discriminator: Discriminator
    weight: float
    members: np.ndarray
    branches: np.ndarray


Proposer = Callable[[Partition], Iterable[tuple[Discriminator, np.ndarray]]]
"""Offers candidate discriminators, each with the branch (0, 1, ...) to which it sends every member."""


def grow_tree(
    examples: int, pairs: np.ndarray, propose: Proposer[Discriminator], breadths: Sequence[int], fewest: int = 2
) -> list[Node[Discriminator]]:
    """Return the nodes, parents first.

    `pairs` (n, 2) are examples of one class. A partition at depth d gets `breadths[d]` discriminators, each the
    candidate that lowers the cost most, provided that it has `fewest` members and a pair to learn from.
    """
    nodes: list[Node[Discriminator]] = []
    margins = np.zeros(len(pairs))

    def grow(parent: int, branch: int, depth: int, members: np.ndarray, local: np.ndarray, which: np.ndarray) -> None:
        if depth == len(breadths) or len(members) < fewest or not len(local):
            return
        for _ in range(breadths[depth]):
            partition = Partition(members, local, expit(-margins[which]), nodes)
            judged = [(*_judge(partition, branches), candidate, branches) for candidate, branches in propose(partition)]
            if not judged:
                return
            _, weight, discriminator, branches = min(judged, key=lambda entry: entry[0])
            if weight <= 0:
                return
            nodes.append(Node(parent, branch, discriminator, weight, members, branches))
            number, first = len(nodes) - 1, branches[local[:, 0]]
            together = first == branches[local[:, 1]]
            margins[which] += _STEP * np.where(together, weight, -weight)
            for child in range(branches.max() + 1 if depth + 1 < len(breadths) else 0):
                inside, kept = branches == child, together & (first == child)
                grow(number, child, depth + 1, members[inside], (np.cumsum(inside) - 1)[local[kept]], which[kept])

    grow(-1, 0, 0, np.arange(examples), pairs, np.arange(len(pairs)))
    return nodes


def _judge(partition: Partition, branches: np.ndarray) -> tuple[float, float]:
    """Return the cost (4.11) of the partition's pairs, the two kinds counting equally, and the weight that gives it."""
    together = branches[partition.pairs[:, 0]] == branches[partition.pairs[:, 1]]
    shares = np.bincount(branches) / len(branches)
    same = min(max(partition.weights @ together / partition.weights.sum(), _DOUBT), 1 - _DOUBT)
    other = min(max(float(shares @ shares), _DOUBT), 1 - _DOUBT)
    table = np.array([[same, other], [1 - same, 1 - other]])
    cost = -xlogy(table, table / table.sum(axis=1, keepdims=True)).sum()
    return (cost if same > other else np.inf), float(np.log(same * (1 - other) / (other * (1 - same))) / 2)
