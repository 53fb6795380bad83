"""The questions that learning has left for the user, as the page lists and answers them."""

from collections.abc import Mapping
from pathlib import Path

from keepsight.engine import KeepsightError, Model
from keepsight.engine.files.writing import revision_of
from keepsight.engine.learning.questions import Questions
from keepsight.stream.records import Record

from .editor import Change, ModelEditor, Saved
from .edits import taught


class WaitingQuestions:
    def __init__(self, model: Path) -> None:
        self.store = Questions(model)
        self._described: tuple[object, Record] = None, {}

    def describe(self, objects: Mapping[str, str]) -> Record:
        """Return the questions, most useful first, or why they cannot be read. The file is read when it changes."""
        version = dict(objects), revision_of(self.store.path)
        if version != self._described[0]:
            self._described = version, self._read(objects)
        return self._described[1]

    def answer(self, id: str, is_it: bool | None, editor: ModelEditor) -> Saved:
        """None skips the question. It waits on if the model cannot be changed."""
        question = self.store.get(id)

        def plan(current: Model) -> Change:
            description = taught(current, current._objects.get(question.label, question.label), bool(is_it))
            return Change(description, lambda model, progress: question.taught_to(model, bool(is_it), progress))

        saved = Saved("Skipped") if is_it is None else editor.change(plan)
        self.store.settle(id)
        return saved

    def _read(self, objects: Mapping[str, str]) -> Record:
        try:
            waiting = self.store.waiting(objects)
        except KeepsightError as error:
            return {"waiting": [], "problem": str(error)}
        rows = [
            {"id": one.id, "label": objects[one.label], "box": one.box, "source": one.place.source} for one in waiting
        ]
        return {"waiting": rows, "problem": None}
