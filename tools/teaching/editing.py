"""Changes to a model that the command line asks for by number or by picture."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from keepsight.engine import Detector, KeepsightError, Model
from keepsight.engine.boxes import Box
from keepsight.engine.progress import Progress
from keepsight.stream.media.listing import is_photo, is_video

from ..inputs import picture_at
from .material import box_within

_log = logging.getLogger(__name__)

_LABEL_FILES = (".json", ".xml", ".yaml", ".yml", ".txt")


def check_model_name(output: Path) -> None:
    """Refuse a place where no model can or should be saved."""
    if output.is_dir() or is_photo(output) or is_video(output) or output.suffix.lower() in _LABEL_FILES:
        raise KeepsightError(f"-o {output} is no name for a model; give one such as things.keepsight")
    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise KeepsightError(f"cannot write {output}: its folder is missing or read-only; choose another")


def indexes(numbers: Sequence[int], count: int, kind: str) -> list[int]:
    """Turn numbers from 1 into indexes, the last first, so that removing one does not move the next."""
    if numbers and max(numbers) > count:
        raise KeepsightError(f"there is no {kind} {max(numbers)} among {count}; `keepsight info --parts` numbers them")
    return sorted({number - 1 for number in numbers}, reverse=True)


def reject(model: Model, path: Path, time: float, label: str | None, box: Box | None, report: Progress) -> Model:
    """Add a box in a picture as a negative example or, without one, whatever the model finds there."""
    image = picture_at(path, time)
    if box is not None and label is not None:
        mistakes = [(label, box_within(box, image, path))]
    else:
        mistakes = [(found.label, found.box) for found in Detector(model).detect(image) if label in (None, found.label)]
    if not mistakes:
        raise KeepsightError(f"the model finds no {label or 'object'} in {path}; mark the place with --label and --box")
    for name, place in mistakes:
        _log.info("not %s: the box %s", name, ",".join(str(round(value)) for value in place))
        model = model.add_negative(image, name, place, progress=report)
    return model
