"""Searching with the tutor as well as the fast detector."""

import numpy as np

from ..boxes import size_of
from ..detection import Detection
from ..detector import Detector
from ..search.scoring import calibrated
from .inspection import Inspection
from .tutor import Tutor

_EVEN = 0.48  # the tutor's score that is reported as 0.5: footage without the objects stays below it
_SPREAD = 0.08  # of the tutor's scores, over which the odds grow by a factor of e


class CarefulDetector:
    """Stands in for a `Detector`. The `fast` one should report faint detections too, since the tutor judges them."""

    def __init__(self, tutor: Tutor, fast: Detector, min_score: float, sizes: tuple[float, float]) -> None:
        self._tutor, self._fast, self._min_score, self._sizes = tutor, fast, min_score, sizes

    def detect(self, image: np.ndarray) -> list[Detection]:
        tutor = self._tutor
        inspection = Inspection(tutor.network, tutor.labels, image, self._fast.detect(image))
        inspection.search(tutor.locator)
        verdicts = inspection.verdicts(tutor.classifier.scores(inspection.descriptors))
        return [
            Detection(found.label, score, found.box)
            for found in verdicts
            if (score := float(calibrated((found.score - _EVEN) / _SPREAD))) >= self._min_score
            and self._sizes[0] <= size_of(found.box) <= self._sizes[1]
        ]
