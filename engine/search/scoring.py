"""From aligned hypotheses to boxes and calibrated scores."""

import numpy as np

from .layout import BLOCK, PARTS, WINDOW, Poses

_ALIKE = 2.0  # evidence by which two copies of an object may differ without doubt
_OUTSHONE = 0.7  # evidence lost for each unit beyond that
_MOST_DOUBT = 2.5


def boxes_of(outlines: np.ndarray, warps: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return (n, 4): the bounds of each outline under its warp, within a picture of this shape."""
    points = warps[:, :, :2] @ outlines.swapaxes(1, 2) + warps[:, :, 2:]
    low, high = np.clip([points.min(axis=2), points.max(axis=2)], 0, shape[::-1])
    return np.concatenate([low, high - low], axis=1)


def warps_around(boxes: np.ndarray) -> np.ndarray:
    """Return (n, 2, 3): the upright warp of each box."""
    warps = np.zeros((len(boxes), 2, 3), np.float32)
    warps[:, 0, 0], warps[:, 1, 1], warps[:, :, 2] = boxes[:, 2], boxes[:, 3], boxes[:, :2] + boxes[:, 2:] / 2
    return warps


def sizes_of(warps: np.ndarray) -> np.ndarray:
    """Return the root of each warp's area."""
    return np.sqrt(np.abs(warps[:, 0, 0] * warps[:, 1, 1] - warps[:, 0, 1] * warps[:, 1, 0]))


def beside_the_best(evidence: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Doubt what matches far worse than the best of its label: that one shows how a true copy looks in this light."""
    best = np.where(labels[:, None] == labels, evidence, -np.inf).max(axis=1, initial=-np.inf)
    return evidence - np.clip(_OUTSHONE * (best - evidence - _ALIKE), 0, _MOST_DOUBT)


def objects_among(boxes: np.ndarray, scores: np.ndarray) -> int:
    """Return roughly how many objects the convincing boxes show."""
    shared = _shared_areas(boxes[scores > 0.5])
    return len(shared) - int(np.tril(shared > shared.diagonal()[:, None] / 2, -1).any(axis=1).sum())


def _shared_areas(boxes: np.ndarray) -> np.ndarray:
    low, high = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    return np.maximum(np.minimum(high[:, None], high) - np.maximum(low[:, None], low), 0).prod(axis=2)


def calibrated(evidence: np.ndarray | float) -> np.ndarray:
    """Return scores in (0, 1), of which 0.5 divides objects from clutter."""
    return 0.5 + 0.5 * np.tanh(evidence / 2)


def part_boxes(poses: Poses, chosen: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """Return (n, PARTS, 4): where the parts of each `chosen` pose lie, once it is aligned to its warp."""
    posed = poses.warps[chosen]
    adjugates = posed[:, ::-1, ::-1].swapaxes(1, 2) * [[1, -1], [-1, 1]]
    to_pixels = warps[:, :, :2] @ adjugates / (np.linalg.det(posed)[:, None, None] + 1e-6)
    middles = BLOCK * (poses.offsets.reshape(-1, PARTS, 2)[chosen, :, ::-1] + WINDOW / 2 - 1)
    sides = np.broadcast_to(BLOCK * WINDOW * sizes_of(to_pixels)[:, None, None], middles.shape)
    return np.concatenate([middles @ to_pixels.swapaxes(1, 2) + warps[:, None, :, 2] - sides / 2, sides], axis=2)
