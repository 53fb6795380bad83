"""What a model holds, as text, as JSON and as a picture."""

import itertools
import logging
from collections import Counter
from typing import Any

import numpy as np

from keepsight.engine import Model, View

from ..sheet import Mark, sheet, tile
from ..table import table

_log = logging.getLogger(__name__)

_BOX_COLOUR = (255, 255, 255)
_PART_COLOURS = ((0, 220, 255), (255, 200, 0), (255, 90, 255), (90, 255, 90), (60, 130, 255), (255, 140, 140))
_NEGATIVE_COLOUR = (80, 80, 255)
_OFF_THE_OBJECT = 3  # how many times darker the pixels outside a mask are drawn


def describe(model: Model) -> dict[str, Any]:
    negatives = Counter(view.label for view in model.negatives)
    objects = [
        {
            "label": report.label,
            "views": report.views,
            "negatives": negatives[report.label],
            "strength": round(report.strength, 2),
            "warnings": list(report.warnings),
        }
        for report in model.report()
    ]
    return {"rotation": model.rotation, "worth_refitting": model.worth_refitting, "objects": objects}


def print_report(model: Model) -> None:
    """Print a row for each object, then log what is weak about them."""
    objects = describe(model)["objects"]
    if not objects:
        print("No objects yet.")
        return
    rows = [[entry["label"], entry["views"], entry["negatives"], float(entry["strength"])] for entry in objects]
    print(table(["Object", "Views", "Negatives", "Strength"], rows), flush=True)
    for entry in objects:
        for warning in entry["warnings"]:
            _log.warning("%s: %s", entry["label"], warning)
    if model.worth_refitting:
        print("Much of its clutter is new. `keepsight edit MODEL --refit` learns it, and may cut false detections.")


def parts_sheet(model: Model) -> np.ndarray:
    """Draw each view with its parts, then each negative example, numbered from 1 as `keepsight edit` takes them."""
    tiles = []
    for index, view in enumerate(model.views):
        parts = list(map(Mark, model._part_boxes(index), itertools.cycle(_PART_COLOURS)))
        marks = ([Mark(view.box, _BOX_COLOUR, thickness=1)] if view.box else []) + parts
        tiles.append(tile(_picture(view), marks, [view.label, f"view {index + 1}, {len(parts)} parts"]))
    for index, view in enumerate(model.negatives):
        marks = [Mark(view.box, _NEGATIVE_COLOUR)] if view.box else []
        tiles.append(tile(_picture(view), marks, [f"not {view.label}", f"negative {index + 1}"]))
    return sheet(tiles)


def _picture(view: View) -> np.ndarray:
    if view.mask is None:
        return view.image
    return np.where(view.mask[..., None], view.image, view.image // _OFF_THE_OBJECT)
