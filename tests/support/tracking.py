"""One source's tracking and rules, fed with made-up detections. No process, no socket and no clock."""

import itertools
from functools import partial
from pathlib import Path

from keepsight.engine.looks.look import sample
from keepsight.stream.monitoring.planning.changes import Glance
from keepsight.stream.monitoring.planning.plan import SearchPlan
from keepsight.stream.monitoring.setup import Drawn, Setup
from keepsight.stream.results.source import MonitoredSource
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.wire.link import Searched

LABELS = ["mug", "van"]


def mug(x=100, y=100, score=0.7, size=60, label="mug"):
    return label, score, (x, y, size, size)


def changed(*regions):
    return SearchPlan(whole=False, changed=regions)


class Scenario:
    def __init__(self, fps=25, settings=(), **source):
        sources = {"door": source if "url" in source else {"path": "door.mp4", **source}}
        settings = PipelineSettings(model=Path("model"), sources=sources, **dict(settings))
        self.source = MonitoredSource("door", settings, itertools.count(1).__next__, pictures=True)
        self.monitor, self.setup = self.source.monitor, Setup(settings, Drawn(), {label: label for label in LABELS})
        self.monitor.assign(self.setup.assignments["door"])
        self.fps, self.frame, self.records, self.for_capture, self._events = fps, 0, [], [], []

    def show(self, seconds, *hypotheses, image=None, **fields):
        small = b"" if image is None else Glance(image).thumbnail.tobytes()
        fields = {"width": 640, "height": 480, "thumbnail": small, "hypotheses": hypotheses} | fields
        sampler = None if image is None else partial(sample, image)
        for _ in range(max(round(seconds * self.fps), 1)):
            now = self.frame / self.fps
            self.records.append(
                self.source.add_frame(Searched(source="door", frame=self.frame, time=now, clock=now, **fields), sampler)
            )
            self.frame += 1
            self.events()
        return self

    def change(self, objects=None, drawn=None):
        """Go on with another model's labels by id, or with other things from the viewer."""
        self.events()
        self.setup = Setup(self.setup.settings, drawn or self.setup.drawn, objects or self.setup.objects)
        self.monitor.assign(self.setup.assignments["door"])
        return self

    def events(self, *types):
        self._events += map(self.setup.names.named, self.source.take_events())
        self.for_capture += self.source.media.take_messages()
        return [event for event in self._events if event["type"] in types]

    def states(self):
        return [target.state for target in self.monitor.targets()]

    def told(self):
        return [event["type"] for event in self.events("new", "update", "end")]
