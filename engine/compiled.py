"""A model as a detector needs it: the arrays that all views share, and each view's own."""

import functools
import hashlib
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .arrays import FAR, Form, Forms, checked, flattened, forms_of, grouped
from .errors import KeepsightError
from .files.archive import Arrays, damaged, pack, unpack
from .search import layout
from .search.layout import Classifiers, Nodes, Parts, PoseFilters, Poses, Templates, Views, Whitening

if TYPE_CHECKING:
    from .linking import Linked

RECIPE = 3
"""Rises whenever the features or these arrays change meaning. A model stored under another is compiled again."""

_KIND = "compiled model"


class Shared(NamedTuple):
    """What the search needs of the basis."""

    whitening: Whitening
    colour: Nodes
    grey: Nodes


class ViewMode(NamedTuple):
    """What is fitted to a view once for colour pictures and once for grey ones."""

    leaves: np.ndarray  # (parts, routes) node * BRANCHES + branch: where the part's variants end up in the tree
    parts: Parts
    pose_filters: PoseFilters
    templates: Templates
    classifiers: Classifiers


class CompiledView(NamedTuple):
    """One view's arrays, numbered as if it were alone. They depend on its picture and the basis, and nothing else."""

    views: Views
    poses: Poses
    colour: ViewMode
    grey: ViewMode


class Entry(NamedTuple):
    """A view, or a negative example, under its label."""

    label: str
    negative: bool
    id: str
    arrays: CompiledView


_FORMS: Forms = {
    Whitening: {
        "origin": Form(np.float32, (layout.NODE_BYTES,)),
        "matrices": Form(np.int8, (layout.FINE_GRID**2, layout.NODE_BYTES, layout.NODE_BYTES)),
        "gains": Form(np.float32, (layout.FINE_GRID**2,), 0),
    },
    Nodes: {
        "spaces": Form(np.int32, ("nodes",), 0, layout.SPACES),
        "prototypes": Form(np.uint8, ("nodes", 4, layout.BRANCHES, layout.BINS)),
        "beside": Form(np.int32, ("nodes",), -1, "nodes"),
        "below": Form(np.int32, ("nodes", layout.BRANCHES), -1, "nodes"),
    },
    Views: {
        "outlines": Form(np.float32, ("views", layout.OUTLINE, 2)),
        "warps": Form(np.float32, ("views", 2, 3)),
        "swatches": Form(np.uint8, ("views", layout.SWATCH, layout.SWATCH, 4)),
    },
    Poses: {
        "views": Form(np.int32, ("poses",), 0, 1),
        "labels": Form(np.int32, ("poses",), 0, 1),
        "warps": Form(np.float32, ("poses", 2, 2)),
        "extents": Form(np.float32, ("poses", 2), 1),
        "small": Form(np.bool_, ("poses",)),
        "kinds": Form(np.uint8, ("poses",), 0, layout.FALLEN + 1),
        "lattices": Form(np.int32, ("poses", 5)),
        "offsets": Form(np.int32, ("parts", 2)),
        "prototypes": Form(np.uint8, ("parts", layout.WINDOW_BYTES)),
    },
    ViewMode: {"leaves": Form(np.uint16, ("parts", "routes"), 0, "leaves")},
    Parts: {
        "weights": Form(np.float32, ("parts", layout.SPACES), 0),
        "directions": Form(np.int8, ("parts", layout.WINDOW_BYTES)),
        "lines": Form(np.float32, ("parts", 2)),
    },
    PoseFilters: {
        "directions": Form(np.int8, ("cells", layout.CELL_BYTES)),
        "lines": Form(np.float32, ("poses", 2)),
    },
    Templates: {
        "directions": Form(np.int8, ("views", 1 + layout.MOVES, layout.DESCRIPTOR_BYTES)),
        "lines": Form(np.float32, ("views", 1 + layout.MOVES, 2)),
        "strengths": Form(np.float32, ("views",), 0),
    },
    Classifiers: {
        "directions": Form(np.int8, ("views", layout.FINE_BYTES)),
        "lines": Form(np.float32, ("views", 2)),
    },
}
_VIEW_FORMS = forms_of(CompiledView, _FORMS)


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model without its teaching pictures. An empty one has no entries and nothing `shared`."""

    shared: Shared | None = None
    entries: tuple[Entry, ...] = ()
    learned: frozenset[str] = frozenset()  # the ids of the views that no user drew

    @classmethod
    def of(cls, shared: Shared, entries: Sequence[Entry], learned: Iterable[str]) -> "Compiled":
        """Put the entries in an order that depends neither on when they were taught nor on their names."""
        ids: dict[str, list[str]] = {}
        for entry in sorted(entries, key=lambda entry: (entry.negative, entry.id)):
            ids.setdefault(entry.label, []).append(entry.id)
        rank = {label: number for number, label in enumerate(sorted(ids, key=lambda label: (ids[label], label)))}
        ordered = sorted(entries, key=lambda entry: (entry.negative, rank[entry.label], entry.id))
        return cls(shared, tuple(ordered), frozenset(learned))

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({entry.label for entry in self.entries}))

    @functools.cached_property
    def linked(self) -> "Linked":
        """The arrays that the search reads. Only a process that searches pays for them, and for the compiler."""
        from .linking import link

        return link(self)

    def listing(self) -> list[tuple[str, bool, str]]:
        """Return what `from_arrays` needs beside the arrays."""
        return [entry[:3] for entry in self.entries]

    def arrays(self) -> Arrays:
        if self.shared is None:
            return {}
        return flattened(self.shared, "shared.") | joined([entry.arrays for entry in self.entries])

    @classmethod
    def from_arrays(
        cls, listing: Sequence[Sequence[object]], arrays: Mapping[str, np.ndarray], learned: Iterable[str]
    ) -> "Compiled":
        """Raise KeyError, TypeError or ValueError unless a kernel can safely read the arrays."""
        if not listing:
            return cls()
        whitening = checked(arrays, forms_of(Whitening, _FORMS, "shared.whitening."), {})
        trees = [_checked_nodes(arrays, f"shared.{mode}.") for mode in ("colour", "grey")]
        views = _split(arrays, len(listing), trees)
        entries = [
            Entry(str(label), bool(negative), str(name), view)
            for (label, negative, name), view in zip(listing, views, strict=True)
        ]
        if {entry.label for entry in entries} != {entry.label for entry in entries if not entry.negative}:
            raise ValueError("a label has no view")
        return cls.of(Shared(grouped(Whitening, whitening, "shared.whitening."), *trees), entries, learned)

    def to_bytes(self) -> bytes:
        """Return the form in which a model travels to a worker."""
        header = {"entries": self.listing(), "learned": sorted(self.learned), "recipe": RECIPE}
        return pack(_KIND, 1, header, self.arrays(), compress=False)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Compiled":
        header, arrays = unpack(io.BytesIO(data), "the model that was sent", _KIND, 1)
        if header.get("recipe") != RECIPE:
            raise KeepsightError("the model that was sent is for another version of Keepsight; install the same one")
        try:
            return cls.from_arrays(header["entries"], arrays, header["learned"])
        except (KeyError, TypeError, ValueError) as error:
            raise damaged("the model that was sent", _KIND) from error

    @functools.cached_property
    def digest(self) -> str:
        """Names these arrays: equal models have equal digests."""
        return hashlib.sha256(self.to_bytes()).hexdigest()


def joined(views: Sequence[CompiledView]) -> Arrays:
    """Return each of the views' arrays, end to end."""
    flat = [flattened(view) for view in views]
    return {name: np.concatenate([arrays[name] for arrays in flat]) for name in _VIEW_FORMS}


