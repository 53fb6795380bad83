"""What is in view, brought up to date by searching only what has changed."""

import copy
from dataclasses import dataclass

from keepsight.engine import Detection, Detector
from keepsight.engine.detection import suppress
from keepsight.stream.media.video import Frame
from keepsight.stream.monitoring.planning.cache import HypothesisCache
from keepsight.stream.monitoring.planning.changes import Glance
from keepsight.stream.monitoring.planning.planner import Planner
from keepsight.stream.monitoring.planning.searching import carry_out, pieces_of, search_of
from keepsight.stream.wire.jobs import Search
from keepsight.stream.wire.link import Target

from ..searching import Searcher


@dataclass(frozen=True)
class SearchState:
    """The state at one frame. It is never altered, so a closer look can go on from an earlier one."""

    detector: Searcher
    planner: Planner
    cache: HypothesisCache
    found: tuple[Detection, ...] = ()

    @classmethod
    def first(cls, detector: Searcher) -> "SearchState":
        search = search_of(detector) if isinstance(detector, Detector) else Search(min_score=0, resolution=0)
        return cls(detector, Planner(search, unhurried=True), HypothesisCache())

    def after(self, frame: Frame) -> "SearchState":
        """Return the state at a later frame."""
        planner, cache, glance = copy.deepcopy(self.planner), copy.copy(self.cache), Glance(frame.image)
        planner.follow([Target(one.label, one.box, one.box) for one in self.found])
        plan = planner.plan(glance, frame.time)
        if not isinstance(self.detector, Detector):  # the tutor takes whole frames, and too long to look without cause
            found = tuple(self.detector.detect(frame.image)) if plan.changed else self.found
            return SearchState(self.detector, planner, cache, found)
        fresh = carry_out(plan, self.detector, pieces_of(frame.image, plan), glance.size)
        return SearchState(self.detector, planner, cache, tuple(suppress(cache.complete(plan, fresh))))
