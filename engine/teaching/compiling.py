"""The costly steps of teaching. They run on one thread, since sums that are split over threads round differently."""

import functools
from collections.abc import Sequence

from threadpoolctl import ThreadpoolController

from ..progress import Progress
from ..search.layout import CompiledView
from .basis import Basis
from .basis_fitting import fit_basis
from .material import Clutter, Crop
from .settings import TeachingSettings
from .view_compiler import ViewCompiler

USUAL = TeachingSettings()

_threads = ThreadpoolController()
_compiler = functools.lru_cache(maxsize=1)(ViewCompiler)


def basis_for(clutter: tuple[Clutter, ...], progress: Progress, settings: TeachingSettings = USUAL) -> Basis:
    with _threads.limit(limits=1):
        return fit_basis(clutter, settings, progress)


def compile_views(
    crops: Sequence[Crop], basis: Basis, rotation: float, progress: Progress, settings: TeachingSettings = USUAL
) -> dict[str, CompiledView]:
    """Return each view's arrays by its id."""
    compiled = {}
    with _threads.limit(limits=1):
        for number, crop in enumerate(crops):
            progress("Learning views", number / len(crops))
            compiled[crop.id] = _compiler(basis, rotation, settings).compile(crop)
    return compiled
