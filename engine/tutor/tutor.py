"""The tutor of one model, and searching with it as well as with the fast detector."""

import numpy as np

from ..boxes import size_of
from ..detection import Detection
from ..detector import Detector
from ..errors import KeepsightError
from ..model import Model
from ..progress import Progress, unreported
from ..search.scoring import calibrated
from .classifier import Classifier
from .examples import study
from .inspection import Inspection
from .locator import Locator
from .network import Network

MOST_OBJECTS = 100

_EVEN = 0.48  # the tutor's score that is reported as 0.5: footage without the objects stays below it
_SPREAD = 0.08  # of the tutor's scores, over which the odds grow by a factor of e


class Tutor:
    """Knows a model's objects from what the user taught. It never changes, so threads may share it."""

    def __init__(self, network: Network, model: Model, report: Progress = unreported) -> None:
        if len(model.labels) > MOST_OBJECTS:
            raise KeepsightError(f"the tutor takes at most {MOST_OBJECTS} objects; split them over several models")
        self.network = network
        self.labels = model.labels
        self.taught = study(network, model, report)
        self.locator = Locator(len(self.labels), self.taught.outlines, self.taught.clutter)
        self.classifier = Classifier(self.taught.examples)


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
