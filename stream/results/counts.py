"""What became of a source's frames, kept whole through restarts of capture and of results."""

from ..records import Record
from ..wire.link import FrameCounts


class Counts:
    def __init__(self, live: bool) -> None:
        self.frames = 0
        """Those that have a record."""
        self._live = live
        self._reported: FrameCounts | None = None

    def update(self, reported: FrameCounts, with_frame: bool = False) -> None:
        """Take in capture's counts. `with_frame` says that they came with a searched frame, which they include."""
        if self._reported is None:  # an earlier results process may have recorded some
            self.frames = reported.searched - with_frame
        self._reported = reported

    def close(self) -> None:
        """Account for the frames that were on their way when capture ended. A file's were only read ahead."""
        if reported := self._reported:
            accounted = self.frames + reported.skipped
            dropped = reported.read - accounted if self._live else 0
            self._reported = reported.model_copy(update={"read": accounted + dropped, "dropped": dropped})

    def totals(self) -> FrameCounts:
        return (self._reported or FrameCounts()).model_copy(update={"searched": self.frames})

    def describe(self) -> Record:
        totals = self.totals()
        return {"read": totals.read, "frames": self.frames, "dropped": totals.dropped, "skipped": totals.skipped}
