"""Shares work on pictures among the cores. Threads do, since the network and the kernels release the interpreter."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ..detection import Detection
from ..detector import Detector
from ..model import Model
from ..progress import Progress, unreported

_MOST_THREADS = 8  # each takes about 100 MB
_FAINTEST = 0.03  # score of a detection that is of any use

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    def __init__(self, cores: int = 1, report: Progress = unreported) -> None:
        self.report = report
        self._count = min(cores, _MOST_THREADS)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], stage: str | None = None) -> list[Result]:
        """Return the results in order. With a `stage`, progress is reported under that name."""
        pool, results = ThreadPoolExecutor(self._count), []
        try:
            for result in pool.map(work, items):
                results.append(result)
                if stage:
                    self.report(stage, len(results) / len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def detect(self, model: Model, images: Sequence[np.ndarray], stage: str | None = None) -> list[list[Detection]]:
        """Return what the fast detector finds in each picture, down to faint scores."""
        own = threading.local()

        def search(image: np.ndarray) -> list[Detection]:
            if not hasattr(own, "detector"):
                own.detector = Detector(model, min_score=_FAINTEST)
            return own.detector.detect(image)

        return self.map(search, images, stage)
