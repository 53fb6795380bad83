"""`run --learn`: a process that samples the sources, and learns from them with the time that nothing else wants.

It changes the model's file, from which the pipeline takes the change up as it would any other.
"""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import cv2
from threadpoolctl import threadpool_limits

from keepsight.engine import KeepsightError
from keepsight.engine.learning.learner import Learner
from keepsight.engine.learning.lesson import room_in
from keepsight.engine.learning.questions import Questions
from keepsight.engine.learning.sightings import Still
from keepsight.engine.learning.threads import Threads
from keepsight.engine.sizes import DEFAULT_RESOLUTION
from keepsight.engine.updating import ModelFile
from keepsight.stream.client.control import Unreachable
from keepsight.stream.logs import log
from keepsight.stream.service import Context

from .footage import STRETCH_FRAMES, changed

_LOWEST_PRIORITY = 19
_FIRST_SECONDS, _LONGEST_SECONDS = 12.0, 900.0  # of sampling; each period is twice as long as the one before
_LEAST_GAP_SECONDS = 0.75  # between stills
_MOST_STILLS = 48  # from one period
_STRETCHES = 4  # from one period, without the tutor
_STRETCH_SECONDS = 5.0
_FRAME_SECONDS = 0.06  # between a stretch's frames
_MOST_VIEWS = 3  # of one object from one period, so that room is left for other times of day
_LOOK_SECONDS = 0.2


def run_learning(with_tutor: bool, context: Context) -> None:
    """Learn until the pipeline stops. A period that is unfinished then is given up."""
    sampler = _Sampler(with_tutor, context)
    context.ready()
    failure = ThreadPoolExecutor(1).submit(sampler.run)  # a pipeline's process ends without waiting for its threads
    while not context.stopping.wait(_LOOK_SECONDS):
        context.alive()
        if failure.done():
            failure.result()
    sampler.saving.acquire()


class _Sampler:
    """Hands one learner the pictures of period after period: stills for the tutor, and else stretches."""

    def __init__(self, with_tutor: bool, context: Context) -> None:
        self.saving = threading.Lock()
        self._with_tutor, self._context = with_tutor, context
        self._file = ModelFile(context.settings.model, may_be_missing=True)
        self._learner = Learner(with_tutor, Threads(), _MOST_VIEWS)
        self._turn = 0  # sources are sampled in turn

    def run(self) -> None:
        if os.name == "posix":
            os.nice(_LOWEST_PRIORITY)  # on Linux, of this thread and those it starts; the others must stay responsive
        threadpool_limits(1)
        cv2.setNumThreads(0)
        seconds = _FIRST_SECONDS
        while True:
            try:
                if self._learn_for(seconds):
                    seconds = min(2 * seconds, _LONGEST_SECONDS)
            except Unreachable:
                time.sleep(_LEAST_GAP_SECONDS)
            except KeepsightError as error:
                log.warning("Learning waits for %.0f minutes: %s", _LONGEST_SECONDS / 60, error)
                time.sleep(_LONGEST_SECONDS)

    def _learn_for(self, seconds: float) -> bool:
        """Return whether there was anything to learn from."""
        model = self._file.read()
        if not any(room_in(model).values()) or not self._sources():
            time.sleep(_LEAST_GAP_SECONDS)
            return False
        if self._with_tutor:
            stills = list(changed(self._stills(seconds)))
            model = self._file.read()
            if not stills or not model.labels:
                return False
            lesson = self._learner.learn(model, stills=stills)
        else:
            lesson = self._learner.learn(model, stretches=self._stretches(seconds))
        with self.saving:
            if not lesson.is_empty:
                self._file.update(lesson.taught_to)
                log.info("Learned from the sources (views: %d, clutter: %d)", len(lesson.views), len(lesson.clutter))
            Questions(self._context.settings.model).add(lesson.questions, model._objects)
        return True

    def _sources(self) -> list[str]:
        return [source["name"] for source in self._context.control.status()["sources"] if source["online"]]

    def _next_source(self) -> str | None:
        self._turn += 1
        return sources[self._turn % len(sources)] if (sources := self._sources()) else None

    def _stills(self, seconds: float) -> Iterator[Still]:
        count = min(round(seconds / _LEAST_GAP_SECONDS), _MOST_STILLS)
        for _ in range(count):
            if (source := self._next_source()) and (frame := self._newest(source)):
                yield frame[1]
            time.sleep(seconds / count)

    def _stretches(self, seconds: float) -> Iterator[list[Still]]:
        count = min(int(seconds / _STRETCH_SECONDS), _STRETCHES)
        for _ in range(count):
            frames: dict[int, Still] = {}
            began, source = time.monotonic(), self._next_source()
            while source and time.monotonic() - began < _STRETCH_SECONDS and len(frames) < STRETCH_FRAMES:
                if frame := self._newest(source):
                    frames.setdefault(*frame)
                time.sleep(_FRAME_SECONDS)
            yield list(frames.values())
            time.sleep(max(began + seconds / count - time.monotonic(), 0))

    def _newest(self, source: str) -> tuple[int, Still] | None:
        picture = self._context.control.picture(source, longest=DEFAULT_RESOLUTION)
        return picture and (picture.frame, Still(source, time.time(), picture.image))
