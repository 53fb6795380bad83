"""Everything that a user can set about a pipeline, with its default."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, SecretStr, model_validator

from keepsight.engine.options import SearchOptions

from .monitoring.settings import FAINTEST, MonitorSettings, Watched
from .records import DEFAULT_PUBLISH, LocalPath, Name, NotNegative, Positive, Section, is_unix_time

_MOST_LOCAL_WORKERS = 1024


@dataclass(frozen=True)
class Painter:
    """A source that draws its own frames. `draw` takes seconds, returns BGR pixels, and is a top-level function."""

    draw: Callable[[float], Any]
    fps: float
    seconds: float | None = None


class SourceSettings(Watched):
    """One camera, stream, video file or folder of images."""

    url: SecretStr | None = None
    """A stream's address, used exactly as given, or a camera's index or device."""
    path: LocalPath | None = None
    painter: Painter | None = None
    username: str | None = None
    password: SecretStr | None = None
    """As typed. It is percent-encoded once and put into the URL."""
    max_fps: Positive | None = None
    decode_all: bool = False
    """Decode every frame even while the picture is still. Without it, a visit between two keyframes may be missed."""
    timeout: Positive = 5.0
    """Seconds of silence after which a camera is offline. Too short, and a slow network keeps reconnecting."""
    transport: Literal["tcp", "udp"] | None = None
    """How an RTSP camera sends its video. When unset, TCP is tried first, since UDP smears when packets are lost."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if [self.url, self.path, self.painter].count(None) != 2:
            raise ValueError("give either `url` or `path`")
        return self


class StorageSettings(Section):
    """What the data folder keeps."""

    keep_days: Positive = 30.0
    max_gigabytes: Positive = 5.0
    clips: bool = False
    seconds_before: Annotated[float, Field(ge=0, le=60)] = 3.0
    seconds_after: Annotated[float, Field(ge=0, le=60)] = 3.0


class PipelineSettings(MonitorSettings):
    """A whole pipeline. docs/settings.md explains each key."""

    version: Literal[1] = 1
    model: LocalPath
    new: bool = False
    sources: dict[Name, SourceSettings] = Field(default_factory=dict)

    min_size: Positive | None = None
    max_size: Positive | None = None
    resolution: Annotated[int, Field(ge=0)] | None = None
    max_fps: Positive | None = None
    full_search: bool = False
    decode_all: bool = False

    watch: bool = False
    realtime: bool = False
    loop: bool = False
    start: NotNegative = 0.0
    stop: Positive | None = None
    seconds: Positive | None = None

    frames: LocalPath | None = None
    events: LocalPath | None = None
    video: LocalPath | None = None
    data: LocalPath | None = None
    storage: StorageSettings = StorageSettings()
    publish: str = DEFAULT_PUBLISH
    requests: str | None = None
    wait_for_subscriber: bool = False

    workers: Annotated[int, Field(ge=0, le=_MOST_LOCAL_WORKERS)] | None = None
    listen: str | None = None
    ray: str | None = None
    jpeg: Annotated[int, Field(ge=1, le=100)] | None = None
    keys: LocalPath | None = None
    insecure: bool = False

    _data_is_default: bool = PrivateAttr(False)

    @model_validator(mode="after")
    def _has_ordered_ranges(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise ValueError("`stop` must come after `start`")
        self.search_options()
        return self

    @property
    def given_data(self) -> Path | None:
        """The data folder, if the user chose it."""
        return None if self._data_is_default else self.data

    def with_default_data(self, folder: Path) -> Self:
        settings = self.model_copy(update={"data": folder})
        settings._data_is_default = True
        return settings

    def search_options(self) -> SearchOptions:
        """Return how workers search: for all that could sustain a track on any source."""
        lowest = min((self.thresholds_of(name).lowest for name in self.sources), default=self.min_score)
        return SearchOptions(FAINTEST * lowest, self.min_size, self.max_size, self.resolution)

    def is_live(self, source: str) -> bool:
        """Tell whether a source shows the present, so that what is known of it outlasts a restart."""
        return self.is_watched(source) or self.drops_frames(source)

    def is_watched(self, source: str) -> bool:
        """Tell whether a source is a folder whose stills are read as they come."""
        return self.watch and self.sources[source].path is not None

    def drops_frames(self, source: str) -> bool:
        """Tell whether a source drops frames when workers are busy, instead of waiting for them."""
        return (self.realtime and not self.is_watched(source)) or self.sources[source].url is not None

    def stretch(self, began: float) -> tuple[float, float | None]:
        """Return `start` and `stop` as seconds into a recording. For dated stills, either may be a Unix time."""

        def within(time: float) -> float:
            return max(time - began, 0.0) if is_unix_time(time) else time

        return within(self.start), self.stop and within(self.stop)
