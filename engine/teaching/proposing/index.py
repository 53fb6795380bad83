"""Growing the tree of nearest-prototype discriminators (Mahamud 2002, 5.1), and sending windows down it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import aligned
from ...kernels.kernel import bare_kernel, kernel
from ...search.layout import BINS, BRANCHES, CELL_BYTES, MOST_NODES, SPACES, WINDOW_BYTES, Nodes
from ...search.windows import nearest_prototype
from ..fitting.tree import Node, Partition, grow_tree
from ..settings import TeachingSettings

_FEWEST = 96  # examples in a partition that is split further
_CLUSTERED = 160  # examples from which a candidate's prototypes are refined
_ROUNDS = 2  # of that refinement


class Prototypes(NamedTuple):
    """A discriminator: the nearest of `prototypes` (4 cells, BRANCHES, BINS) in one feature space."""

    space: int
    prototypes: np.ndarray


def grow_nodes(variants: np.ndarray, spaces: np.ndarray, settings: TeachingSettings) -> Nodes:
    """Grow the tree on `variants` (parts, n, WINDOW_BYTES), in the feature spaces that are marked."""
    random, windows, allowed = np.random.default_rng(0), variants.reshape(-1, WINDOW_BYTES), np.flatnonzero(spaces)
    numbers = np.arange(len(windows)).reshape(variants.shape[:2])
    pairs = np.column_stack([numbers.ravel(), np.roll(numbers, 1, axis=1).ravel()])

    def propose(partition: Partition) -> Iterator[tuple[Prototypes, np.ndarray]]:
        sample = partition.members[random.integers(len(partition.members), size=_CLUSTERED)]
        for space in random.permutation(allowed)[: settings.candidates]:
            prototypes, branches = cluster(windows, sample, space), np.empty(len(partition.members), np.uint8)
            assign(windows, partition.members, space, prototypes, branches)
            yield Prototypes(space, prototypes), branches

    return _laid_out(grow_tree(len(windows), pairs, propose, settings.breadths, _FEWEST)[:MOST_NODES])


def _laid_out(grown: list[Node[Prototypes]]) -> Nodes:
    count = max(len(grown), 1)
    nodes = Nodes(
        np.zeros(count, np.int32),
        aligned(np.zeros((count, 4, BRANCHES, BINS), np.uint8)),
        np.full(count, -1, np.int32),
        np.full((count, BRANCHES), -1, np.int32),
    )
    latest: dict[tuple[int, int], int] = {}
    for number, node in enumerate(grown):
        nodes.spaces[number], nodes.prototypes[number] = node.discriminator
        if (node.parent, node.branch) in latest:
            nodes.beside[latest[node.parent, node.branch]] = number
        elif node.parent >= 0:
            nodes.below[node.parent, node.branch] = number
        latest[node.parent, node.branch] = number
    return nodes


def leaves_of(variants: np.ndarray, nodes: Nodes) -> np.ndarray:
    """Return (parts, n * paths): the leaves that `variants` (parts, n, WINDOW_BYTES) reach from each root."""
    roots = [0]
    while nodes.beside[roots[-1]] >= 0:
        roots.append(int(nodes.beside[roots[-1]]))
    windows = variants.reshape(-1, WINDOW_BYTES)
    leaves = np.zeros((len(windows), len(roots)), np.uint16)
    _descend(windows, nodes, np.array(roots), leaves)
    return leaves.reshape(len(variants), -1)


@bare_kernel
def _descend(windows: np.ndarray, nodes: Nodes, roots: np.ndarray, leaves: np.ndarray) -> None:
    for number in range(len(windows)):
        at = number * WINDOW_BYTES
        window = at, at + CELL_BYTES, at + 2 * CELL_BYTES, at + 3 * CELL_BYTES
        for path in range(len(roots)):
            node = roots[path]
            while node >= 0:
                branch = nearest_prototype(windows, window, nodes.spaces[node], nodes.prototypes, node)
                leaves[number, path] = node * BRANCHES + branch
                node = nodes.below[node, branch]


@bare_kernel
def assign(windows: np.ndarray, members: np.ndarray, space: int, prototypes: np.ndarray, branches: np.ndarray) -> None:
    """Fill `branches` with each member's nearest prototype."""
    for number in range(len(members)):
        at = members[number] * WINDOW_BYTES
        window = at, at + CELL_BYTES, at + 2 * CELL_BYTES, at + 3 * CELL_BYTES
        branches[number] = nearest_prototype(windows, window, space, prototypes, 0)


@kernel
def cluster(windows: np.ndarray, sample: np.ndarray, space: int) -> np.ndarray:
    """Take the sample's first windows as prototypes, and move each to the mean of those nearest to it."""
    prototypes = np.zeros((4, BRANCHES, BINS), np.uint8)
    branches = np.zeros(len(sample), np.uint8)
    for branch in range(BRANCHES):
        branches[branch] = branch
    for step in range(_ROUNDS + 1):
        if step:
            assign(windows, sample, space, prototypes, branches)
        sums, counts = np.zeros((4, BRANCHES, BINS), np.int32), np.zeros(BRANCHES, np.int32)
        for number in range(len(sample) if step else BRANCHES):
            counts[branches[number]] += 1
            for cell in range(4):
                for level in range(BINS):
                    sums[cell, branches[number], level] += windows[
                        sample[number], (cell * SPACES + space) * BINS + level
                    ]
        for cell in range(4):
            for branch in range(BRANCHES):
                for level in range(BINS if counts[branch] else 0):
                    prototypes[cell, branch, level] = sums[cell, branch, level] // counts[branch]
    return prototypes
