"""Lasting ids for a model's objects. A label will not do: it can be changed, and then given to another object."""

import hashlib
import secrets
from collections import Counter

from keepsight.engine import KeepsightError, Model


class ObjectIds:
    """An object keeps its id for as long as some of its views stay with it, whoever edits the file.

    Two objects that are joined get a new id, since a request about either did not mean both.
    """

    def __init__(self, model: Model, earlier: "ObjectIds | None" = None) -> None:
        self._views: dict[str, set[str]] = {label: set() for label in model.labels}
        for view in model._material.views:
            self._views[view.label].add(view.id)
        inherited = earlier._passed_to(self._views) if earlier else {}
        taken = set(earlier.by_label.values()) if earlier else set()
        self.by_label: dict[str, str] = {
            label: inherited.get(label) or self._new_id(label, taken) for label in model.labels
        }

    def label_of(self, id: str | None, label: str) -> str:
        """Return the present label of the object that a page knew as `label`. Without an id, the label must do."""
        if id is None:
            return label
        for present, its_id in self.by_label.items():
            if its_id == id:
                return present
        raise KeepsightError(f"{label} has been removed or replaced meanwhile, so nothing was changed")

    def _new_id(self, label: str, taken: set[str]) -> str:
        """It comes from the content where it can, so that a page's ids outlast a restart of the viewer."""
        id = hashlib.sha256(f"{min(self._views[label])} {label}".encode()).hexdigest()[:16]
        return secrets.token_hex(8) if id in taken else id

    def _passed_to(self, later: dict[str, set[str]]) -> dict[str, str]:
        """Return the ids that last, by their later labels."""
        heirs = {}
        for label, views in self._views.items():
            holders = [other for other, its_views in later.items() if views & its_views]
            if label in holders or len(holders) == 1:
                heirs[self.by_label[label]] = label if label in holders else holders[0]
        claims = Counter(heirs.values())
        return {label: id for id, label in heirs.items() if claims[label] == 1}
