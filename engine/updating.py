"""Changing a stored model that others may be changing too."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from .files.locking import locked
from .files.writing import revision_of
from .model import Model


def update_model(path: str | os.PathLike[str], change: Callable[[Model], Model]) -> Model:
    """Load a model, pass it to `change`, save what that returns, and return it.

    Other changes to the file wait meanwhile, whether they come from Python, the command line or the viewer, so none
    is lost. If `change` raises, the file stays as it was.
    """
    return ModelFile(path).update(change)


class ModelFile:
    """A model's file, loaded again only when it has changed. Safe from any thread."""

    def __init__(self, path: str | os.PathLike[str], may_be_missing: bool = False) -> None:
        """With `may_be_missing`, a file that does not exist counts as an empty model."""
        self._path = Path(path)
        self._may_be_missing = may_be_missing
        self._loaded: tuple[str, Model] | None = None
        self._access = threading.Lock()

    def holds(self, model: Model) -> bool:
        """Tell, without loading anything, whether the file is still the one that this model came from or went to."""
        return self._loaded == (revision_of(self._path), model)

    def read(self) -> Model:
        with self._access:
            revision = revision_of(self._path)
            if self._loaded is None or self._loaded[0] != revision:
                is_new = self._may_be_missing and not revision
                self._loaded = revision, Model.empty() if is_new else Model.load(self._path)
            return self._loaded[1]

    def locked(self) -> AbstractContextManager[None]:
        """Keep other changes waiting, for a caller that has more to do around an `update`."""
        return locked(self._path)

    def update(self, change: Callable[[Model], Model]) -> Model:
        """Read, change and save, as one step among all who change the file."""
        if not self._may_be_missing and not self._path.exists():
            self.read()  # says that there is no such model, where the lock would say that it cannot be written
        with self.locked():
            changed = change(self.read())
            with self._access:
                changed.save(self._path)
                self._loaded = revision_of(self._path), changed
            return changed
