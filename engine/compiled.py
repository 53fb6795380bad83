"""A model as a detector needs it: the arrays that all views share, and each view's own."""

import functools
import hashlib
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import FAR, aligned, flattened, forms_of, grouped, restored
from .errors import KeepsightError
from .files.archive import Arrays, damaged, pack, unpack
from .search import layout
from .search.layout import CompiledView, Linked, Nodes, Shared, Whitening

RECIPE = 3
"""Rises whenever the features or these arrays change meaning. A model stored under another is compiled again."""

_KIND = "compiled model"


class Entry(NamedTuple):
    """A view, or a negative example, under its label."""

    label: str
    negative: bool
    id: str
    arrays: CompiledView


_VIEW_FORMS = forms_of(CompiledView)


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
    def linked(self) -> Linked:
        """The arrays that the search reads. Only a process that searches pays for them, and for the compiler."""
        from .linking import link

        assert self.shared
        numbers = {label: number for number, label in enumerate(self.labels)}
        labels = np.array([numbers[entry.label] for entry in self.entries], np.int32)
        negative = np.array([entry.negative for entry in self.entries])
        learned = np.array([entry.id in self.learned for entry in self.entries])
        return link(self.shared, grouped(CompiledView, self._joined()), labels, negative, learned)

    def listing(self) -> list[tuple[str, bool, str]]:
        """Return what `from_arrays` needs beside the arrays."""
        return [entry[:3] for entry in self.entries]

    def arrays(self) -> Arrays:
        if self.shared is None:
            return {}
        return flattened(self.shared, "shared.") | self._joined()

    @classmethod
    def from_arrays(
        cls, listing: Sequence[Sequence[object]], arrays: Mapping[str, np.ndarray], learned: Iterable[str]
    ) -> "Compiled":
        """Raise KeyError, TypeError or ValueError unless a kernel can safely read the arrays."""
        if not listing:
            return cls()
        trees = [_checked_nodes(arrays, f"shared.{mode}.") for mode in ("colour", "grey")]
        views = _split(arrays, len(listing), trees)
        entries = [
            Entry(str(label), bool(negative), str(name), view)
            for (label, negative, name), view in zip(listing, views, strict=True)
        ]
        if {entry.label for entry in entries} != {entry.label for entry in entries if not entry.negative}:
            raise ValueError("a label has no view")
        return cls.of(Shared(restored(Whitening, arrays, "shared.whitening."), *trees), entries, learned)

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

    def _joined(self) -> Arrays:
        """Return each of the views' arrays, end to end."""
        flat = [flattened(entry.arrays) for entry in self.entries]
        return {name: aligned(np.concatenate([arrays[name] for arrays in flat])) for name in _VIEW_FORMS}


def _checked_nodes(arrays: Mapping[str, np.ndarray], prefix: str) -> Nodes:
    nodes = restored(Nodes, arrays, prefix)
    links = np.column_stack([nodes.beside, nodes.below])
    sources, targets = np.nonzero(links >= 0)[0], links[links >= 0]
    if not 0 < len(links) <= layout.MOST_NODES or (targets <= sources).any() or len(np.unique(targets)) != len(targets):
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
        counts = {unit: last[-1] for unit, last in ends.items()}
        counts["routes"] = max(np.atleast_2d(arrays[name]).shape[1], 1)
        counts["leaves"] = trees[name.startswith("grey")].below.size
        pieces[name] = np.split(form.checked(arrays[name], counts), ends[str(form.shape[0])][:-1])
    return [grouped(CompiledView, {name: own[view] for name, own in pieces.items()}) for view in range(count)]
