"""Shares work on pictures among the cores. Threads do, since the network and the kernels release the interpreter."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from keepsight.engine import Detection, Model

from ..progress import Report
from ..searching import SearchSettings

_MOST_THREADS = 8  # each takes about 100 MB
_FAINTEST = 0.03  # score of a detection that is of any use

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    """With no `count`, there is one for each core."""

    def __init__(self, report: Report, count: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.report = report
        self._count = count or min(cores or 1, _MOST_THREADS)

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
                own.detector = SearchSettings().detector(model, _FAINTEST)
            return own.detector.detect(image)

        return self.map(search, images, stage)
