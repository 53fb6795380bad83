"""Sends each source's records and events to the store, then to files, subscribers and the log."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..client.control import Control
from ..logs import Trouble, log
from ..monitoring.recollection import recollect, restore
from ..monitoring.setup import Drawn, Setup
from ..packed_model import PackedModel
from ..records import Message, Record
from ..service import Plan
from ..store.drawn import drawn_file, read_drawn, remember, update_drawn
from ..store.journal import Journal
from ..store.looks import LooksStore
from ..wire.link import Done, Notice, Searched, SourceMessage
from ..write_faults import WriteFaults
from .outputs import AnnotatedVideo, Lines
from .pixels import Pixels
from .publisher import Publisher
from .source import MonitoredSource

_MOST_UNREAD_LINES = 1000  # before a replay waits for their reader


class Emitter:
    """`to_capture` sends a message to capture."""

    def __init__(self, plan: Plan, publisher: Publisher, to_capture: Callable[[Message], object]) -> None:
        settings = plan.settings
        self.journal = Journal(plan.store_folder, durable=settings.data is not None)
        self.file_errors, self.failed_frames = WriteFaults(), Trouble()
        self.to_capture = to_capture
        self._publisher = publisher
        self._lines = {path: Lines(path, self.file_errors) for path in {settings.frames, settings.events}}
        self._frames, self._events = self._lines[settings.frames], self._lines[settings.events]
        self._held: list[Done] = []
        self._pixels = Control(plan.endpoints.pixels)
        self._samplers = Pixels(self._pixels)
        self._looks = LooksStore(plan.store_folder, self.journal.errors)
        self._video = AnnotatedVideo(settings, self._pixels, self.file_errors)
        self._settings, self._has_finished = settings, False
        self.sources = {
            name: MonitoredSource(name, settings, partial(self.journal.next_track, name), plan.snapshots)
            for name in settings.sources
        }
        for name, source in self.sources.items():
            if source.live:  # a replay always starts afresh
                source.monitor.judge.restore(self.journal.rule_states(name))
        packed = PackedModel.load(plan.model_file)
        self.model = packed.describe()
        self._apply(Setup(settings, read_drawn(drawn_file(settings)), packed.objects))
        for name, source in self.sources.items():
            if source.live and (recollection := self._looks.load(name)):
                restore(source.monitor, recollection)
        self._begun = plan.folder / "begun"
        self.has_begun = self._begun.exists()
        if self.has_begun:
            self._end_interrupted()

    @property
    def unread(self) -> int:
        """The number of lines that wait for the reader of a pipe."""
        return sum(lines.unread for lines in self._lines.values())

    @property
    def holds_replay(self) -> bool:
        return bool(self._held)

    def release_replay(self) -> None:
        """Capture reads only a few frames beyond those that it knows to be done, so a replay waits until it is told."""
        if self._held and self.unread < _MOST_UNREAD_LINES:
            for done in self._held:
                self.to_capture(done)
            self._held.clear()

    def begin(self) -> None:
        """Empty a replay's output files: once in a launch, and only when all else has proved to be in order."""
        if not self.has_begun:
            self.has_begun = True
            with suppress(OSError):  # a full disk
                self._begun.touch()
            for lines in self._lines.values():
                lines.begin(afresh=not any(source.live for source in self.sources.values()))
            self._end_interrupted()

    def take(self, message: SourceMessage) -> None:
        """Deal with a source's next message."""
        source = self.sources[message.source]
        if isinstance(message, Notice):
            source.add_notice(message)
        record = (
            source.add_frame(message, self._samplers.of(source.name, message.frame))
            if isinstance(message, Searched)
            else None
        )
        self.emit_output(source)
        if isinstance(message, Searched) and record:
            self._emit_frame(source, message, record)
        targets, zones, parts = source.monitor.targets(), source.monitor.zone_bounds(), self._publisher.wants_details
        done = Done(source=message.source, serial=message.serial, targets=targets, zones=zones, parts=parts)
        if source.live:
            self.to_capture(done)
        else:
            self._held.append(done)
            self.release_replay()

    def emit_output(self, source: MonitoredSource) -> None:
        events = source.take_events()
        if source.monitor.state == "finished":
            source.media.save_all()
        for message in source.media.take_messages():
            self.to_capture(message)
        if events:
            self._note_rule_states(source)
            self._emit(self.journal.write(events, source.endings()))

    def set_model(self, packed: PackedModel) -> None:
        self.model, problems = packed.describe(), self.setup.problems
        for source in self.sources.values():
            source.monitor.challenge()
        self._apply(Setup(self._settings, self.setup.drawn, packed.objects))
        remember(self._settings, self.setup)
        for id in self.setup.problems.keys() - problems.keys():
            log.warning("The rule %r is not watched: %s", self.setup.names.rules[id], self.setup.problems[id])
        self._emit_outputs()

    def change_drawn(self, change: Callable[[Setup], Drawn]) -> None:
        """Save a change to the zones, lines or rules, and then follow it."""
        setup = partial(Setup, self._settings, objects=self.setup.objects)
        self._apply(setup(update_drawn(drawn_file(self._settings), lambda stored: change(setup(stored)))))
        remember(self._settings, self.setup)
        self._emit_outputs()

    def flush(self) -> None:
        """Try again to write what the disk refused."""
        for output in self.journal, self._events, self._frames:
            output.flush()

    def checkpoint(self) -> None:
        """Store how far the open tracks and the rules have come, since time alone makes no events that would say."""
        for source in self.sources.values():
            self._note_rule_states(source)
        self.save_looks()
        self.journal.checkpoint([ending for source in self.sources.values() for ending in source.endings()])

    def save_looks(self, at_once: bool = False) -> None:
        for name, source in self.sources.items():
            if source.live and not self._has_finished and (recollection := recollect(source.monitor)):
                self._looks.save(name, recollection, at_once)

    def finish(self) -> None:
        self.save_looks(at_once=True)
        self._has_finished = True
        for source in self.sources.values():
            source.monitor.end_all("stopped")
            source.media.save_all()
            source.counts.close()
            self.emit_output(source)
        self.checkpoint()
        self._video.close()
        self.flush()

    def close(self) -> None:
        for lines in self._lines.values():
            lines.close()
        self._pixels.close()
        self._looks.close()
        self.journal.close()

    def _apply(self, setup: Setup) -> None:
        self.setup = setup
        for name, source in self.sources.items():
            source.monitor.assign(setup.assignments[name])

    def _note_rule_states(self, source: MonitoredSource) -> None:
        if source.live:
            self.journal.note_rule_states(source.name, source.monitor.judge.save())

    def _emit_outputs(self) -> None:
        for source in self.sources.values():
            self.emit_output(source)

    def _end_interrupted(self) -> None:
        self._emit(self.journal.write(self.journal.interrupted()))
        self._emit_outputs()

    def _emit_frame(self, source: MonitoredSource, searched: Searched, record: Record) -> None:
        if searched.error:
            self.failed_frames.report(f"{source.name}: frame {searched.frame} was not searched: {searched.error}")
        if not searched.again:
            self._frames.write(record, source.live)
            self._publisher.publish("frame", record)
            zones = self.setup.names.by_name("zone", source.name, source.monitor.areas.zones)
            self._video.write(record, searched.clock, zones, searched.alone)
        if self._publisher.wants_details and (detail := source.detail()):
            self._publisher.publish("detail", detail)

    def _emit(self, events: list[Record]) -> None:
        for stored in events:
            event, source = self.setup.names.named(stored), self.sources.get(stored["source"])
            if source:
                source.note_published(stored)
            self._events.write(event, live=source is None or source.live)
            self._publisher.publish("event", event)
            if event["type"] == "offline":
                log.warning("%s is offline: %s. Trying again", event["source"], event["reason"])
            elif event["type"] in ("alert", "clear"):
                log.info("%s %r: %s", event["type"].capitalize(), event["rule"], event["message"])
            elif source and source.live:
                _log_live(event)


def _log_live(event: Record) -> None:
    """A replay ends with a summary instead."""
    if event["type"] == "online":
        log.info("%s is online", event["source"])
    elif event["type"] == "new":
        log.info("%s: %s #%d appeared", event["source"], event["label"], event["track"])
    elif event["type"] == "end" and event["reason"] == "left":
        log.info("%s: %s #%d left after %.1f s", event["source"], event["label"], event["track"], event["duration"])
