"""A model: what was taught, ready to search with, to store and to change."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from .boxes import Box
from .compiled import Compiled, Entry
from .errors import KeepsightError
from .model_file import read_model, write_model
from .names import Table, renamed
from .pictures.view import AnyPicture, View, as_bgr, checked_label
from .progress import Progress, unreported
from .search.layout import BLOCK, PARTS, WINDOW, CompiledView
from .teaching.basis import Basis
from .teaching.material import Crop, Material, crop_of
from .teaching.report import ObjectReport, report_on

_log = logging.getLogger(__name__)

_STALE = 0.25  # share of the clutter that must be new to the basis, for a refit to be worth its time


def teach(
    views: Iterable[View],
    background: Iterable[AnyPicture] = (),
    rotation: float = 0,
    *,
    progress: Progress | None = None,
) -> "Model":
    """Learn the objects in the views.

    `background` holds pictures of places without the objects. `rotation` is how many degrees an object may be turned
    each way from how it was taught; 180 means any angle, and takes longer. `progress` is called with the name of a
    stage and the share of it that is done. On one machine, the same pictures give the same model, in any order.
    """
    model = Model.empty().add(views, background, rotation, progress=progress)
    if not model.labels:
        raise KeepsightError("there is nothing to teach; give at least one view")
    return model


class Model:
    """Made by `teach`, `Model.load` or `Model.empty`. A model never changes: each edit returns a new one.

    Views are compiled one by one against a basis, so an edit costs only what it adds.
    """

    _material: Material
    _basis: Basis | None
    _compiled: Compiled
    _misses: Sequence[str] = ()  # what the `add` that made it warned of

    def __init__(self) -> None:
        self._material, self._basis, self._compiled = Material(), None, Compiled()

    def __repr__(self) -> str:
        return f"Model(labels={self.labels!r}, views={len(self._material.views)}, rotation={self.rotation:g})"

    @classmethod
    def empty(cls) -> "Model":
        """Return a model that finds nothing until views are added."""
        return cls()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Open a model file. One from a release with other features is compiled again from the views that it holds."""
        material, basis, compiled = read_model(path)
        if material.views and basis is None:
            _log.warning("%s is from an earlier release; `keepsight edit --refit` saves the wait to convert it", path)
        return cls._of(material, basis, compiled.entries)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the file in one step; a failure leaves the old one whole.

        To change a file that others may be changing too, use `update_model`.
        """
        write_model(path, self._material, self._basis, self._compiled)

    @property
    def labels(self) -> tuple[str, ...]:
        """The objects' names, sorted."""
        return self._compiled.labels

    @property
    def rotation(self) -> float:
        """How many degrees an object may be turned each way from how it was taught."""
        return self._material.rotation

    @property
    def views(self) -> tuple[View, ...]:
        """The stored crop, box and mask of each view, in the order taught."""
        return tuple(map(_as_view, self._material.views))

    @property
    def negatives(self) -> tuple[View, ...]:
        """The negative examples, each under the label that it is not."""
        return tuple(map(_as_view, self._material.negatives))

    @property
    def worth_refitting(self) -> bool:
        """Whether the model has been shown enough new clutter since its basis was fitted for `refit` to help."""
        known = {picture.jpeg for picture in self._basis.clutter} if self._basis else set()
        new = sum(picture.jpeg not in known for picture in self._material.clutter)
        return self._basis is not None and new > _STALE * len(self._material.clutter)

    def report(self) -> list[ObjectReport]:
        """Return, for each object, its `label`, number of `views`, `strength` from 0 to 1, and `warnings`."""
        return report_on(self._material, self._compiled)

    def add(
        self,
        views: Iterable[View] = (),
        background: Iterable[AnyPicture] = (),
        rotation: float | None = None,
        *,
        progress: Progress | None = None,
    ) -> "Model":
        """Add views, of known objects or new ones. The other views stay as they are.

        Two requests compile every view again: a `background` that is new to the model, and another `rotation`.
        A few of the new views' pictures are then searched, and a warning is logged for each box that is not found.
        """
        from .teaching.checking import Check  # as in `_of`

        check = Check(len(self._material.views))
        material = self._material if rotation is None else replace(self._material, rotation=float(rotation))
        shown = material.extended(check.watching(views), ())
        material = shown.extended((), background)
        if material.clutter != shown.clutter:
            model = self._of(material, progress=progress)
        else:
            model = self._changed(material, progress)
        model._misses = check.misses(material, model._compiled)
        for miss in model._misses:
            _log.warning("%s", miss)
        return model

    def refit(self, *, progress: Progress | None = None) -> "Model":
        """Fit the basis to all the clutter seen so far, and compile every view again, as a first teaching would."""
        return self._of(self._material, progress=progress)

    def add_negative(
        self, image: AnyPicture, label: str, box: Box | None = None, *, progress: Progress | None = None
    ) -> "Model":
        """Say that what lies in the box is not this object."""
        picture = as_bgr(image)
        crop = crop_of(View(picture, self._known(label), box, np.ones(picture.shape[:2], bool)))
        return self._changed(replace(self._material, negatives=(*self._material.negatives, crop)), progress)

    def remove(self, label: str, *, progress: Progress | None = None) -> "Model":
        """Forget an object."""
        label = self._known(label)
        views = tuple(view for view in self._material.views if view.label != label)
        return self._changed(self._material.with_views(views), progress)

    def remove_view(self, index: int, *, progress: Progress | None = None) -> "Model":
        """Forget `views[index]`, and the object too if that was its only view."""
        return self._changed(self._material.with_views(_all_but(self._material.views, index, "view")), progress)

    def remove_negative(self, index: int, *, progress: Progress | None = None) -> "Model":
        """Forget `negatives[index]`."""
        negatives = _all_but(self._material.negatives, index, "negative example")
        return self._changed(replace(self._material, negatives=negatives), progress)

    def rename(self, old: str, new: str, *, progress: Progress | None = None) -> "Model":
        """Rename an object. If the new name is taken, the two become one."""
        old, new = self._known(old), checked_label(new)
        views, negatives = (
            tuple(replace(crop, label=new) if crop.label == old else crop for crop in crops)
            for crops in (self._material.views, self._material.negatives)
        )
        ids = [id for id, label in self._material.names.items() if label == old]
        names = renamed(self._material.names, ids, new, joining=new in self.labels)
        return self._changed(replace(self._material, views=views, negatives=negatives, names=names), progress)

    @property
    def _objects(self) -> Table:
        """Each object's label by its lasting id. Objects that were joined keep the ids of both."""
        labels = set(self.labels)
        return {id: label for id, label in self._material.names.items() if label in labels}

    def _add_learned(
        self, views: Iterable[View], background: Iterable[tuple[np.ndarray, Sequence[Box]]], round: int
    ) -> "Model":
        """Add what a round of learning found: views, and pictures of clutter with the boxes in them that are none.

        The clutter takes effect at the next `refit`.
        """
        crops = [replace(crop_of(view), learned=round) for view in views]
        material = replace(self._material, views=(*self._material.views, *crops))
        for picture, holes in background:
            material = material.with_clutter(picture, holes, round)
        return self._changed(material)

    def _without(self, ids: Collection[str]) -> "Model":
        """Forget the views, negative examples and clutter with these ids. If the basis knew such clutter, refit."""
        views, negatives = (
            tuple(crop for crop in crops if crop.id not in ids)
            for crops in (self._material.views, self._material.negatives)
        )
        clutter = tuple(picture for picture in self._material.clutter if picture.id not in ids)
        material = replace(self._material, negatives=negatives, clutter=clutter).with_views(views)
        if self._basis and any(picture.id in ids for picture in self._basis.clutter):
            return self._of(material)
        return self._changed(material)

    def _part_boxes(self, index: int) -> list[Box]:
        """Return the parts of a view's upright pose, in the pixels of `views[index].image`."""
        arrays = next(entry.arrays for entry in self._compiled.entries if entry.id == self._material.views[index].id)
        warp = arrays.views.warps[0]
        block = BLOCK * float(np.linalg.norm(warp[:, 0]) / np.linalg.norm(arrays.poses.warps[0, :, 0]))
        corners = warp[:, 2] + block * (arrays.poses.offsets[:PARTS, ::-1] - 1)
        return [(x, y, WINDOW * block, WINDOW * block) for x, y in corners.tolist()]

    def _known(self, label: str) -> str:
        if (label := checked_label(label)) not in self.labels:
            raise KeepsightError(f"the model has no object {label!r}; it has {', '.join(self.labels) or 'none'}")
        return label

    def _changed(self, material: Material, progress: Progress | None = None) -> "Model":
        """Return a model of other material, with this one's basis and whatever it has compiled."""
        known = self._compiled.entries if material.rotation == self.rotation else ()
        return self._of(material, self._basis, known, progress)

    @classmethod
    def _of(
        cls,
        material: Material,
        basis: Basis | None = None,
        known: Iterable[Entry] = (),
        progress: Progress | None = None,
    ) -> "Model":
        model = cls()
        model._material = material
        if not material.views:
            return model
        arrays: dict[str, CompiledView] = {entry.id: entry.arrays for entry in known}
        missing = {crop.id: crop for crop in material.views + material.negatives if crop.id not in arrays}
        if basis is None or missing:
            # Imported here, since opening a model should not wait for SciPy and the compiler.
            from .teaching.basis_fitting import fit_basis
            from .teaching.view_compiler import USUAL, compile_views

            report = progress or unreported
            basis = basis or fit_basis(material.clutter, report, USUAL)
            arrays |= compile_views(list(missing.values()), basis, material.rotation, report)
        model._basis, model._compiled = basis, assembled(material, basis, arrays)
        return model


def assembled(material: Material, basis: Basis, arrays: dict[str, CompiledView]) -> Compiled:
    """Put each view's `arrays`, which go by its id, under its label."""
    groups = (False, material.views), (True, material.negatives)
    entries = [Entry(crop.label, negative, crop.id, arrays[crop.id]) for negative, crops in groups for crop in crops]
    return Compiled.of(basis.shared, entries, [crop.id for crop in material.views if crop.learned])


def _as_view(crop: Crop) -> View:
    return View(crop.picture.copy(), crop.label, crop.box, crop.mask.copy())


def _all_but(crops: tuple[Crop, ...], index: int, kind: str) -> tuple[Crop, ...]:
    if not 0 <= index < len(crops):
        raise KeepsightError(f"the model has no {kind} {index}; it has {len(crops)}, numbered from 0")
    return crops[:index] + crops[index + 1 :]
