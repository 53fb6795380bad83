"""Sends what the watches say on its way: to the store, then to files, subscribers and the log."""

from collections.abc import Callable, Mapping
from functools import partial

from .._client.control import Control
from .._logs import Trouble, log
from .._parcel import Parcel
from .._service import Plan
from .._settings import Areas
from .._store.drawn import drawn_file, read_drawn
from .._store.journal import Journal
from .._wire.codec import Message, Record
from .._wire.link import Done, Notice, Searched, Turn
from .outputs import AnnotatedVideo, Lines
from .publisher import Publisher
from .watch import Watch


class Chronicle:
    """`order` sends a message to capture."""

    def __init__(self, plan: Plan, publisher: Publisher, order: Callable[[Message], object]) -> None:
        settings = plan.settings
        self.journal = Journal(plan.store_folder, durable=settings.data is not None)
        self.file_errors, self.failed_frames = Trouble(), Trouble()
        self.order = order
        self.model: Record = {}
        self._publisher = publisher
        self._frames, self._events = Lines(settings.frames, self.file_errors), Lines(settings.events, self.file_errors)
        self._pixels = Control(plan.endpoints.pixels)
        self._video = AnnotatedVideo(settings, self._pixels, self.file_errors)
        areas = read_drawn(drawn_file(settings)).sources
        self.watches = {
            name: Watch(
                name,
                plan,
                areas.get(name) or Areas(zones=source.zones, ignore=source.ignore),
                partial(self.journal.next_track, name),
            )
            for name, source in settings.sources.items()
        }
        self.set_model(Parcel.load(plan.model_file), {})
        self._begun = plan.folder / "begun"
        self.has_begun = self._begun.exists()
        if self.has_begun:
            self._end_interrupted()

    def begin(self) -> None:
        """Empty the output files: once in a launch, and only when all else has proved to be in order."""
        if not self.has_begun:
            self.has_begun = True
            self._begun.touch()
            self._frames.clear()
            self._events.clear()
            self._end_interrupted()

    def take(self, turn: Turn) -> None:
        """Deal with a source's next turn."""
        watch = self.watches[turn.source]
        if isinstance(turn, Notice):
            watch.hear(turn)
        record = watch.see(turn) if isinstance(turn, Searched) else None
        self.pass_on(watch)
        if isinstance(turn, Searched) and record:
            self._tell_frame(watch, turn, record)
        parts = self._publisher.wants_details
        self.order(Done(source=turn.source, turn=turn.turn, doubts=watch.tracker.doubts(), parts=parts))

    def pass_on(self, watch: Watch) -> None:
        news = watch.take_news()
        for message in news.orders:
            self.order(message)
        if not news.events:
            return
        events = self.journal.write(news.events, watch.endings())
        for event in events:
            if "track" in event and (visit := watch.visit(event["track"])):
                visit.told = [*visit.told[:1], event]
        self._tell(events)

    def set_model(self, parcel: Parcel, renamed: Mapping[str, str]) -> None:
        self.model = {"digest": parcel.digest, "labels": parcel.labels}
        for watch in self.watches.values():
            watch.set_labels(parcel.labels, renamed)
            self.pass_on(watch)

    def checkpoint(self) -> None:
        """Store how far the open tracks have come, since an object at rest has no events that would say."""
        self.journal.write([], [ending for watch in self.watches.values() for ending in watch.endings()])

    def finish(self) -> None:
        for watch in self.watches.values():
            watch.end_all("stopped")
            self.pass_on(watch)
        self._video.close()

    def close(self) -> None:
        self._pixels.close()
        self.journal.close()

    def _end_interrupted(self) -> None:
        self._tell(self.journal.write(self.journal.interrupted()))

    def _tell_frame(self, watch: Watch, searched: Searched, record: Record) -> None:
        if searched.error:
            self.failed_frames.report(f"{watch.name}: frame {searched.frame} was not searched: {searched.error}")
        if not searched.again:
            self._frames.write(record)
            self._publisher.publish("frame", record)
            self._video.write(record, searched.clock, watch.areas)
        if self._publisher.wants_details and (detail := watch.detail()):
            self._publisher.publish("detail", detail)

    def _tell(self, events: list[Record]) -> None:
        for event in events:
            self._events.write(event)
            self._publisher.publish("event", event)
            if event["type"] == "offline":
                log.warning("%s is offline: %s. Trying again", event["source"], event["reason"])
            elif (watch := self.watches.get(event["source"])) and watch.live:
                _log_live(event)


def _log_live(event: Record) -> None:
    """A replay ends with a summary instead."""
    if event["type"] == "online":
        log.info("%s is online", event["source"])
    elif event["type"] == "new":
        log.info("%s: %s #%d appeared", event["source"], event["label"], event["track"])
    elif event["type"] == "end" and event["reason"] == "left":
        log.info("%s: %s #%d left after %.1f s", event["source"], event["label"], event["track"], event["duration"])
