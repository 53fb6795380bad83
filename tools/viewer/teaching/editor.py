"""The model file as the page changes it: one change at a time, saved, handed to the workers, and undoable."""

import secrets
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keepsight.engine import Detector, KeepsightError, Model, View
from keepsight.engine.progress import Progress
from keepsight.engine.updating import ModelFile
from keepsight.stream.client.control import Unreachable

_UNDO_STEPS = 5


class Change(NamedTuple):
    """An edit, and how to tell the user of it."""

    description: str
    apply: Callable[[Model, Progress], Model]


Plan = Callable[[Model], Change]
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
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class ModelEditor:
    """Its methods block, and may be called from any thread."""

    def __init__(self, path: Path, publish: Callable[[Model], None]) -> None:
        self._file = ModelFile(path, may_be_missing=True)
        self._publish = publish
        self._steps: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._learning = threading.Lock()
        self._is_warm = False
        self.progress: dict[str, str | float] | None = None

    @property
    def undoable(self) -> Saved | None:
        """The change that can be taken back."""
        step = self._last_step()
        return Saved(step.description, step.id) if step else None

    def current(self) -> Model:
        return self._file.read()

    def warm_up(self) -> None:
        """Teach a view and throw the result away, once, so that the user's first view waits for nothing to load."""
        with self._learning, suppress(KeepsightError):
            if not self._is_warm and (known := (model := self.current())._material.views):
                self._is_warm = True
                crop = known[0]  # with its channels reversed it is a new view, and so is really compiled
                Detector(model.add([View(crop.picture[..., ::-1].copy(), crop.label, mask=crop.mask)]))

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
                    step = _Step(change.description, before, after)
                    self._steps.append(step)
                    message = ", but ".join([change.description, *after._misses[:1]])
                    return Saved(self._published(message, after), step.id)
            finally:
                self.progress = None

    def undo(self, id: str) -> Saved:
        """Take back a change, unless it is no longer the last one."""
        with self._file.locked():
            step = self._last_step()
            if step is None or step.id != id:
                raise KeepsightError("That is no longer the model's last change, so nothing was undone")
            self._file.update(lambda _: step.before)
            self._steps.pop()
            return Saved(self._published(f"Undone: {step.description}", step.before))

    def _published(self, message: str, model: Model) -> str:
        """The change is saved whatever the pipeline answers, and the supervisor will find it in the file."""
        try:
            self._publish(model)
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
