"""From many hypotheses to a few: the most promising places, and the best poses at each."""

import numpy as np

from ..kernels.kernel import bare_kernel, inlined, kernel
from .hypotheses import pose_score, put
from .layout import BLOCK, Effort, Levels, PoseFilters, Poses

NOTHING = np.float32(-1e9)
_DIGITS = 1 << np.array([42, 36, 18, 0])  # that make one number of a hypothesis
_SAME_PLACE = 0.4  # IoU of two hypotheses of one label that reconsidering would lead to the same poses
_ALIKE = np.float32(1.45)  # ratio of widths, and of heights, within which a pose is tried at a place
_NUDGED = 4  # further poses at a place, beyond those wanted, that are tried a block to each side
_CONSIDERED = 5  # distinct places that compete for each one wanted
_RANKED = 40  # hypotheses that are sorted for each place wanted


def best_places(
    cells: Levels, poses: Poses, effort: Effort, proposals: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best hypothesis at each of the most promising places, and their scores."""
    wanted, best = _RANKED * effort.places, np.arange(len(scores))
    if len(scores) > wanted:
        best = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
    best = best[np.argsort(-scores[best], kind="stable")]
    kept, ranks = np.zeros((2, _CONSIDERED * effort.places), np.int64)
    count = distinct_places(cells, poses, proposals[best], kept, ranks)
    best = best[kept[:count]]
    best = best[np.argsort(effort.crowding * ranks[:count] - scores[best], kind="stable")[: effort.places]]
    return proposals[best], scores[best]


@inlined
def _centre(cells: Levels, proposal: np.ndarray) -> tuple[float, float]:
    level = proposal[1]
    x = BLOCK * (proposal[3] + 0.5) / cells.scales[level, 0]
    return x, BLOCK * (proposal[2] + 0.5) / cells.scales[level, 1]


@kernel
def distinct_places(cells: Levels, poses: Poses, ranked: np.ndarray, kept: np.ndarray, ranks: np.ndarray) -> int:
    """Fill `kept` with the numbers of the first hypotheses that no earlier one of their label overlaps.

    `ranks` receives how many of its label were kept before each.
    """
    count, labels = 0, np.empty(len(kept), np.int32)
    xs, ys, widths, heights = np.empty((4, len(kept)), np.float32)
    for number in range(len(ranked)):
        if count == len(kept):
            break
        pose, level, centre = ranked[number, 0], ranked[number, 1], _centre(cells, ranked[number])
        width, height = poses.extents[pose, 0] / cells.scales[level, 0], poses.extents[pose, 1] / cells.scales[level, 1]
        label, x, y, rank, overlapped = poses.labels[pose], np.float32(centre[0]), np.float32(centre[1]), 0, False
        for other in range(count):
            both = _shared(x - xs[other], width, widths[other]) * _shared(y - ys[other], height, heights[other])
            either = width * height + widths[other] * heights[other] - both
            rank += labels[other] == label
            overlapped |= (labels[other] == label) & (both >= np.float32(_SAME_PLACE) * either)
        labels[count], xs[count], ys[count], widths[count], heights[count] = label, x, y, width, height
        kept[count], ranks[count] = number, rank
        count += not overlapped
    return count


@inlined
def _shared(gap: np.float32, side: np.float32, other: np.float32) -> np.float32:
    return max(min((side + other) * np.float32(0.5) - abs(gap), side, other), np.float32(0))


@inlined
def _rank(
    proposals: np.ndarray, scores: np.ndarray, number: np.uintp, proposal: tuple[int, int, int, int], score: np.float32
) -> None:
    """Insert into a place's list, which is sorted best first, dropping its last."""
    at = scores.shape[1] - 1
    while at > 0 and scores[number, at - 1] < score:
        scores[number, at] = scores[number, at - 1]
        for field in range(4):
            proposals[number, at, field] = proposals[number, at - 1, field]
        at -= 1
    scores[number, at] = score
    for field in range(4):
        proposals[number, at, field] = proposal[field]


@kernel
def try_poses(
    cells: Levels,
    poses: Poses,
    pose_filters: PoseFilters,
    size_prior: float,
    places: np.ndarray,
    proposals: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Try every pose of each place's label there and on the levels beside. This mends what the tree overlooked.

    `places` are sorted by pose. `proposals` (places, n, 4) and `scores` (places, n) receive the best n. A pose is
    tried at all its places in turn, so that its filter is fetched from memory once.
    """
    spots, sides = _on_three_levels(cells, poses, places)
    start = stop = 0
    for pose in range(len(poses.labels)):
        if pose == 0 or poses.labels[pose] != poses.labels[pose - 1]:
            start = stop
            while stop < len(spots) and poses.labels[places[spots[stop, 0], 0]] == poses.labels[pose]:
                stop += 1
        width, height, top = (
            poses.extents[pose, 0],
            poses.extents[pose, 1],
            0 if poses.small[pose] else len(cells.table),
        )
        for spot in range(np.uintp(start), np.uintp(stop)):
            wide, tall, level = sides[spot, 0], sides[spot, 1], spots[spot, 1]
            too_large, too_small = (
                (width >= _ALIKE * wide) | (height >= _ALIKE * tall),
                (_ALIKE * width <= wide) | (_ALIKE * height <= tall),
            )
            if too_large | too_small | (level > top):
                continue
            number, proposal = np.uintp(spots[spot, 0]), (pose, level, spots[spot, 2], spots[spot, 3])
            score = np.float32(pose_score(cells, poses, pose_filters, proposal) + size_prior * level)
            if score > scores[number, -1]:
                _rank(proposals, scores, number, proposal, score)


@kernel
def _on_three_levels(cells: Levels, poses: Poses, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each place on its own level and those beside: its number, level, row and column, and its two sides."""
    spots, sides, count = np.empty((3 * len(places), 4), np.int64), np.empty((3 * len(places), 2), np.float32), 0
    for number in range(len(places)):
        place = places[number]
        x, y = _centre(cells, place)
        for level in range(max(place[1] - 1, 0), min(place[1] + 2, len(cells.table))):
            row, column = int(y * cells.scales[level, 1] / BLOCK), int(x * cells.scales[level, 0] / BLOCK)
            put(spots, count, (number, level, row, column))
            zoom = cells.scales[level, 0] / cells.scales[place[1], 0]
            sides[count, 0], sides[count, 1] = zoom * poses.extents[place[0], 0], zoom * poses.extents[place[0], 1]
            count += 1
    return spots[:count], sides[:count]


@bare_kernel
def nudge(
    cells: Levels, poses: Poses, pose_filters: PoseFilters, size_prior: float, proposals: np.ndarray, scores: np.ndarray
) -> None:
    """Move each proposal by a block where that raises its score."""
    for number in range(len(scores)):
        pose, level, row, column = (
            proposals[number, 0],
            proposals[number, 1],
            proposals[number, 2],
            proposals[number, 3],
        )
        for step in range(0 if scores[number] == NOTHING else 9):
            nudged = pose, level, row + step // 3 - 1, column + step % 3 - 1
            score = pose_score(cells, poses, pose_filters, nudged) + size_prior * level
            if score > scores[number]:
                scores[number] = score
                put(proposals, number, nudged)


def best_poses(
    cells: Levels, poses: Poses, pose_filters: PoseFilters, effort: Effort, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best few hypotheses at each place, each once, and their scores."""
    proposals = np.zeros((len(places), _NUDGED + effort.poses, 4), np.int64)
    scores, places = np.full(proposals.shape[:2], NOTHING), places[np.argsort(places[:, 0], kind="stable")]
    try_poses(cells, poses, pose_filters, effort.size_prior, places, proposals, scores)
    nudge(cells, poses, pose_filters, effort.size_prior, proposals.reshape(-1, 4), scores.reshape(-1))
    best = np.arange(len(places))[:, None], np.argsort(-scores, axis=1, kind="stable")[:, : effort.poses]
    chosen, merits = proposals[best].reshape(-1, 4), scores[best].ravel()
    _, first = np.unique(chosen @ _DIGITS, return_index=True)
    kept = first[merits[first] > NOTHING]
    return chosen[kept], merits[kept]
