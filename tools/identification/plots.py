"""The plots of `identify evaluate`. They need the `plots` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .gallery_scores import COMPONENTS, GalleryScores
from .pair_scores import PairScores

_INCHES = (6.4, 4.4)
_DOTS_PER_INCH = 110
_COLOURS = {"discriminative": "tab:blue", "generative": "tab:red", "untrained": "tab:gray", "general": "tab:green"}


def plot_pairs(results: Sequence[PairScores], path: Path) -> None:
    """Draw precision against recall: whole lines for all patches, dashed ones for few."""
    axes = _axes(title="Same or different", xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 100))
    for result in results:
        style = "-" if result.patches == results[0].patches else "--"
        label = f"{result.method}, {result.patches} patches"
        axes.plot(100 * result.recall, 100 * result.precision, style, color=_COLOURS[result.method], label=label)
    _save(axes, path)


def plot_gallery(scores: GalleryScores, path: Path) -> None:
    """Draw how often the nearest name is right against the number of directions."""
    axes = _axes(title="Gallery", xlabel="Components", ylabel="Nearest name right (%)")
    for method, curve in scores.curves.items():
        axes.plot(COMPONENTS, np.array(curve, float), marker="o", label=method)
    _save(axes, path)


def _axes(**labels: object) -> Axes:
    axes = Figure(_INCHES, _DOTS_PER_INCH, layout="constrained").subplots()
    axes.set(**labels)
    return axes


def _save(axes: Axes, path: Path) -> None:
    axes.set_ylim(top=101)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower center")
    axes.get_figure(root=True).savefig(path)  # type: ignore[union-attr]
