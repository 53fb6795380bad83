"""The tutor of one model."""

from ..errors import KeepsightError
from ..model import Model
from ..progress import Progress, unreported
from .classifier import Classifier
from .examples import study
from .locator import Locator
from .network import Network

MOST_OBJECTS = 100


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
