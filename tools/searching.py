"""Sets up a detector or the tutor for a command, and spells what it finds as the records do."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import cv2
import numpy as np

from keepsight.engine import Detection, Detector, KeepsightError, Model
from keepsight.engine.compiled import Compiled
from keepsight.engine.options import SearchOptions, Thresholds
from keepsight.engine.tutor import INSTALL, is_installed

from .datasets.labelled import clean_label
from .progress import progress_bar

if TYPE_CHECKING:
    from keepsight.engine.tutor.tutor import Tutor

_log = logging.getLogger(__name__)

_SCORE_DIGITS = 6  # scores crowd near 1, and rounding must not tie what the detector ranks
_BOX_DIGITS = 2


class Searcher(Protocol):
    """The fast detector, or the careful one."""

    def detect(self, image: np.ndarray) -> list[Detection]: ...


def detector_for(model: Model | Compiled, options: SearchOptions) -> Detector:
    """Return a detector that keeps to one thread."""
    cv2.setNumThreads(0)
    return Detector(model, **vars(options))


def searcher_for(model: Model | Compiled, options: SearchOptions, tutor: "Tutor | None") -> Searcher:
    """Return the fast detector or, with a tutor, both together."""
    if tutor is None:
        return detector_for(model, options)
    from keepsight.engine.tutor.tutor import CarefulDetector

    return CarefulDetector(tutor, detector_for(model, replace(options, min_score=0)), options.min_score, options.sizes)


def tutor_of(model: Model) -> "Tutor | None":
    """Return None for a model without objects."""
    if not is_installed():
        raise KeepsightError(f"--careful needs the tutor; {INSTALL}")
    from keepsight.engine.tutor.network import Network
    from keepsight.engine.tutor.tutor import Tutor

    if not model.labels:
        return None
    network = Network()  # before our progress bar, since a download has its own
    with progress_bar() as report:
        return Tutor(network, model, report)


def prepare_tutor(wanted: bool) -> bool:
    """Return whether the tutor will be used. If so, have its weights at hand; if not, say so."""
    if wanted and is_installed():
        from keepsight.engine.tutor.weights import read_weights

        read_weights()
        return True
    remedy = f"; to learn far more, {INSTALL}" if wanted else ""
    _log.info("learning without the tutor, from continuity in time alone%s", remedy)
    return False


def thresholds_for(model: Model, given: Thresholds) -> Thresholds:
    """Return the thresholds under the model's own labels, refusing a name that it lacks."""
    return Thresholds(given.general, {known_label(model, name): score for name, score in given.own.items()})


def load_for_search(path: Path) -> Model:
    model = Model.load(path)
    if not model.labels:
        _log.warning("%s holds no objects, so nothing will be found; teach it some", path)
    return model


def known_label(model: Model, typed: str) -> str:
    """Return the model's label that the user means."""
    return model._known(typed if typed in model.labels else clean_label(typed))


def detection_record(found: Detection) -> dict[str, Any]:
    return {
        "label": found.label,
        "score": round(found.score, _SCORE_DIGITS),
        "box": [round(value, _BOX_DIGITS) for value in found.box],
    }
