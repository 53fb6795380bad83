"""The questions that learning has left for the user, as the page lists and answers them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from keepsight.engine import KeepsightError, Model
from keepsight.engine.learning.questions import Questions
from keepsight.stream.wire.codec import Record

from .editor import Change, Current, ModelEditor, Saved
from .edits import taught


class WaitingQuestions:
    def __init__(self, model: Path) -> None:
        self.store = Questions(model)
        self._described: tuple[object, Record] = None, {}

    def describe(self, labels: Sequence[str]) -> Record:
        """Return the questions, most useful first, or why they cannot be read. The file is read when it changes."""
        version: list[object] = [*labels]
        with suppress(OSError):
            status = self.store.path.stat()
            version += status.st_ino, status.st_mtime_ns
        if version != self._described[0]:
            self._described = version, self._read(labels)
        return self._described[1]

    def answer(self, id: str, is_it: bool | None, editor: ModelEditor) -> Saved:
        """None skips the question. It waits on if the model cannot be changed."""
        question = self.store.get(id)

        def plan(current: Current) -> Change:
            description = taught(current.model, question.label, bool(is_it))
            return Change(description, lambda model, progress: question.taught_to(model, bool(is_it), progress))

        saved = Saved("Skipped") if is_it is None else editor.change(plan)
        self.store.settle(id)
        return saved

    def follow(self, model: Model, renamed: Mapping[str, str]) -> None:
        """Have the questions go with their objects. When a joining is undone, they stay with the one that remains."""
        with suppress(KeepsightError):  # `describe` tells of a damaged file
            self.store.rename({old: new for old, new in renamed.items() if old not in model.labels})

    def _read(self, labels: Sequence[str]) -> Record:
        try:
            waiting = self.store.waiting(labels)
        except KeepsightError as error:
            return {"waiting": [], "problem": str(error)}
        rows = [{"id": one.id, "label": one.label, "box": one.box, "source": one.place.source} for one in waiting]
        return {"waiting": rows, "problem": None}
