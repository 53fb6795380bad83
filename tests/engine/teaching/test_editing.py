"""A model is a basis and independent views: a change costs only what it adds, and leaves the rest alone."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from keepsight.engine import Detector, Model, View, teach
from keepsight.tools.demo import scene
from keepsight.tools.demo.scene import Pose


def view_of(label, desk):
    image, (truth,) = scene.compose([Pose(label, 300, 240, 1, 0)], desk=desk)
    return View(image, label, truth.box)


def scores(model, label):
    detector = Detector(model)
    frames = (detector.detect(scene.image_at(seconds)) for seconds in range(0, 12, 2))
    return [max(found.score for found in frame if found.label == label) for frame in frames]


def compiled_anew(model, before):
    return {id(entry.arrays) for entry in model._compiled.entries} - {id(e.arrays) for e in before._compiled.entries}


@pytest.fixture(scope="module")
def pair():
    return teach([view_of("robot", 1), view_of("clock", 2)])


def test_neither_order_nor_threads_matter(pair):
    with threadpool_limits(2):
        grown = pair.remove("robot").add([view_of("robot", 1)])
        assert grown._compiled.digest == pair._compiled.digest
        assert [view.label for view in grown.views] == ["clock", "robot"]
        assert teach([view_of("clock", 2), view_of("robot", 1)])._compiled.digest == pair._compiled.digest


def test_only_what_is_added_is_compiled(pair):
    for changed in (pair.rename("robot", "android"), pair.rename("robot", "clock"), pair.remove("clock")):
        assert not compiled_anew(changed, pair) and changed._basis is pair._basis
    for changed in (pair.add([view_of("juice", 3)]), pair.add_negative(scene.image_at(0), "robot", (300, 20, 80, 80))):
        assert len(compiled_anew(changed, pair)) == 1 and changed._basis is pair._basis


def test_other_objects_keep_their_scores(pair):
    assert scores(pair.add([view_of("juice", 3)]), "robot") == pytest.approx(scores(pair, "robot"), abs=0.02)
    assert scores(pair.rename("clock", "z"), "robot") == scores(pair, "robot")


def test_a_refit_is_advised_once_much_clutter_is_new(pair, tmp_path):
    pair.add([view_of("juice", 3)]).save(tmp_path / "model")
    grown = Model.load(tmp_path / "model")
    assert grown.worth_refitting and not pair.worth_refitting and not grown.refit().worth_refitting


def test_what_was_learned_is_marked_stored_and_can_be_forgotten(pair, tmp_path):
    pair._add_learned([view_of("robot", 3)], [(scene.compose([], desk=4)[0], [])], 2).save(tmp_path / "model")
    material = (wiser := Model.load(tmp_path / "model"))._material
    learned = {item.id: item.learned for item in (*material.views, *material.clutter) if item.learned}
    assert list(learned.values()) == [2, 2]
    assert wiser._without(learned)._compiled.digest == pair._compiled.digest


def test_a_tile_is_searched_for_some_sizes_and_labels(model):
    image, (robot, _) = scene.compose([Pose("robot", 150, 150, 1, 0), Pose("clock", 260, 150, 1, 0)])
    detector, tile, size = Detector(model), image[32:256, 64:352], np.sqrt(robot.box[2] * robot.box[3])
    assert {found.label for found in detector._search_tile(tile)} == {"robot", "clock"}
    best, *others = detector._search_tile(tile, (size / 1.3, size * 1.3), {"robot"}, grey=False)
    assert {found.label for found in (best, *others)} == {"robot"}
    assert best.box == pytest.approx(np.subtract(robot.box, (64, 32, 0, 0)), abs=6)
    assert detector._search_tile(tile, (size * 2, size * 3)) == []
