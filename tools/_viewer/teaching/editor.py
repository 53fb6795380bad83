"""The model file as the page changes it: one change at a time, saved, handed to the workers, and undoable."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from keepsight.engine import KeepsightError, Model

Progress = Callable[[str, float], None]

_UNDO_STEPS = 5


@dataclass(frozen=True)
class Change:
    """An edit, how to tell the user of it, and the labels that it renames (so that their tracks go on)."""

    description: str
    apply: Callable[[Model, Progress], Model]
    renamed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Step:
    description: str
    before: Model
    renamed: Mapping[str, str]


class ModelEditor:
    """Its methods block, and may be called from any thread."""

    def __init__(self, path: Path, publish: Callable[[Model, Mapping[str, str]], None]) -> None:
        self._path = path
        self._publish = publish
        self._changing = threading.Lock()
        self._file_access = threading.Lock()
        self._steps: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._loaded: tuple[str, Model] | None = None
        self.progress: dict[str, str | float] | None = None

    @property
    def revision(self) -> str:
        """Differs whenever the file does, whoever changed it."""
        try:
            status = self._path.stat()
        except OSError:
            return "none"
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"

    @property
    def undoable(self) -> str | None:
        """The description of the change that `undo` would take back."""
        return self._steps[-1].description if self._steps else None

    def current(self, expected: str | None = None) -> tuple[str, Model]:
        """Return the revision and the model in the file. Views are named by index, hence `expected`."""
        with self._file_access:
            revision = self.revision
            if self._loaded is None or self._loaded[0] != revision:
                self._steps.clear()  # undoing would also throw away what another program has added
                self._loaded = revision, Model.load(self._path) if self._path.exists() else Model.empty()
            if expected not in (None, revision):
                raise KeepsightError("The model has changed meanwhile; look at it again, then repeat this")
            return self._loaded

    def change(self, change: Change, expected: str | None = None) -> None:
        with self._changing:
            revision, before = self.current(expected)
            try:
                self._report("Learning", 0.0)
                after = change.apply(before, self._report)
                self.current(revision)
                self._save(after)
            finally:
                self.progress = None
            self._steps.append(_Step(change.description, before, change.renamed))
            self._publish(after, change.renamed)

    def undo(self) -> str:
        """Take back the last change, and return its description."""
        with self._changing:
            self.current()
            if not self._steps:
                raise KeepsightError("There is no change to undo")
            self._save(self._steps[-1].before)
            step = self._steps.pop()
            self._publish(step.before, {new: old for old, new in step.renamed.items()})
            return step.description

    def _report(self, stage: str, fraction: float) -> None:
        self.progress = {"stage": stage[:1].upper() + stage[1:], "fraction": float(fraction)}

    def _save(self, model: Model) -> None:
        with self._file_access:
            try:
                model.save(self._path)
            except OSError as error:
                raise KeepsightError(f"Cannot save {self._path}: {error.strerror}; the model is unchanged") from error
            self._loaded = self.revision, model
