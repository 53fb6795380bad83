import cv2
import numpy as np
import pytest

from keepsight.engine import Detector, KeepsightError
from keepsight.engine.boxes import iou, shared_area
from keepsight.tools.demo import scene
from keepsight.tools.demo.scene import Pose


def assert_finds(detections, truths, zoom=1):
    assert sorted(found.label for found in detections) == sorted(truth.label for truth in truths)
    for truth in truths:
        boxes = [found.box for found in detections if found.label == truth.label]
        assert max(iou(box, np.multiply(truth.box, zoom)) for box in boxes) > 0.75


@pytest.mark.parametrize("search", ["tree", "exact"])
def test_every_object_is_found_once(model, search):
    image, truths = scene.frame_at(0)
    found = Detector(model, search=search).detect(image)
    assert_finds(found, truths)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    assert all(len(one.parts) == 6 and all(shared_area(part, one.box) for part in one.parts) for one in found)


def test_many_copies_at_several_sizes(model):
    poses = [Pose("juice", 60 + 104 * (n % 6), 90 + 150 * (n // 6), 0.6 + n % 4 / 5, 0) for n in range(18)]
    image, truths = scene.compose(poses)
    assert_finds(Detector(model).detect(image), truths)


def test_a_partly_hidden_object(model):
    image, truths = scene.compose([Pose("robot", 300, 240, 1.2, 0)])
    image[262:330, 230:370] = 90, 110, 130
    assert_finds(Detector(model).detect(image), truths)


def test_no_memory_between_calls(model):
    detector, image = Detector(model, min_score=0), scene.image_at(2)
    first = detector.detect(image)
    detector.detect(scene.image_at(9))
    detector._search_tile(scene.image_at(5)[:96, :128])
    assert detector.detect(image) == first


def test_any_layout_of_the_array_gives_the_same(model):
    detector, image = Detector(model), scene.image_at(0)
    frozen = image.copy()
    frozen.flags.writeable = False
    for same in (frozen, np.asfortranarray(image), image[..., ::-1].copy()[..., ::-1], cv2.cvtColor(image, 0)):
        assert detector.detect(same) == detector.detect(image)


def test_a_grey_picture(model):
    image, truths = scene.frame_at(0)
    assert_finds(Detector(model).detect(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)), truths)


def test_a_dark_and_noisy_picture(model):
    image, truths = scene.frame_at(0)
    noise = np.random.default_rng(0).normal(0, 7, image.shape[:2])
    night = np.clip(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * 0.2 + noise + 10, 0, 255).astype(np.uint8)
    assert_finds(Detector(model).detect(night), truths)


def test_boxes_stay_in_the_pictures_pixels(model):
    image, truths = scene.frame_at(0)
    assert_finds(Detector(model, resolution=500).detect(cv2.resize(image, None, fx=3, fy=3)), truths, 3)


def test_size_limits(model):
    image, (small, large) = scene.compose([Pose("clock", 120, 120, 0.6, 0), Pose("clock", 400, 280, 2, 0)])
    assert_finds(Detector(model, min_size=150).detect(image), [large])
    assert_finds(Detector(model, max_size=60).detect(image), [small])


def test_a_low_min_size_reaches_smaller_objects(model):
    image, truths = scene.frame_at(0)
    tiny = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    assert_finds(Detector(model, min_size=16).detect(tiny), truths, 0.25)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (17, 17), (24, 700)])
@pytest.mark.parametrize("options", [{}, {"min_size": 1e6}, {"max_size": 1}, {"resolution": 1}])
def test_pictures_that_are_too_small_hold_nothing(model, shape, options):
    assert Detector(model, **options).detect(np.full((*shape, 3), 99, np.uint8)) == []


@pytest.mark.parametrize("image", [None, np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), np.zeros(9, np.uint8)])
def test_what_is_no_picture_is_refused(model, image):
    with pytest.raises(KeepsightError):
        Detector(model).detect(image)


@pytest.mark.parametrize(
    "options", [{"min_score": 50}, {"search": "fast"}, {"min_size": -1}, {"min_size": 9, "max_size": 5}]
)
def test_a_wrong_option_is_named(model, options):
    with pytest.raises(KeepsightError, match=next(iter(options))):
        Detector(model, **options)
