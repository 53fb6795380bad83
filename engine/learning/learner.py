"""The learning loop: label the pictures, try what they offer, and say what is left to ask."""

from collections.abc import Iterable, Sequence

from ..model import Model
from .continuity import EAGER, Continuity
from .lesson import MOST_LEARNED, Lesson, last_round, lesson_from
from .sightings import Labelling, Still, evenly
from .threads import Threads

_MOST_REMEMBERED = 12  # stills with sure sightings, which join those of the next lesson


class Learner:
    """Takes footage a helping at a time. All its lessons are one round, so that one undo takes them back."""

    def __init__(self, with_tutor: bool, threads: Threads, most_views: int = MOST_LEARNED) -> None:
        """One lesson adds at most `most_views` of an object."""
        self._with_tutor, self._threads, self._most_views = with_tutor, threads, most_views
        self._round = 0
        self._remembered: list[Still] = []

    def learn(self, model: Model, stills: Iterable[Still] = (), stretches: Iterable[Sequence[Still]] = ()) -> Lesson:
        """Learn from single pictures, which only the tutor reads, and from stretches of consecutive frames.

        Stretches are taken one by one, and only a few frames of each are kept.
        """
        self._round = self._round or last_round(model) + 1
        if self._with_tutor:
            labelling = self._ask_the_tutor(model, stills, Continuity(model, stretches, self._threads, EAGER))
        else:
            labelling = Continuity(model, stretches, self._threads)
        return lesson_from(labelling, model, self._threads, self._round, self._most_views)

    def _ask_the_tutor(self, model: Model, stills: Iterable[Still], followed: Labelling) -> Labelling:
        from ..tutor.network import Network
        from ..tutor.tutor import Tutor
        from .self_training import SelfTraining

        stills = [*self._remembered, *stills]
        tutor = Tutor(Network(), model, self._threads.report)
        labelling = SelfTraining(tutor, model, stills, self._threads, followed)
        sure = sorted({seen.still for seen in labelling.sightings if seen.sure})
        self._remembered = [labelling.stills[number] for number in evenly(sure, _MOST_REMEMBERED)]
        return labelling
