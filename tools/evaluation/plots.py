"""ROC and precision-recall plots. They need the `plots` extra."""

import warnings
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keepsight.engine.options import Thresholds

from .scoring import Scores

_MOST_CURVES = 10  # beyond this, only the weakest objects get a curve of their own
_FALSE_PER_FRAME = (1e-3, 10.0)  # the range of the ROC plot
_INCHES = (8, 4.8)
_DOTS_PER_INCH = 110


def save_plots(scores: Scores, thresholds: Thresholds, folder: Path) -> None:
    """Write `precision-recall.png` and `roc.png`, with a dot on each curve at the threshold."""
    precision_recall, roc = (Figure(_INCHES, _DOTS_PER_INCH, layout="constrained").subplots() for _ in range(2))
    weakest = sorted(sorted(scores.wanted, key=scores.average_precision)[:_MOST_CURVES])
    names = []
    for label in [*weakest, None]:
        curve = scores.curve(label)
        kept = len(scores.ranked(label, thresholds))
        style: dict[str, Any] = {"marker": "o", "markevery": [kept - 1] if kept else [], "drawstyle": "steps-post"}
        style |= {"linewidth": 1.2} if label else {"linewidth": 2.4, "color": "black"}
        precision_recall.plot(curve.recall, curve.precision, **style)
        roc.plot(curve.false_per_frame.clip(_FALSE_PER_FRAME[0]), curve.recall, **style)
        area = scores.average_precision(label) if label else scores.mean_average_precision()
        names.append(f"{label or 'all objects'} ({area:.2f})".replace("$", r"\$"))
    precision_recall.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", xlim=(0, 1.02))
    roc.set(title="ROC", xlabel="False detections a frame", ylabel="Recall", xscale="log", xlim=_FALSE_PER_FRAME)
    dot = "its threshold" if thresholds.own else f"score {thresholds.general:g}"
    _save(precision_recall, names, dot, folder / "precision-recall.png")
    _save(roc, names, dot, folder / "roc.png")


def _save(axes: Axes, names: list[str], dot: str, path: Path) -> None:
    axes.set_ylim(0, 1.02)
    axes.grid(alpha=0.3)
    title = f"Object (AP)\nDot: {dot}"
    axes.legend(axes.lines, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # one for each letter that its font lacks
        axes.get_figure(root=True).savefig(path)  # type: ignore[union-attr]
