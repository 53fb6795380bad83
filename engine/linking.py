"""Linking: the views' arrays are numbered as one, and the tree's leaves are filled with their parts."""

import numpy as np

from .arrays import aligned
from .kernels.kernel import kernel
from .search.layout import (
    BRANCHES,
    LISTED,
    PARTS,
    Classifiers,
    ColourMode,
    CompiledView,
    Linked,
    Nodes,
    Poses,
    Shared,
    Tree,
    ViewMode,
    in_bytes,
    unit,
)

_FEWEST = 96  # variants that must reach a node for the search to go on to it; with fewer, its branch is a leaf
_VOTES = np.array([10, 7, 5], np.int32)  # of a variant for a leaf, by its pose's kind: as taught, mirrored, fallen
_COSTS = np.array([0, 0.03, 0.06], np.float32)  # taken off a pose's score, likewise
_KINSHIP = 0.5  # weight of an object's other views in the classifier of each


def link(shared: Shared, whole: CompiledView, labels: np.ndarray, negative: np.ndarray, learned: np.ndarray) -> Linked:
    """`whole` holds the arrays of all views, end to end. The last three are as in `Linked`."""
    poses = _numbered(whole.poses, labels, int((~negative).sum()))

    def mode(nodes: Nodes, own: ViewMode) -> ColourMode:
        tree = fill_tree(nodes, own.leaves[: len(poses.offsets)], poses.small, _VOTES[poses.kinds])
        own.pose_filters.lines[: len(poses.kinds), 1] -= _COSTS[poses.kinds]
        classifiers = _with_kin(own.classifiers, np.where(negative, -1, labels))
        return ColourMode(tree, own.parts, own.pose_filters, own.templates, classifiers)

    modes = mode(shared.colour, whole.colour), mode(shared.grey, whole.grey)
    return Linked(labels, negative, learned, whole.views, poses, shared.whitening, *modes)


def _numbered(poses: Poses, labels: np.ndarray, searched: int) -> Poses:
    """Number the poses through all the views, and keep those of the first `searched` views."""
    each = len(poses.views) // len(labels)
    count = each * searched
    views, lattices = np.arange(count, dtype=np.int32) // np.int32(each), poses.lattices[:count].copy()
    lattices[1:, 0] = np.cumsum(lattices[:-1, 3] * lattices[:-1, 4])
    shapes = poses.warps[:count], poses.extents[:count], poses.small[:count], poses.kinds[:count]
    return Poses(views, labels[views], *shapes, lattices, poses.offsets[: count * PARTS], poses.prototypes)


def _with_kin(classifiers: Classifiers, labels: np.ndarray) -> Classifiers:
    """Draw each view's direction towards the mean of its label's. A view with the label -1 stays as it is."""
    directions = classifiers.directions * classifiers.lines[:, :1]
    for label in np.unique(labels[labels >= 0]):
        directions[labels == label] += _KINSHIP * unit(directions[labels == label].mean(axis=0))
    rounded, lines = in_bytes(unit(directions), np.zeros(directions.shape[1]))
    lines[:, 1] = classifiers.lines[:, 1]
    return Classifiers(aligned(rounded), lines)


def fill_tree(nodes: Nodes, leaves: np.ndarray, small: np.ndarray, worth: np.ndarray) -> Tree:
    """Cut the tree back to the depth that these parts need, and list at each leaf those that reach it most often.

    `leaves` (parts, routes) says where each part's variants end in the whole tree. For each pose,
    `small` says whether it is searched on the first level only, and `worth` how many votes a variant has.
    """
    below = nodes.below.copy()
    lists = np.zeros((2, *below.shape, LISTED), np.int32)
    counts = np.zeros((2, *below.shape), np.uint8)
    ends = _cut_back(below.reshape(-1), nodes.beside, leaves.reshape(-1))
    _list_parts(leaves, ends, small, worth, lists.reshape(2, -1, LISTED), counts.reshape(2, -1))
    return Tree(nodes.spaces, nodes.prototypes, nodes.beside, below, lists, counts)


@kernel
def _cut_back(below: np.ndarray, beside: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Unlink, in the flat `below`, what few variants reach. Return the branch at which each branch now ends."""
    reached, ends = np.zeros(len(below), np.int64), np.arange(len(below))
    for leaf in leaves:
        reached[leaf] += 1
    for branch in range(len(below) - 1, -1, -1):
        for lower in range(BRANCHES if below[branch] >= 0 else 0):
            reached[branch] += reached[below[branch] * BRANCHES + lower]
    for branch in range(len(below)):
        node = below[branch]
        if reached[branch] >= _FEWEST:
            continue
        below[branch] = -1
        while node >= 0:
            ends[node * BRANCHES : (node + 1) * BRANCHES] = ends[branch]
            node = beside[node]
    return ends


@kernel
def _list_parts(
    leaves: np.ndarray, ends: np.ndarray, small: np.ndarray, worth: np.ndarray, lists: np.ndarray, counts: np.ndarray
) -> None:
    """Keep, for each leaf, the parts with most votes. The second of the two `lists` leaves out small poses."""
    votes, best = np.zeros(len(ends), np.int32), np.zeros(lists.shape, np.int32)
    for part in range(len(leaves)):
        for end in leaves[part]:
            votes[ends[end]] += worth[part // PARTS]
        for end in leaves[part]:
            leaf = ends[end]
            for which in range(1 if small[part // PARTS] else 2):
                at = LISTED
                while at > 0 and best[which, leaf, at - 1] < votes[leaf]:
                    at -= 1
                    if at + 1 < LISTED:
                        best[which, leaf, at + 1] = best[which, leaf, at]
                        lists[which, leaf, at + 1] = lists[which, leaf, at]
                    best[which, leaf, at], lists[which, leaf, at] = votes[leaf], part
                if at < LISTED:
                    counts[which, leaf] = min(counts[which, leaf] + 1, LISTED)
            votes[leaf] = 0
