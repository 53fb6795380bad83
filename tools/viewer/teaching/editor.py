"""The model file as the page changes it: one change at a time, saved, handed to the workers, and undoable."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import KeepsightError, Model, View
from keepsight.engine.progress import Progress
from keepsight.engine.updating import ModelFile
from keepsight.stream.client.control import Unreachable

from .objects import ObjectIds

_UNDO_STEPS = 5


class Current(NamedTuple):
    """What the file holds."""

    revision: str
    model: Model
    objects: ObjectIds


@dataclass(frozen=True)
class Change:
    """An edit, how to tell the user of it, and the labels that it renames (so that their tracks go on)."""

    description: str
    apply: Callable[[Model, Progress], Model]
    renamed: Mapping[str, str] = field(default_factory=dict)


Plan = Callable[[Current], Change]
"""Works out what a request means for the model as it is when its turn comes, or refuses it."""


class Saved(NamedTuple):
    """A change that is on disk. `id` names it for undoing."""

    message: str
    id: str | None = None


@dataclass(frozen=True)
class _Step:
    description: str
    before: Model
    after: Model
    renamed: Mapping[str, str]
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class ModelEditor:
    """Its methods block, and may be called from any thread."""

    def __init__(self, path: Path, publish: Callable[[Model, Mapping[str, str]], None]) -> None:
        self._file = ModelFile(path, may_be_missing=True)
        self._publish = publish
        self._steps: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._current: Current | None = None
        self._reading = threading.Lock()
        self._learning = threading.Lock()
        self._is_warm = False
        self.progress: dict[str, str | float] | None = None

    @property
    def revision(self) -> str:
        """Differs whenever the file does, whoever changed it."""
        return self._file.revision

    @property
    def undoable(self) -> Saved | None:
        """The change that can be taken back."""
        step = self._last_step()
        return Saved(step.description, step.id) if step else None

    def current(self) -> Current:
        with self._reading:
            revision, model = self._file.read()
            if self._current is None or self._current.revision != revision:
                self._current = Current(revision, model, ObjectIds(model, self._current and self._current.objects))
            return self._current

    def warm_up(self) -> None:
        """Teach a view and throw the result away, once, so that the user's first view waits for nothing to load."""
        with self._learning, suppress(KeepsightError):
            if not self._is_warm and (known := (model := self.current().model)._material.views):
                self._is_warm = True
                crop = known[0]  # with its channels reversed it is a new view, and so is really compiled
                model.add([View(crop.picture[..., ::-1].copy(), crop.label, crop.box)])

    def change(self, plan: Plan) -> Saved:
        with self._learning:
            try:
                self._report("Waiting for another program's change", 0.0)
                # The file stays locked until the change is published, so that workers get changes in the file's order.
                with self._file.locked():
                    self._report("Learning", 0.0)
                    before = self.current()
                    change = plan(before)
                    after = self._file.update(lambda model: change.apply(model, self._report))
                    step = _Step(change.description, before.model, after, change.renamed)
                    self._steps.append(step)
                    return Saved(self._published(change.description, after, change.renamed), step.id)
            finally:
                self.progress = None

    def undo(self, id: str | None = None) -> Saved:
        """Take back the last change. With an id, refuse if the last change is another one."""
        with self._file.locked():
            step = self._last_step()
            if id is not None and (step is None or step.id != id):
                raise KeepsightError("That is no longer the model's last change, so nothing was undone")
            if step is None:
                raise KeepsightError("There is no change to undo")
            self._file.update(lambda _: step.before)
            self._steps.pop()
            renamed = {new: old for old, new in step.renamed.items()}
            return Saved(self._published(f"Undone: {step.description}", step.before, renamed))

    def _published(self, message: str, model: Model, renamed: Mapping[str, str]) -> str:
        """The change is saved whatever the pipeline answers, and the supervisor will find it in the file."""
        try:
            self._publish(model, renamed)
        except Unreachable:
            return f"{message}. It is saved, and takes effect when the pipeline answers again"
        except KeepsightError as error:
            return f"{message}. It is saved, but is not in effect yet: {error}"
        return message

    def _last_step(self) -> _Step | None:
        """Once another program has changed the file, undoing would throw its change away too."""
        return next((step for step in list(self._steps)[-1:] if self._file.holds(step.after)), None)

    def _report(self, stage: str, fraction: float) -> None:
        self.progress = {"stage": stage[:1].upper() + stage[1:], "fraction": float(fraction)}
