"""The model file, which only the launching process opens: read at the start, and again whenever it changes."""

import threading
from contextlib import closing
from typing import TYPE_CHECKING

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import revision_of

from ..client.control import Control, Unreachable
from ..logs import log
from ..settings import PipelineSettings

if TYPE_CHECKING:
    from keepsight.engine import Model

_LOOK_SECONDS = 1.0


class ModelReloader:
    def __init__(self, settings: PipelineSettings) -> None:
        self._path = settings.model
        self._may_be_missing = settings.new
        self._revision = revision_of(self._path)

    def load(self) -> "Model":
        from keepsight.engine import Model

        if self._path.exists():
            return Model.load(self._path)
        if not self._may_be_missing:
            raise KeepsightError(f"there is no model {self._path}; make it with `keepsight teach`, or add --new")
        if not self._path.absolute().parent.is_dir():
            raise KeepsightError(f"there is no folder {self._path.parent} to keep the new model in; make it first")
        return Model.empty()

    def follow(self, endpoint: str, stopping: threading.Event) -> None:
        """Pass each change of the file on to the pipeline. A damaged file leaves it with the model that it has."""
        with closing(Control(endpoint)) as control:
            seen = self._revision
            while not stopping.wait(_LOOK_SECONDS):
                seen, before = revision_of(self._path), seen
                if not seen or seen == self._revision or seen != before:  # a copy may still be under way
                    continue
                try:
                    model = self.load()
                    digest = control.status()["model"]["digest"]
                    if revision_of(self._path) == seen:
                        control.set_model(model)
                        if model._compiled.digest != digest:
                            log.info("Took up the changed model %s", self._path)
                except Unreachable:
                    continue
                except KeepsightError as error:
                    log.warning("Keeping the model as it was: %s", error)
                self._revision = seen
