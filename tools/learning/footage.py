"""Picks what is learned from: a bounded sample of the footage, however long that is."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.learning.sightings import Still, evenly
from keepsight.engine.pictures.photos import read_photo
from keepsight.engine.pictures.pixels import shrunk
from keepsight.engine.progress import Progress
from keepsight.engine.sizes import DEFAULT_RESOLUTION
from keepsight.stream.media.listing import is_photo, source_names
from keepsight.stream.media.video import VideoFile
from keepsight.stream.monitoring.planning.changes import Glance, changed_cells

from ..inputs import stretches

_log = logging.getLogger(__name__)

STRETCH_FRAMES = 120

_MOST_STILLS = 110
_SPARE = 2  # frames read for each that is wanted, since some will show nothing new


class Footage:
    """`unreadable` holds the files that were reported and passed over."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._names = dict(zip(files, source_names(files), strict=True))
        self.photos = [path for path in files if is_photo(path)]
        self.videos = [path for path in files if not is_photo(path)]
        self.unreadable: set[Path] = set()

    def stills(self, report: Progress) -> Iterator[Still]:
        """Yield photos, and frames from all along each video. Where there are both, photos get at most half."""
        photos = evenly(self.photos, _MOST_STILLS // 2 if self.videos else _MOST_STILLS)
        files, left = photos + evenly(self.videos, _MOST_STILLS - len(photos)), _MOST_STILLS
        for done, path in enumerate(files):
            report("Reading the footage", done / len(files))
            share = left // (len(files) - done)
            frames = itertools.chain.from_iterable(self._read(path, _SPARE * share, 1))
            stills = evenly(list(changed(frames)), share)
            left -= len(stills)
            yield from stills

    def stretches(self, report: Progress, most: int) -> Iterator[list[Still]]:
        """Yield runs of consecutive frames from all along each video."""
        videos, left = evenly(self.videos, most), most
        for done, path in enumerate(videos):
            share = left // (len(videos) - done)
            for number, stretch in enumerate(self._read(path, share, STRETCH_FRAMES)):
                report("Following the objects", (done + number / share) / len(videos))
                left -= 1
                yield stretch

    def _read(self, path: Path, count: int, length: int) -> Iterator[list[Still]]:
        if path in self.unreadable:
            return
        name = self._names[path]
        try:
            if is_photo(path):
                yield [Still(name, None, shrunk(read_photo(path), DEFAULT_RESOLUTION))]
                return
            with VideoFile(path) as video:
                for frames in stretches(video, count, length):
                    yield [Still(name, frame.time, shrunk(frame.image, DEFAULT_RESOLUTION)) for frame in frames]
        except KeepsightError as error:
            if len(self._names) == 1:
                raise
            _log.error("%s", error)
            self.unreadable.add(path)


def changed(stills: Iterable[Still]) -> Iterator[Still]:
    """Leave out each still that shows the same as the one before it from its source."""
    last: dict[str, np.ndarray] = {}
    for still in stills:
        cells = Glance(still.image).cells
        if still.source not in last or changed_cells(last[still.source], cells).any():
            last[still.source] = cells
            yield still
