"""One picture under the tutor's eye. What the network said of it is kept, so that a second search costs little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..boxes import Box, inside, iou, overlaps
from ..detection import Detection, suppress
from .features import Grid, close_grid, descriptor, whole_grid
from .locator import Locator
from .network import Network

_MOST_PROPOSALS = 20  # from the locator, and as many from the fast detector
_FAINTEST_HINT = 0.03  # score of a fast detection that is worth a look
_SAME_BOX = 0.85  # IoU above which a box is not described again
_SAME_LOOK = 0.6  # IoU above which an earlier close look serves
_FULL_AGREEMENT = 0.8  # IoU from which a fast detection supports a box with all its score
_SMALLEST_SIDE = 8  # pixels
_NEIGHBOUR = 0.3  # IoU above which two boxes lie on one thing
_FIT_WEIGHT = 0.45  # share of its score that a box loses by lying off the locator's outline
_SUPPORT_WEIGHT = 0.3  # of the fast detector's score
_VOTER = 0.5  # IoU with the best box, above which another helps to place it
_VOTE_SPREAD = 0.09  # of scores, over which a box's vote falls by a factor of e


class Verdict(NamedTuple):
    """An object. `lead` is by how much it outscores any other label, and `candidate` numbers its best box."""

    label: str
    score: float
    box: Box
    lead: float
    candidate: int


class Inspection:
    """`boxes` are the candidates so far, of any object, and `descriptors` are theirs.

    The first candidates are the `hints`: what the fast detector found, down to faint scores.
    """

    def __init__(self, network: Network, labels: Sequence[str], image: np.ndarray, hints: Sequence[Detection]) -> None:
        self._network, self._labels = network, labels
        self.image = image
        self.grid = whole_grid(network, image)
        self.boxes: list[Box] = []
        self.descriptors: list[np.ndarray] = []
        self._looks: list[tuple[Box, Grid]] = []
        self._outlined: list[tuple[int, Box]] = []
        self._hints = [found for found in hints if found.score >= _FAINTEST_HINT]
        for found in self._hints[:_MOST_PROPOSALS]:
            self.add(found.box)

    def search(self, locator: Locator) -> None:
        """Add what the locator proposes, both as it is and tightened."""
        self._outlined = []
        for label, rough in locator.propose(self.grid)[:_MOST_PROPOSALS]:
            if tight := locator.tighten(self.close_look(rough), label, rough):
                self._outlined.append((label, inside(tight, *self.image.shape[1::-1])))
                self.add(tight)
            self.add(rough)

    def add(self, box: Box) -> None:
        box = inside(box, *self.image.shape[1::-1])
        if min(box[2:]) >= _SMALLEST_SIDE and all(iou(box, known) < _SAME_BOX for known in self.boxes):
            self.boxes.append(box)
            self.descriptors.append(descriptor(self._network, self.image, box))

    def close_look(self, box: Box) -> Grid:
        earlier = max(self._looks, key=lambda look: iou(look[0], box), default=None)
        if earlier is not None and iou(earlier[0], box) >= _SAME_LOOK:
            return earlier[1]
        self._looks.append((box, close_grid(self._network, self.image, box)))
        return self._looks[-1][1]

    def verdicts(self, likeness: np.ndarray) -> list[Verdict]:
        """Return the objects, best first, given a classifier's (boxes, labels) scores.

        The classifier knows what an object is better than where it ends. So a box shares in its neighbours' scores,
        and counts for more the better it fits the locator's outline.
        """
        if not self.boxes:
            return []
        among = overlaps(self.boxes, self.boxes)
        nearby = np.array([likeness[row > _NEIGHBOUR].max(axis=0) for row in among])
        fit = self._by_label(self._outlined, overlaps(self.boxes, [box for _, box in self._outlined]))
        hinted = [(self._labels.index(found.label), found.box) for found in self._hints]
        agreement = np.minimum(overlaps(self.boxes, [box for _, box in hinted]) / _FULL_AGREEMENT, 1) ** 2
        support = self._by_label(hinted, agreement * [found.score for found in self._hints])
        scores = (likeness + nearby) / 2 * (1 - _FIT_WEIGHT * (1 - fit)) + _SUPPORT_WEIGHT * support
        named = zip(scores.argmax(axis=1), scores.max(axis=1).tolist(), self.boxes, strict=True)
        verdicts = []
        for found in suppress(Detection(self._labels[label], score, box) for label, score, box in named):
            number, label = self.boxes.index(found.box), self._labels.index(found.label)
            votes = (among[number] > _VOTER) * np.exp((scores[:, label] - found.score) / _VOTE_SPREAD)
            x, y, width, height = np.average(self.boxes, axis=0, weights=votes).tolist()
            lead = found.score - np.delete(scores[number], label).max(initial=0)
            verdicts.append(Verdict(found.label, found.score, (x, y, width, height), float(lead), number))
        return verdicts

    def _by_label(self, named: Sequence[tuple[int, Box]], values: np.ndarray) -> np.ndarray:
        """Reduce (boxes, named) values to (boxes, labels), by the greatest under each label's number."""
        greatest = np.zeros((len(self._labels), len(self.boxes)))
        np.maximum.at(greatest, np.array([label for label, _ in named], int), values.T)
        return greatest.T
