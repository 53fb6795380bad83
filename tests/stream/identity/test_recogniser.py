"""Who a track is: the decisions, without a pipeline."""

from itertools import count

import pytest

from keepsight.engine.identify.pairwise.named_examples import NamedExamples
from keepsight.stream.identity import recogniser as recogniser_module
from keepsight.stream.identity.recogniser import Recogniser
from keepsight.stream.identity.settings import IdentitySettings
from support.lookalikes import crop, trained_identifier

INSIDE, AT_THE_EDGE = [50, 50, 60, 80], [0, 50, 60, 80]
FRAME_SECONDS = 0.1


class Stage:
    """Plays tracks of numbered robots to a recogniser, on one clock."""

    def __init__(self, names=None, **settings):
        identifier = trained_identifier()
        named_examples = (
            NamedExamples(list(names), [crop(robot, 99) for robot in names.values()], identifier) if names else None
        )
        self.recogniser = Recogniser(IdentitySettings(**settings), identifier, named_examples and named_examples.scores)
        self.time = 0.0
        self.announced = []
        self._numbers, self._shots = count(1), count()

    def enter(self, source="door", label="robot"):
        track = next(self._numbers)
        self.recogniser.begin({"seq": 10 * track, "source": source, "track": track, "label": label, "time": self.time})
        return self.recogniser.visit(source, track)

    def show(self, robots, seconds=0.6, box=INSIDE, seen=True):
        """`robots` maps each visit to the robot that it is."""
        for _ in range(round(seconds / FRAME_SECONDS)):
            for visit, robot in robots.items():
                found = {"track": visit.track, "label": visit.label, "box": box, "seen": seen}
                detail = {"source": visit.source, "time": self.time, "width": 320, "height": 240, "detections": [found]}
                if self.recogniser.due(detail):
                    self._note(self.recogniser.look(visit, crop(robot, next(self._shots) % 6), self.time))
            self.time += FRAME_SECONDS

    def leave(self, visit):
        self._note(self.recogniser.end(visit, self.time))
        return visit.identity

    def visit(self, robot, seconds=0.6, **where):
        visit = self.enter(**where)
        self.show({visit: robot}, seconds)
        return self.leave(visit)

    def _note(self, identity):
        self.announced += [identity] if identity else []


def test_each_look_alike_gets_its_own_identity_back_on_any_source():
    stage = Stage()
    assert [stage.visit(1), stage.visit(2)] == ["robot-10", "robot-20"]
    assert [stage.visit(2, source="yard"), stage.visit(3), stage.visit(1)] == ["robot-20", "robot-40", "robot-10"]
    assert len(stage.announced) == 5


def test_one_enrolled_name_is_given_to_its_owner_alone():
    stage = Stage({"Ada": 1})
    assert [stage.visit(2), stage.visit(1), stage.visit(2)] == ["robot-10", "Ada", "robot-10"]


def test_twins_in_one_picture_are_two_but_an_object_in_two_cameras_is_one():
    stage = Stage({"Ada": 1})
    first, twin, elsewhere = stage.enter(), stage.enter(), stage.enter("yard")
    stage.show({first: 1, twin: 1, elsewhere: 1})
    assert (first.identity, twin.identity) == ("Ada", "robot-20")
    assert elsewhere.identity in ("Ada", "robot-20")


def test_a_track_that_is_lost_but_not_yet_ended_passes_its_identity_on():
    stage = Stage()
    lost = stage.enter()
    stage.show({lost: 1})
    found = stage.enter()
    stage.show({found: 1})
    assert found.identity == lost.identity == "robot-10"


def test_better_looks_replace_an_identity_of_its_own():
    stage = Stage({"Ada": 1})
    visit = stage.enter()
    stage.show({visit: 2}, 0.5)
    stage.show({visit: 1}, 6)
    assert stage.announced == ["robot-10", "Ada"]


def test_a_brief_visit_is_settled_when_it_ends():
    stage = Stage({"Ada": 1})
    assert stage.visit(1, seconds=0.1) == "Ada"
    assert stage.announced == ["Ada"]


@pytest.mark.parametrize(
    ("how", "seconds", "looks"),
    [({}, 60, 8), ({"seen": False}, 5, 0), ({"box": AT_THE_EDGE}, 1, 0), ({"box": AT_THE_EDGE}, 2, 1)],
)
def test_looks_are_few_and_wait_for_a_good_view(how, seconds, looks):
    stage = Stage()
    visit = stage.enter()
    stage.show({visit: 1}, seconds, **how)
    assert len(visit.examples) == looks


def test_memory_ends_with_time():
    stage = Stage(remember_seconds=60)
    first = stage.visit(1)
    stage.time += 61
    assert stage.visit(1) != first


def test_memory_holds_only_so_many_tracks(monkeypatch):
    monkeypatch.setattr(recogniser_module, "MOST_REMEMBERED", 2)
    stage = Stage()
    identities = [stage.visit(robot) for robot in (1, 2, 3, 3, 1)]
    assert identities == ["robot-10", "robot-20", "robot-30", "robot-30", "robot-50"]


def test_without_memory_only_names_are_given():
    stage = Stage({"Ada": 1}, remember_seconds=0)
    assert [stage.visit(2), stage.visit(1), stage.visit(2)] == [None, "Ada", None]


def test_labels_are_kept_apart_and_can_be_chosen():
    stage = Stage(objects=("robot", "toy"))
    assert [stage.visit(1), stage.visit(1, label="toy")] == ["robot-10", "toy-20"]
    assert stage.enter(label="clock") is None
