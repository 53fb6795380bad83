"""`identify evaluate`: measuring either kind of file, and showing the figures."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keepsight.engine import KeepsightError
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.engine.identify.pairwise.identifier import Identifier

from ..plotting import chart, require_matplotlib
from ..progress import progress_bar
from ..table import table
from .gallery_scores import COMPONENTS, score_gallery
from .naming import read_named_crops
from .pair_scores import score_pairs
from .pairs import read_paired_crops, read_pairs

_log = logging.getLogger(__name__)

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_INCHES = (6.4, 4.4)
_COLOURS = {"discriminative": "tab:blue", "generative": "tab:red", "untrained": "tab:gray", "general": "tab:green"}


def evaluate(model: Path, data: Path, patches: int, plot: Path | None, as_json: bool) -> None:
    """Print a row for each method. A folder is for a gallery, and a file of pairs for an identifier."""
    if plot:
        require_matplotlib("--plot")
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
        with chart(plot, _INCHES, title="Same or different", xlabel="Recall (%)", ylabel="Precision (%)") as axes:
            for result in results:
                style = "-" if result.patches == results[0].patches else "--"  # all patches, or few
                label = f"{result.method}, {result.patches} patches"
                axes.plot(100 * result.recall, 100 * result.precision, style, c=_COLOURS[result.method], label=label)
            axes.set(xlim=(0, 100), ylim=(None, 101))
            axes.legend(loc="lower center")


def _evaluate_gallery(gallery: Gallery, folder: Path, plot: Path | None, as_json: bool) -> None:
    with progress_bar() as report:
        scores = score_gallery(gallery, list(read_named_crops(folder, report)))
    _show(scores.rows, as_json)
    if plot and not scores.curves:
        _log.warning("no plot: this gallery is too small to have a fitted distance, whose components it would show")
    elif plot:
        with chart(plot, _INCHES, title="Gallery", xlabel="Components", ylabel="Nearest name right (%)") as axes:
            for method, curve in scores.curves.items():
                axes.plot(COMPONENTS, np.array(curve, float), marker="o", label=method)
            axes.set_ylim(top=101)
            axes.legend(loc="lower center")


def _show(rows: Sequence[dict[str, object]], as_json: bool) -> None:
    header = [column.replace("_", " ") for column in rows[0]]
    cells = [[str(row[column]) if row.get(column) is not None else None for column in rows[0]] for row in rows]
    print(json.dumps(rows) if as_json else table(header, cells), flush=True)
