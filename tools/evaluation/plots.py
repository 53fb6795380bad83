"""ROC and precision-recall plots. They need the `plots` extra."""

from pathlib import Path
from typing import Any

from keepsight.engine.options import Thresholds

from ..plotting import chart
from .scoring import Scores

_MOST_CURVES = 10  # beyond this, only the weakest objects get a curve of their own
_FALSE_PER_FRAME = (1e-3, 10.0)  # the range of the ROC plot
_INCHES = (8, 4.8)


def save_plots(scores: Scores, thresholds: Thresholds, folder: Path) -> None:
    """Write `precision-recall.png` and `roc.png`, with a dot on each curve at the threshold."""
    weakest = sorted(sorted(scores.wanted, key=scores.average_precision)[:_MOST_CURVES])
    with (
        chart(folder / "precision-recall.png", _INCHES, title="Precision and recall") as precision_recall,
        chart(folder / "roc.png", _INCHES, title="ROC") as roc,
    ):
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
        precision_recall.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02))
        roc.set(xlabel="False detections a frame", ylabel="Recall", xscale="log", xlim=_FALSE_PER_FRAME)
        dot = "its threshold" if thresholds.own else f"score {thresholds.general:g}"
        title = f"Object (AP)\nDot: {dot}"
        for axes in precision_recall, roc:
            axes.set_ylim(0, 1.02)
            axes.legend(axes.lines, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
