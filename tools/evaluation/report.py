"""What `keepsight evaluate` tells: before the search, during it and after."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError
from keepsight.engine.options import Thresholds
from keepsight.engine.pictures.photos import write_photo
from keepsight.engine.progress import Progress

from ..datasets.truth import LabelledFrame, LabelledSource
from ..table import table
from .mistakes import error_sheet, worst_errors
from .plots import save_plots
from .scoring import FEWEST_LABELLED, HIT_IOU, Scores, recommended_thresholds

_log = logging.getLogger(__name__)

_COLUMNS = ("labelled", "found", "false", "precision", "recall", "AP")


def check_labels(taught: Sequence[str], sources: Sequence[LabelledSource], data: Path) -> None:
    """Say when the data and the model do not speak of the same objects."""
    frames = [objects for source in sources for objects in source.objects.values()]
    labelled = {known.label for objects in frames for known in objects if not known.ignore}
    if not labelled:
        raise KeepsightError(f"{data} marks no object in the frames to be searched; label some")
    unknown = ", ".join(sorted(labelled.difference(taught)))
    if labelled.isdisjoint(taught):
        raise KeepsightError(f"the model knows none of the objects in {data} ({unknown}); use the same names in both")
    if unknown:
        _log.warning("the model was not taught %s, which will count as missed", unknown)


def frames_with_progress(sources: Sequence[LabelledSource], report: Progress) -> Iterator[LabelledFrame]:
    total = sum(len(source.objects) for source in sources)
    for done, frame in enumerate(frame for source in sources for frame in source.frames()):
        report("Searching", done / total)
        yield frame


def figures_of(scores: Scores, thresholds: Thresholds) -> dict[str, Any]:
    """Return the summary, with the `recommended` thresholds and what they would give on the same pictures."""
    recommended = recommended_thresholds(scores)
    outcome = scores.summary(thresholds.general, thresholds.own | recommended)
    advice = {"thresholds": recommended, **{key: outcome[key] for key in ("precision", "recall", "false_per_frame")}}
    return scores.summary(thresholds.general, thresholds.own) | {"recommended": advice}


def summary_text(summary: dict[str, Any]) -> str:
    objects, recommended = summary["objects"], summary["recommended"]["thresholds"]
    rows = [
        [label, *(figures[column] for column in _COLUMNS), recommended.get(label)] for label, figures in objects.items()
    ]
    totals = [sum(figures[column] for figures in objects.values()) for column in _COLUMNS[:3]]
    rows.append(["all objects", *totals, summary["precision"], summary["recall"], summary["mAP"], ""])
    header = ["Object", *(column[0].upper() + column[1:] for column in _COLUMNS), "Best threshold"]
    is_shared = all(figures["min_score"] == summary["min_score"] for figures in objects.values())
    used = f"a score of {summary['min_score']:g}" if is_shared else "the given thresholds"
    return (
        f"{table(header, rows)}\n\n"
        f"mAP {summary['mAP']:.3f} at IoU {HIT_IOU} on {summary['frames']} frames. "
        f"At {used}: {summary['false_per_frame']:.3f} false detections a frame.\n{_advice(summary)}"
    )


def _advice(summary: dict[str, Any]) -> str:
    advice = summary["recommended"]
    if not advice["thresholds"]:
        return f"To have a threshold recommended for an object, label it at least {FEWEST_LABELLED} times."
    used = {label: figures["min_score"] for label, figures in summary["objects"].items()}
    if (best := used | advice["thresholds"]) == used:
        return "No other threshold is recommended."
    values = [f"{summary['min_score']:g}"] if summary["min_score"] != Thresholds().general else []
    values += [f"{label}={score:g}" for label, score in best.items() if score != summary["min_score"]]
    options = " ".join(f"--min-score {shlex.quote(value)}" for value in values)
    return (
        f"The best thresholds give a recall of {advice['recall']:.2f} at {advice['false_per_frame']:.3f} "
        f"false detections a frame.\nTo use them in `run`, `detect` or `find`: {options or 'leave out --min-score'}"
    )


def save_pictures(scores: Scores, sources: Sequence[LabelledSource], thresholds: Thresholds, folder: Path) -> None:

    save_plots(scores, thresholds, folder)
    sheet = folder / "errors.jpg"
    if errors := worst_errors(scores, thresholds):
        write_photo(sheet, error_sheet(errors, sources))
    else:
        sheet.unlink(missing_ok=True)  # an earlier run's errors are not this one's
    _log.info("saved the plots%s in %s", " and the worst errors" if errors else "", folder)
