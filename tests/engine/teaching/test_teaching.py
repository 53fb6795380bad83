"""What users do with `teach`, and what they then see."""

import cv2
import numpy as np
import pytest

from keepsight.engine import Detector, KeepsightError, Model, View, teach
from keepsight.engine.boxes import iou
from keepsight.tools.demo import scene
from keepsight.tools.demo.scene import Pose


def labels_in(model, image):
    return sorted(found.label for found in Detector(model).detect(image))


def view_of(label, name=None, **options):
    image, (truth,) = scene.compose([Pose(label, 300, 240, 1, 0)], **options)
    return View(image, name or label, truth.box)


@pytest.fixture(scope="module")
def robot():
    return teach([view_of("robot", desk=1)])


def test_one_photo_is_enough_for_the_default_threshold(robot):
    assert [labels_in(robot, scene.image_at(seconds)) for seconds in (0, 3, 12)] == [["robot"]] * 3
    assert [labels_in(robot, scene.compose([], desk=desk)[0]) for desk in range(4)] == [[]] * 4


def test_objects_taught_in_a_fixed_scene_leave_nothing_behind():
    poses = [Pose("robot", 200, 200, 1, 0), Pose("clock", 420, 300, 1, 0)]
    image, truths = scene.compose(poses)
    model = teach([View(image, truth.label, truth.box) for truth in truths])
    seen = [labels_in(model, scene.compose(left)[0]) for left in (poses, poses[:1], poses[1:], [])]
    assert seen == [["clock", "robot"], ["robot"], ["clock"], []]


def test_an_unmarked_object_in_the_clutter_is_not_learned_as_a_negative(robot):
    crowded = [scene.compose([Pose("robot", 150 + 60 * desk, 200, 1, 0)], desk=desk)[0] for desk in range(1, 6)]
    scores = [Detector(model).detect(scene.image_at(0))[0].score for model in (robot, robot.add(background=crowded))]
    assert scores[1] > scores[0] - 0.02


def test_a_turned_object_gets_a_tight_box():
    detector = Detector(teach([view_of("cassette", desk=1)], rotation=180))
    for degrees in (40, 90, 200):
        image, (truth,) = scene.compose([Pose("cassette", 330, 250, 1, degrees)])
        (found,) = detector.detect(image)
        assert iou(found.box, truth.box) > 0.85


def test_a_negative_example_silences_a_look_alike_and_spares_the_object(robot):
    image, (truth,) = scene.compose([Pose("robot", 300, 240, 1, 0)])
    x, y, width, height = map(int, truth.box)
    double = image.copy()
    double[y + height // 2 : y + height, x : x + width] = image[y + height // 2 : y + height, x : x + width, ::-1][::-1]
    (mistake,) = Detector(robot).detect(double)
    wiser = robot.add_negative(double, "robot", mistake.box)
    assert Detector(wiser, min_score=0.25).detect(double) == []
    assert labels_in(wiser, image) == labels_in(wiser, scene.image_at(3)) == ["robot"]


def test_one_label_holds_day_and_night_views(robot):
    def night(image):
        return cv2.cvtColor(255 - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) // 2

    day = view_of("robot", desk=1)
    both = robot.add([View(night(day.image), "robot", day.box)])
    assert labels_in(both, scene.image_at(0)) == labels_in(both, night(scene.image_at(0))) == ["robot"]


def test_weak_views_are_named_with_a_remedy(model):
    tiny = view_of("juice")
    views = [
        View(np.full((80, 80, 3), 128, np.uint8), "card"),
        View(cv2.resize(tiny.image, None, fx=0.25, fy=0.25), "juice", tuple(np.divide(tiny.box, 4))),
        view_of("robot", "one", desk=1),
        view_of("robot", "other", desk=2),
    ]
    card, juice, one, other = (" ".join(report.warnings) for report in teach(views).report())
    assert "too plain" in card and "too small" in juice and "closer" in juice
    assert "confusable with 'other'" in one and "confusable with 'one'" in other
    assert all(report.strength > 0.5 and not report.warnings for report in model.report())


def test_removing_the_last_object_leaves_a_model_that_finds_nothing(robot, tmp_path):
    robot.remove("robot").save(tmp_path / "empty")
    assert labels_in(Model.load(tmp_path / "empty"), scene.image_at(0)) == []


def test_odd_shapes_can_be_taught():
    images = [np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8) for shape in [(4, 4), (4, 900)]]
    assert labels_in(teach([View(image, "odd") for image in images]), np.zeros((99, 99), np.uint8)) == []


def test_mistakes_are_named():
    image = scene.image_at(0)
    with pytest.raises(KeepsightError, match="nothing to teach"):
        teach([])
    with pytest.raises(KeepsightError, match="box"):
        teach([View(image, "far", (900, 900, 50, 50))])
    with pytest.raises(KeepsightError, match="rotation"):
        teach([View(image, "desk")], rotation=-1)
