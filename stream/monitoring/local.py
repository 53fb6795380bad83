"""The loop of planning, searching and monitoring, in one process. The pipeline spreads the same over several."""

import copy
import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from keepsight.engine import Detection, Detector
from keepsight.engine.looks.look import sample
from keepsight.engine.options import SearchOptions

from ..records import Record
from .monitor import Monitor
from .planning.changes import Glance
from .planning.plan import Hypothesis, Observation, SearchPlan
from .planning.planner import Planner
from .planning.searching import carry_out, pieces_of
from .setup import Setup

WholeSearch = Callable[[np.ndarray], list[Detection]]
"""A search that takes only whole frames, and too long to look without cause, as the tutor's does."""


class LocalMonitor:
    """Watches the only source of a setup. `thorough` and `unhurried` are the planner's."""

    def __init__(
        self, setup: Setup, detector: Detector | WholeSearch, thorough: bool = False, unhurried: bool = False
    ) -> None:
        ((name, assignment),) = setup.assignments.items()
        self.monitor = Monitor(name, setup.settings.tracking, itertools.count(1).__next__)
        self.monitor.assign(assignment)
        self.frames = 0
        self._detector = detector
        options = detector._options if isinstance(detector, Detector) else SearchOptions(resolution=0)
        self._planner = Planner(options, thorough, unhurried)

    def fork(self) -> "LocalMonitor":
        """Return a copy that can go on from here with other frames."""
        shared = (
            self._detector,
            self.monitor.assignment,
            self.monitor.last,
            self.monitor.picture,
            self.monitor.next_track,
        )
        return copy.deepcopy(self, {id(one): one for one in shared})

    def update(self, image: np.ndarray, seconds: float, alone: bool = False) -> Record:
        """Take in the next frame, and return its record. `alone` is as in `Observation`."""
        if alone:
            self._planner.forget()
        glance = Glance(image)
        self._planner.follow(self.monitor.targets(), self.monitor.zone_bounds())
        plan = self._planner.plan(glance, seconds)
        if isinstance(self._detector, Detector):
            hypotheses = carry_out(plan, self._detector, pieces_of(image, plan), glance.size)
        else:
            plan = SearchPlan(whole=bool(plan.changed))
            hypotheses = (
                [Hypothesis(one.label, one.score, one.box) for one in self._detector(image)] if plan.whole else []
            )
        observed = Observation(
            frame=self.frames,
            time=seconds,
            clock=seconds,
            alone=alone,
            width=glance.width,
            height=glance.height,
            thumbnail=glance.thumbnail.tobytes(),
            plan=plan,
            hypotheses=hypotheses,
        )
        self.frames += 1
        return self.monitor.add_frame(observed, partial(sample, image))
