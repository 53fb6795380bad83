"""What the page can ask of the model. Each request plans its change when its turn comes, from lasting ids."""

import json
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from keepsight.engine import KeepsightError, Model, View
from keepsight.engine.pictures.view import checked_label
from keepsight.engine.progress import Progress

from .editor import Change, Plan
from .pictures import HeldPictures, Shares, to_pixels

_NewLabel = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_NOUNS = {"view": "view", "negative": "negative example"}


def page_id(model: Model, label: str) -> str:
    """Return what a page knows an object by. Joining changes it, since a request about either did not mean both."""
    return json.dumps(sorted(id for id, present in model._objects.items() if present == label))


class OfObject(BaseModel):
    """`label` is the object's label as the page knew it, and `object` its id."""

    label: str
    object: str | None = None

    def label_in(self, model: Model) -> str:
        """Without an id, the label must do: the object may be a new one."""
        if self.object is None:
            return self.label
        for label in model.labels:
            if page_id(model, label) == self.object:
                return label
        raise KeepsightError(f"{self.label} has been removed or replaced meanwhile, so nothing was changed")


class Removal(OfObject):
    def plan(self, current: Model) -> Change:
        label = self.label_in(current)
        return Change(f"Removed {label}", lambda model, progress: model.remove(label, progress=progress))


class Renaming(OfObject):
    name: _NewLabel
    join: bool
    """Whether the user knows that the name is taken, and wants the two objects to become one."""

    def plan(self, current: Model) -> Change:
        label, name = self.label_in(current), checked_label(self.name)
        joins = name != label and name in current.labels
        if joins and not self.join:
            raise KeepsightError(f"There is an object {name} already; choose another name")
        return Change(
            f"Joined {label} to {name}" if joins else f"Renamed {label} to {name}",
            lambda model, progress: model.rename(label, name, progress=progress),
        )


class _Marked(BaseModel):
    picture: str
    box: Shares


class Examples(OfObject):
    """Boxes on held pictures, which show the object or do not."""

    label: _NewLabel
    views: Annotated[list[_Marked], Field(min_length=1)]

    def plan(self, pictures: HeldPictures, is_it: bool) -> Plan:
        """The pictures are taken now, since they may no longer be held when the change's turn comes."""
        images = [pictures[view.picture] for view in self.views]
        marked = [(image, to_pixels(view.box, image)) for image, view in zip(images, self.views, strict=True)]

        def planned(current: Model) -> Change:
            label = checked_label(self.label_in(current))

            def teach(model: Model, progress: Progress) -> Model:
                return model.add([View(image, label, box) for image, box in marked], progress=progress)

            def reject(model: Model, progress: Progress) -> Model:
                for image, box in marked:
                    model = model.add_negative(image, label, box, progress=progress)
                return model

            return Change(taught(current, label, is_it, len(marked)), teach if is_it else reject)

        return planned


class ExampleRemoval(OfObject):
    ids: Annotated[list[str], Field(min_length=1)]

    def plan(self, current: Model, kind: str) -> Change:
        """`kind` is "view" or "negative"."""
        label = self.label_in(current)
        examples = current._material.views if kind == "view" else current._material.negatives
        remove = Model.remove_view if kind == "view" else Model.remove_negative
        places = {example.id: index for index, example in enumerate(examples) if example.label == label}
        if not places.keys() >= set(self.ids):
            raise KeepsightError(f"That {_NOUNS[kind]} of {label} has been removed already")
        indexes = sorted({places[id] for id in self.ids}, reverse=True)

        def apply(model: Model, progress: Progress) -> Model:
            for index in indexes:
                model = remove(model, index, progress=progress)
            return model

        if kind == "view" and len(indexes) == sum(view.label == label for view in examples):
            return Change(f"Removed {label}, which had no other view", apply)
        return Change(f"Removed {_amount(len(indexes), _NOUNS[kind])} of {label}", apply)


def taught(before: Model, label: str, is_it: bool, examples: int = 1) -> str:
    """Describe the adding of views or of negative examples."""
    if not is_it:
        return f"Learned that this is not {label}"
    return f"Added {_amount(examples, 'view')} of {label}" if label in before.labels else f"Learned {label}"


def _amount(count: int, noun: str) -> str:
    return f"a {noun}" if count == 1 else f"{count} {noun}s"
