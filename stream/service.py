"""What a process of the pipeline is, and what it is given when it starts."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from .client.control import Control
from .client.feed import Feed
from .settings import PipelineSettings
from .store.bookmarks import Types
from .wire.endpoints import PrivateEndpoints

Moment = Literal["start", "stop"]


@dataclass(frozen=True)
class Plan:
    """What all the processes of one launch share."""

    settings: PipelineSettings
    folder: Path
    """Private to this user, and removed at the end."""
    endpoints: PrivateEndpoints
    token: str = field(repr=False)
    first_seq: int = 0
    """The last event from before this launch."""
    snapshots: bool = False
    """Whether anything could show a snapshot."""
    worker_keys: Path | None = None
    """The keys that guard `listen`: the user's, or ones made for this launch's Ray workers."""

    @property
    def store_folder(self) -> Path:
        return self.settings.data or self.folder / "store"

    @property
    def model_file(self) -> Path:
        """The compiled model that is in use, where a restarted process finds it."""
        return self.folder / "model"


class Context:
    """A process's handle on its pipeline."""

    def __init__(self, plan: Plan, ready: Callable[[], object], alive: Callable[[], object] = lambda: None) -> None:
        self.plan = plan
        self.settings = plan.settings
        self.first_seq = plan.first_seq
        self.ready = ready
        """Call once started. Before that, a `KeepsightError` ends the whole run; after it, only this process."""
        self.alive = alive
        """Call at each turn of the main loop. After the first call, a loop that sleeps for 12 s gets the process
        restarted. One that computes or waits for the disk has ten minutes."""
        self.stopping = threading.Event()
        """Set when the process should return. A service sees it after the last events are published."""

    @cached_property
    def control(self) -> Control:
        return Control(self.plan.endpoints.requests, pixels=self.plan.endpoints.pixels)

    def feed(self, *kinds: str, since: int | None = None) -> Feed:
        """Subscribe from the inside, which `--wait-for-subscriber` does not count."""
        return Feed(self.plan.endpoints.publish, kinds, since, requests=self.plan.endpoints.requests)


class Service(NamedTuple):
    """A process for the supervisor to keep running."""

    role: str
    function: str
    """As "module:function", which only that process loads. It is called with the `arguments` and a `Context`."""
    arguments: tuple[object, ...] = ()
    awaited_at: Moment | None = None
    """When the pipeline waits for its `Context.ready`: before the first frame, or before it stops."""
    destinations: Mapping[str, Types] = {}
    """Those that it delivers to, by the key of their bookmarks."""
