"""Learning from files, and what the user is told of it."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from keepsight.engine import KeepsightError, Model
from keepsight.engine.updating import ModelFile
from keepsight.stream.media.photos import write_photo

from ..inputs import gather
from ..progress import progress_bar
from ..table import table
from ..teaching.editing import check_model_name
from ..teaching.material import SHEET_SUFFIX
from .continuity import EAGER, Continuity
from .footage import Footage
from .lesson import MOST_LEARNED, Lesson, last_round, learn, room_in, without_last_round
from .questions import Questions
from .settings import prepare_tutor
from .sightings import Labelling
from .threads import Threads

_log = logging.getLogger(__name__)

_LEARNED_SUFFIX = ".learned.jpg"
_STRETCHES, _STRETCHES_FOR_TUTOR = 24, 10  # of video, through which objects are followed


def learn_from(path: Path, inputs: Sequence[Path], output: Path, with_tutor: bool) -> bool:
    """Learn, save and report. Return whether every file could be read."""
    file = ModelFile(path)
    _, model = file.read()
    if not model.labels:
        raise KeepsightError(f"{path} holds no objects; teach each from one box first")
    check_model_name(output)
    Questions(output).waiting(())  # if that file is damaged, say so before the work and not after it
    footage = Footage([found for found in gather(inputs) if not found.name.endswith((SHEET_SUFFIX, _LEARNED_SUFFIX))])
    with threadpool_limits(1):
        labelling = _label(model, footage, prepare_tutor(with_tutor))
        if footage.unreadable and not labelling.stills:
            raise KeepsightError("none of the footage could be read; see the errors above")
        with progress_bar() as report:
            lesson = learn(model, labelling, Threads(report), last_round(model) + 1)
    if not lesson.is_empty or not _is_same(path, output):
        model = _save(file, path, output, lesson.taught_to)
    Questions(output).add(lesson.questions, model.labels)
    _tell(lesson, model, output)
    return not footage.unreadable


def undo_learning(path: Path, output: Path) -> None:
    file = ModelFile(path)
    before = file.read()[1]._material
    check_model_name(output)
    after = _save(file, path, output, without_last_round)._material
    _sheet_of(output).unlink(missing_ok=True)
    views, clutter = len(before.views) - len(after.views), len(before.clutter) - len(after.clutter)
    _log.info("saved %s without the last learning (views: %d, pictures of clutter: %d)", output, views, clutter)


def _label(model: Model, footage: Footage, with_tutor: bool) -> Labelling:
    if not with_tutor:
        if footage.photos:
            _log.warning("photos are passed over, since only the tutor can learn from them")
        with progress_bar() as report:
            return Continuity(model, footage.stretches(report, _STRETCHES), Threads(report))
    from keepsight.engine.tutor.network import Network
    from keepsight.engine.tutor.tutor import Tutor

    from .self_training import SelfTraining

    with progress_bar() as report:
        followed = Continuity(model, footage.stretches(report, _STRETCHES_FOR_TUTOR), Threads(report), EAGER)
        stills = footage.stills(report)
        return SelfTraining(Tutor(Network(), model, report), model, stills, Threads(report), followed)


def _is_same(path: Path, output: Path) -> bool:
    return path.resolve() == output.resolve()


def _save(file: ModelFile, path: Path, output: Path, change: Callable[[Model], Model]) -> Model:
    if _is_same(path, output):
        return file.update(change)
    changed = change(file.read()[1])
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
    if waiting := len(Questions(output).waiting(model.labels)):
        _log.info("questions waiting in the viewer: %d", waiting)
    if lesson.is_empty:
        _log.info("learned nothing that would make the model better on this footage")
        return
    write_photo(_sheet_of(output), lesson.sheet(model))
    _log.info("saved %s; check %s, and take it all back with `keepsight learn --undo`", output, _sheet_of(output))
