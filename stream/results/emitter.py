"""Sends each source's records and events to the store, then to files, subscribers and the log."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from keepsight.engine import KeepsightError

from ..client.control import Control
from ..logs import Trouble, log
from ..monitoring.rules.rule_set import RuleSet, rename_in_rules
from ..packed_model import PackedModel
from ..service import Plan
from ..store.drawn import Drawn, drawn_file, read_drawn, update_drawn
from ..store.journal import Journal
from ..wire.codec import Message, Record
from ..wire.link import Done, Notice, Searched, SourceMessage
from ..write_faults import WriteFaults
from .outputs import AnnotatedVideo, Lines
from .publisher import Publisher
from .source import TrackedSource


class Emitter:
    """`to_capture` sends a message to capture."""

    def __init__(self, plan: Plan, publisher: Publisher, to_capture: Callable[[Message], object]) -> None:
        settings = plan.settings
        self.journal = Journal(plan.store_folder, durable=settings.data is not None)
        self.file_errors, self.failed_frames = WriteFaults(), Trouble()
        self.to_capture = to_capture
        self.model: Record = {}
        self._publisher = publisher
        self._frames, self._events = Lines(settings.frames, self.file_errors), Lines(settings.events, self.file_errors)
        self._pixels = Control(plan.endpoints.pixels)
        self._video = AnnotatedVideo(settings, self._pixels, self.file_errors)
        self._settings = settings
        self.sources = {
            name: TrackedSource(name, settings, partial(self.journal.next_track, name), plan.snapshots)
            for name in settings.sources
        }
        for name, tracked in self.sources.items():
            if tracked.live:  # a replay always starts afresh
                tracked.monitor.restore(self.journal.rule_states(name))
        self._take_up(PackedModel.load(plan.model_file), {}, read_drawn(drawn_file(settings)))
        self._begun = plan.folder / "begun"
        self.has_begun = self._begun.exists()
        if self.has_begun:
            self._end_interrupted()

    def begin(self) -> None:
        """Empty the output files: once in a launch, and only when all else has proved to be in order."""
        if not self.has_begun:
            self.has_begun = True
            with suppress(OSError):  # a full disk
                self._begun.touch()
            self._frames.clear()
            self._events.clear()
            self._end_interrupted()

    def take(self, message: SourceMessage) -> None:
        """Deal with a source's next message."""
        tracked = self.sources[message.source]
        if isinstance(message, Notice):
            tracked.add_notice(message)
        record = tracked.add_frame(message) if isinstance(message, Searched) else None
        self.emit_output(tracked)
        if isinstance(message, Searched) and record:
            self._emit_frame(tracked, message, record)
        known = {"targets": tracked.targets(), "zones": tracked.zone_bounds(), "parts": self._publisher.wants_details}
        self.to_capture(Done.model_validate({"source": message.source, "serial": message.serial, **known}))

    def emit_output(self, tracked: TrackedSource) -> None:
        output = tracked.take_output()
        for message in output.for_capture:
            self.to_capture(message)
        if not output.events:
            return
        self._note_rule_states(tracked)
        events = self.journal.write(output.events, tracked.endings())
        for event in events:
            if event["type"] in ("new", "update") and (visit := tracked.visit(event["track"])):
                visit.published = [*visit.published[:1], event]
        self._emit(events)

    def set_model(self, packed: PackedModel, renamed: Mapping[str, str]) -> None:
        try:
            drawn = rename_in_rules(self._settings, renamed)
        except KeepsightError as error:  # the model has changed all the same
            log.warning("The rules cannot follow the renamed object: %s", error)
            drawn = self._drawn
        problems = self.rule_set.problems
        self._take_up(packed, renamed, drawn)
        for name in self.rule_set.problems.keys() - problems.keys():
            log.warning("The rule %r is not watched: %s", name, self.rule_set.problems[name])
        self._emit_outputs()

    def change_drawn(self, change: Callable[[Drawn], Drawn]) -> None:
        """Save a change to the zones, lines or rules, and then follow it."""
        self._apply(update_drawn(drawn_file(self._settings), change))
        self._emit_outputs()

    def flush(self) -> None:
        """Try again to write what the disk refused."""
        for output in self.journal, self._events, self._frames:
            output.flush()

    def checkpoint(self) -> None:
        """Store how far the open tracks and the rules have come, since time alone makes no events that would say."""
        for tracked in self.sources.values():
            self._note_rule_states(tracked)
        self.journal.checkpoint([ending for tracked in self.sources.values() for ending in tracked.endings()])

    def finish(self) -> None:
        for tracked in self.sources.values():
            tracked.end_all("stopped")
            tracked.counts.close()
            self.emit_output(tracked)
        self.checkpoint()
        self._video.close()
        self.flush()

    def close(self) -> None:
        self._pixels.close()
        self.journal.close()

    def _take_up(self, packed: PackedModel, renamed: Mapping[str, str], drawn: Drawn) -> None:
        self.model = {"digest": packed.digest, "labels": packed.labels}
        settings = RuleSet(self._settings, drawn, packed.labels).settings
        for tracked in self.sources.values():
            tracked.settings = settings
            tracked.set_labels(packed.labels, renamed)
        self._apply(drawn)

    def _apply(self, drawn: Drawn) -> None:
        self._drawn, self.rule_set = drawn, RuleSet(self._settings, drawn, self.model["labels"])
        for name, tracked in self.sources.items():
            tracked.set_areas(self.rule_set.areas[name])
            tracked.set_rules(self.rule_set.placed[name])

    def _note_rule_states(self, tracked: TrackedSource) -> None:
        if tracked.live:
            self.journal.note_rule_states(tracked.name, tracked.monitor.save())

    def _emit_outputs(self) -> None:
        for tracked in self.sources.values():
            self.emit_output(tracked)

    def _end_interrupted(self) -> None:
        self._emit(self.journal.write(self.journal.interrupted()))
        self._emit_outputs()

    def _emit_frame(self, tracked: TrackedSource, searched: Searched, record: Record) -> None:
        if searched.error:
            self.failed_frames.report(f"{tracked.name}: frame {searched.frame} was not searched: {searched.error}")
        if not searched.again:
            self._frames.write(record)
            self._publisher.publish("frame", record)
            self._video.write(record, searched.clock, tracked.areas)
        if self._publisher.wants_details and (detail := tracked.detail()):
            self._publisher.publish("detail", detail)

    def _emit(self, events: list[Record]) -> None:
        for event in events:
            self._events.write(event)
            self._publisher.publish("event", event)
            if event["type"] == "offline":
                log.warning("%s is offline: %s. Trying again", event["source"], event["reason"])
            elif event["type"] in ("alert", "clear"):
                log.info("%s %r: %s", event["type"].capitalize(), event["rule"], event["message"])
            elif (tracked := self.sources.get(event["source"])) and tracked.live:
                _log_live(event)


def _log_live(event: Record) -> None:
    """A replay ends with a summary instead."""
    if event["type"] == "online":
        log.info("%s is online", event["source"])
    elif event["type"] == "new":
        log.info("%s: %s #%d appeared", event["source"], event["label"], event["track"])
    elif event["type"] == "end" and event["reason"] == "left":
        log.info("%s: %s #%d left after %.1f s", event["source"], event["label"], event["track"], event["duration"])
