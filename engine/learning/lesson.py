"""One round of learning: what it adds to a model, what it leaves to ask, and how it is undone."""

from collections import Counter
from dataclasses import dataclass, replace

from ..errors import KeepsightError
from ..model import Model
from ..names import id_of
from ..pictures.view import View
from ..teaching.material import Clutter as StoredClutter
from ..teaching.material import Crop
from .questions import Place, Question
from .sightings import Labelling, Still
from .threads import Threads
from .trial import Clutter, Trial

MOST_LEARNED = 16
"""Views of one object, from all rounds together."""

_WORTH_ASKING = 0.42  # usefulness of an unsure sighting, which is its score and any bonus
_MOST_QUESTIONS = 4  # about one object, from one round
_SELDOM = 3  # sure sightings, below which an object has most to gain from an answer
_SELDOM_BONUS = 0.25


@dataclass(frozen=True)
class Lesson:
    """`views` and `clutter` turn the model `before` into the one `after`.

    `seen` counts, by label, the sure sightings in so many `pictures`.
    """

    round: int
    before: Model
    after: Model
    views: list[tuple[View, Still]]
    clutter: Clutter
    pictures: int
    seen: Counter[str]
    questions: list[Question]

    @property
    def is_empty(self) -> bool:
        return not (self.views or self.clutter)

    def taught_to(self, model: Model) -> Model:
        """Return a model with this lesson. It may have been changed since the lesson began."""
        if model is self.before:
            return self.after
        room, views = room_in(model), []
        for view, _ in self.views:
            label = model._objects.get(id_of(self.before._objects, view.label), "")
            if room.get(label, 0) > 0:
                room[label] -= 1
                views.append(replace(view, label=label))
        return model._add_learned(views, self.clutter, self.round)


def lesson_from(labelling: Labelling, model: Model, threads: Threads, round: int, most: int) -> Lesson:
    """Find up to `most` views of each object, and clutter, that make the model better on this footage."""
    trial = Trial(model, labelling, round, threads)
    trial.try_clutter()  # first, while there are few views to compile again
    trial.try_views({label: min(room, most) for label, room in room_in(model).items()})
    seen = Counter(sighting.label for sighting in labelling.sightings if sighting.sure)
    views = [(trial.view_of(sighting), labelling.stills[sighting.still]) for sighting in trial.views]
    questions = _questions(labelling, trial, seen)
    return Lesson(round, model, trial.model, views, trial.clutter, len(labelling.stills), seen, questions)


def room_in(model: Model) -> dict[str, int]:
    learned = Counter(view.label for view in model._material.views if view.learned)
    return {label: max(MOST_LEARNED - learned[label], 0) for label in model.labels}


def last_round(model: Model) -> int:
    """Return 0 if the model holds nothing learned."""
    return max((item.learned for item in _items_of(model)), default=0)


def without_last_round(model: Model) -> Model:
    if not (round := last_round(model)):
        raise KeepsightError("the model holds nothing that was learned, so there is nothing to undo")
    return model._without({item.id for item in _items_of(model) if item.learned == round})


def _items_of(model: Model) -> list[Crop | StoredClutter]:
    return [*model._material.views, *model._material.clutter]


def _questions(labelling: Labelling, trial: Trial, seen: Counter[str]) -> list[Question]:
    """Ask where the detector reports what seems wrong, and where it misses what may be right."""
    doubts = [(found.score, still, found.label, found.box) for still, found in trial.false_alarms]
    doubts += [
        (min(usefulness, 1), unsure.still, unsure.label, unsure.box)
        for unsure in trial.missed_unsure
        if (usefulness := unsure.score + _SELDOM_BONUS * (seen[unsure.label] < _SELDOM)) >= _WORTH_ASKING
    ]
    questions: list[Question] = []
    for usefulness, number, label, box in sorted(doubts, reverse=True):
        still = labelling.stills[number]
        place, own = Place(label, still.source, box), [asked for asked in questions if asked.label == label]
        if len(own) < _MOST_QUESTIONS and not any(place.is_near(asked.place) for asked in own):
            questions.append(Question.about(still.image, place, usefulness))
    return questions
