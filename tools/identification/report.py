"""`identify evaluate`: measuring either kind of file, and showing the figures."""

import importlib.util
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.engine.identify.pairwise.identifier import Identifier

from ..progress import progress_bar
from ..table import table
from .crops import read_paired_crops
from .gallery_scores import score_gallery
from .naming import read_named_crops
from .pair_scores import score_pairs
from .pairs import read_pairs

_log = logging.getLogger(__name__)

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def evaluate(model: Path, data: Path, patches: int, plot: Path | None, as_json: bool) -> None:
    """Print a row for each method. A folder is for a gallery, and a file of pairs for an identifier."""
    if plot and importlib.util.find_spec("matplotlib") is None:
        raise KeepsightError("--plot needs matplotlib; install it with `pip install matplotlib`")
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise KeepsightError(f"cannot save a plot as {plot}; end its name with one of {', '.join(_PLOT_SUFFIXES)}")
    if not data.exists():
        raise KeepsightError(f"there is no {data}; check the path")
    if data.is_dir():
        _evaluate_gallery(Gallery.load(model), data, plot, as_json)
    else:
        _evaluate_identifier(Identifier.load(model), data, patches, plot, as_json)


def _evaluate_identifier(identifier: Identifier, pairs: Path, patches: int, plot: Path | None, as_json: bool) -> None:
    with progress_bar() as report:
        results = score_pairs(identifier, read_paired_crops(read_pairs(pairs, labelled=True), report), patches, report)
    _show([result.summary() for result in results], as_json)
    if plot:
        from .plots import plot_pairs

        plot_pairs(results, plot)


def _evaluate_gallery(gallery: Gallery, folder: Path, plot: Path | None, as_json: bool) -> None:
    with progress_bar() as report:
        scores = score_gallery(gallery, list(read_named_crops(folder, report)))
    _show(scores.rows, as_json)
    if plot and not scores.curves:
        _log.warning("no plot: this gallery is too small to have a fitted distance, whose components it would show")
    elif plot:
        from .plots import plot_gallery

        plot_gallery(scores, plot)


def _show(rows: Sequence[dict[str, object]], as_json: bool) -> None:
    header = [column.replace("_", " ") for column in rows[0]]
    cells = [[str(row[column]) if row.get(column) is not None else None for column in rows[0]] for row in rows]
    print(json.dumps(rows) if as_json else table(header, cells), flush=True)
