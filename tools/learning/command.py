"""Learning from files, and what the user is told of it."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from keepsight.engine import KeepsightError, Model
from keepsight.engine.learning.learner import Learner
from keepsight.engine.learning.lesson import MOST_LEARNED, Lesson, room_in, without_last_round
from keepsight.engine.learning.questions import Questions
from keepsight.engine.learning.threads import Threads
from keepsight.engine.pictures.photos import write_photo
from keepsight.engine.updating import ModelFile
from keepsight.stream.cores import usable_cores

from ..inputs import gather
from ..progress import progress_bar
from ..searching import prepare_tutor
from ..sheet import Mark, sheet, tile
from ..table import table
from ..teaching.editing import check_model_name
from ..teaching.material import SHEET_SUFFIX
from .footage import Footage

_log = logging.getLogger(__name__)

_LEARNED_SUFFIX = ".learned.jpg"
_STRETCHES, _STRETCHES_FOR_TUTOR = 24, 10  # of video, through which objects are followed
_VIEW_COLOUR = 80, 220, 80


def learn_from(path: Path, inputs: Sequence[Path], output: Path, with_tutor: bool) -> bool:
    """Learn, save and report. Return whether every file could be read."""
    file = ModelFile(path)
    model = file.read()
    if not model.labels:
        raise KeepsightError(f"{path} holds no objects; teach each from one box first")
    check_model_name(output)
    Questions(output).waiting(())  # if that file is damaged, say so before the work and not after it
    footage = Footage([found for found in gather(inputs) if not found.name.endswith((SHEET_SUFFIX, _LEARNED_SUFFIX))])
    lesson = _learn(model, footage, prepare_tutor(with_tutor))
    if footage.unreadable and not lesson.pictures:
        raise KeepsightError("none of the footage could be read; see the errors above")
    if not lesson.is_empty or path.resolve() != output.resolve():
        model = _save(file, path, output, lesson.taught_to)
    Questions(output).add(lesson.questions, model._objects)
    _tell(lesson, model, output)
    return not footage.unreadable


def undo_learning(path: Path, output: Path) -> None:
    file = ModelFile(path)
    before = file.read()._material
    check_model_name(output)
    after = _save(file, path, output, without_last_round)._material
    _sheet_of(output).unlink(missing_ok=True)
    views, clutter = len(before.views) - len(after.views), len(before.clutter) - len(after.clutter)
    _log.info("saved %s without the last learning (views: %d, pictures of clutter: %d)", output, views, clutter)


def _learn(model: Model, footage: Footage, with_tutor: bool) -> Lesson:
    if footage.photos and not with_tutor:
        _log.warning("photos are passed over, since only the tutor can learn from them")
    cv2.setNumThreads(0)  # the learner shares out the cores itself
    with threadpool_limits(1), progress_bar() as report:
        stretches = footage.stretches(report, _STRETCHES_FOR_TUTOR if with_tutor else _STRETCHES)
        return Learner(with_tutor, Threads(usable_cores(), report)).learn(model, footage.stills(report), stretches)


def _save(file: ModelFile, path: Path, output: Path, change: Callable[[Model], Model]) -> Model:
    if path.resolve() == output.resolve():
        return file.update(change)
    changed = change(file.read())
    changed.save(output)
    return changed


def _sheet_of(model: Path) -> Path:
    return model.with_name(model.name + _LEARNED_SUFFIX)


def _tell(lesson: Lesson, model: Model, output: Path) -> None:
    new, views = Counter(view.label for view, _ in lesson.views), Counter(view.label for view in model._material.views)
    rows = [[label, lesson.seen[label], new[label], views[label]] for label in model.labels]
    print(table(["Object", "Sightings", "New views", "Views"], rows), flush=True)
    if unseen := [label for label in model.labels if not lesson.seen[label]]:
        _log.info("never seen for sure: %s; if it is there, draw a box on it in this footage", ", ".join(unseen))
    if full := [label for label, room in room_in(model).items() if not room]:
        _log.info("at the limit of %d learned views: %s", MOST_LEARNED, ", ".join(full))
    if waiting := len(Questions(output).waiting(model._objects)):
        _log.info("questions waiting in the viewer: %d", waiting)
    if lesson.is_empty:
        _log.info("learned nothing that would make the model better on this footage")
        return
    write_photo(_sheet_of(output), _drawn(lesson, model))
    _log.info("saved %s; check %s, and take it all back with `keepsight learn --undo`", output, _sheet_of(output))


def _drawn(lesson: Lesson, model: Model) -> np.ndarray:
    """Draw each new view where it was found, numbered as `keepsight edit` takes it, and then the clutter."""
    ids = [view.id for view in model._material.views]
    added = lesson.after._material.views[len(lesson.before._material.views) :]
    tiles = []
    for stored, (view, still) in sorted(zip(added, lesson.views, strict=True), key=lambda pair: pair[0].label):
        if stored.id in ids and view.box:
            origin = still.source if still.time is None else f"{still.time:.1f} s of {still.source}"
            caption = [f"view {ids.index(stored.id) + 1}: {view.label}", origin]
            tiles.append(tile(view.image, [Mark(view.box, _VIEW_COLOUR)], caption, around=view.box))
    for picture, holes in lesson.clutter:
        marks = [Mark(hole, _VIEW_COLOUR, thickness=1) for hole in holes]
        tiles.append(tile(picture, marks, ["clutter", "except in the boxes" if holes else ""]))
    return sheet(tiles)
