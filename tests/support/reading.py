"""A source's reader on its own, without a pipeline."""

import threading
from pathlib import Path

from keepsight.stream.capture.camera import Camera
from keepsight.stream.capture.inbox import Inbox
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.wire.link import Bookmark, Notice
from support.pipeline import wait_until
from support.recordings import number_of


def settings_for(source, **settings):
    return PipelineSettings(model=Path("model"), sources={"door": source}, **settings)


class Reading:
    """Runs a reader in a thread, and keeps all that it gives."""

    def __init__(self, kind, settings, bookmark=None):
        self.inbox = Inbox(live=False, wake=lambda: None)
        self.reader = kind("door", settings, self.inbox)
        threading.Thread(target=self.reader.read, args=(bookmark or Bookmark(),), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.stop()
        self.inbox.close()

    def take(self, count):
        return [wait_until(lambda: self.inbox.take(frames=True), 30) for _ in range(count)]


def take(url, count, **source):
    with Reading(Camera, settings_for({"url": url, **source})) as reading:
        items = reading.take(count)
    return [(item.reason or item.type) if isinstance(item, Notice) else number_of(item.image) for item in items]
