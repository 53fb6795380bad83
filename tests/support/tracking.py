"""One source's tracking and rules, fed with made-up detections. No process, no socket and no clock."""

import itertools
from pathlib import Path

from keepsight.stream.monitoring.planning.changes import Glance
from keepsight.stream.monitoring.rules.rule_set import RuleSet
from keepsight.stream.results.source import TrackedSource
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.store.drawn import Drawn
from keepsight.stream.wire.jobs import SearchPlan
from keepsight.stream.wire.link import Searched

LABELS = ["mug", "van"]


def mug(x=100, y=100, score=0.7, size=60, label="mug"):
    return label, score, (x, y, size, size)


def changed(*regions):
    return SearchPlan(whole=False, changed=regions)


class Scenario:
    def __init__(self, fps=25, settings=(), **source):
        sources = {"door": {"path": "door.mp4", **source}}
        settings = PipelineSettings(model=Path("model"), sources=sources, **dict(settings))
        rule_set = RuleSet(settings, Drawn(), LABELS)
        self.tracked = TrackedSource("door", settings, itertools.count(1).__next__, pictures=True)
        self.tracked.set_labels(LABELS, {})
        self.tracked.set_areas(rule_set.areas["door"])
        self.tracked.set_rules(rule_set.placed["door"])
        self.fps, self.frame, self.records, self.for_capture, self._events = fps, 0, [], [], []

    def show(self, seconds, *hypotheses, image=None, **fields):
        small = b"" if image is None else Glance(image).thumbnail.tobytes()
        fields = {"width": 640, "height": 480, "thumbnail": small, "hypotheses": hypotheses} | fields
        for _ in range(max(round(seconds * self.fps), 1)):
            now = self.frame / self.fps
            self.records.append(
                self.tracked.add_frame(Searched(source="door", frame=self.frame, time=now, clock=now, **fields))
            )
            self.frame += 1
        return self

    def events(self, *types):
        output = self.tracked.take_output()
        self._events += output.events
        self.for_capture += output.for_capture
        return [event for event in self._events if event["type"] in types]

    def states(self):
        return [target.state for target in self.tracked.targets()]

    def told(self):
        return [event["type"] for event in self.events("new", "update", "end")]