def _checked_nodes(arrays: Mapping[str, np.ndarray], prefix: str) -> Nodes:
    count = arrays[f"{prefix}spaces"].size
    nodes = grouped(Nodes, checked(arrays, forms_of(Nodes, _FORMS, prefix), {"nodes": count}), prefix)
    links = np.column_stack([nodes.beside, nodes.below])
    sources, targets = np.nonzero(links >= 0)[0], links[links >= 0]
    if count > layout.MOST_NODES or (targets <= sources).any() or len(np.unique(targets)) != len(targets):
        raise ValueError("the nodes are no tree")
    return nodes


def _split(arrays: Mapping[str, np.ndarray], count: int, trees: Sequence[Nodes]) -> list[CompiledView]:
    """Undo `joined`, for views that all have as many poses."""
    poses = arrays["poses.views"].size // count
    starts, corners, sides = np.split(arrays["poses.lattices"].astype(np.int64).reshape(count, poses, 5), [1, 3], 2)
    sizes = sides.prod(axis=2)
    in_range = sides.min() >= 1 and sides.max() <= layout.LONGEST_LATTICE and np.abs(corners).max() < FAR
    if not in_range or not np.array_equal(starts[..., 0], np.cumsum(sizes, axis=1) - sizes):
        raise ValueError("the lattices do not tile their array")
    each = {"views": [1] * count, "poses": [poses] * count, "parts": [poses * layout.PARTS] * count}
    ends = {name: np.cumsum(lengths).tolist() for name, lengths in (each | {"cells": sizes.sum(axis=1)}).items()}
    pieces = {}
    for name, form in _VIEW_FORMS.items():
        counts = {unit: last[-1] for unit, last in ends.items()} | {"routes": np.atleast_2d(arrays[name]).shape[1]}
        counts["leaves"] = trees[name.startswith("grey")].below.size
        pieces[name] = np.split(checked(arrays, {name: form}, counts)[name], ends[str(form.shape[0])][:-1])
    return [grouped(CompiledView, {name: own[view] for name, own in pieces.items()}) for view in range(count)]
