"""The worst errors as pictures, since a number does not say what to teach next."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from keepsight.engine.options import Thresholds

from ..datasets.truth import LabelledFrame, LabelledSource
from ..sheet import Mark, sheet, tile
from .scoring import Scores, Verdict

_OF_EACH_KIND = 18
_FRAMES_APART = 25  # errors of one label that are closer in a video look alike
_FALSE, _MISSED, _LABELLED = (80, 80, 255), (0, 200, 255), (110, 230, 110)  # red, amber, green


def worst_errors(scores: Scores, thresholds: Thresholds) -> list[Verdict]:
    """Return the most confident false detections, then the objects that were missed by the most."""
    false = [verdict for verdict in scores.ranked(None, thresholds) if not verdict.hit]
    unseen = [verdict for verdict in scores.verdicts if verdict.score is None]
    faint = [verdict for verdict in scores.ranked()[::-1] if verdict.hit and not verdict.reaches(thresholds)]
    return _varied(false) + _varied(unseen + faint)


def _varied(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Choose from the front, letting the labels take turns."""
    distinct: dict[tuple[str, str, int], Verdict] = {}
    for verdict in verdicts:
        distinct.setdefault((verdict.source, verdict.label, verdict.frame // _FRAMES_APART), verdict)
    turns, taken = [], Counter[str]()
    for verdict in distinct.values():
        taken[verdict.label] += 1
        turns.append((taken[verdict.label], verdict))
    return [verdict for _, verdict in sorted(turns, key=lambda turn: turn[0])[:_OF_EACH_KIND]]


def error_sheet(errors: Sequence[Verdict], sources: Iterable[LabelledSource]) -> np.ndarray:
    """Draw false detections in red, with that label's true boxes in green, and missed objects in amber."""
    tiles: dict[Verdict, np.ndarray] = {}
    for source in sources:
        own = [error for error in errors if error.source == source.name]
        for frame in source.frames(error.frame for error in own):
            tiles |= {error: _tile(error, frame, source) for error in own if error.frame == frame.number}
    return sheet([tiles[error] for error in errors])


def _tile(error: Verdict, frame: LabelledFrame, source: LabelledSource) -> np.ndarray:
    place = source.name if source.read else f"{source.name}, frame {frame.number}"
    if error.score is None or error.hit:
        score = "" if error.score is None else f" {error.score:.2f}"
        return tile(frame.image, [Mark(error.box, _MISSED)], [f"missed {error.label}{score}", place], around=error.box)
    marks = [Mark(known.box, _LABELLED) for known in frame.objects if known.label == error.label]
    caption = f"false {error.label} {error.score:.2f}"
    return tile(frame.image, [*marks, Mark(error.box, _FALSE)], [caption, place], around=error.box)
