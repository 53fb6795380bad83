import cv2
import numpy as np
import pytest

from keepsight.engine._detection import shared_area
from keepsight.stream._capture.changes import Changes, thumbnail
from keepsight.tools._demo import scene

EMPTY = scene.compose([])[0]


def look(changes, image, clock, doubts=()):
    return changes.regions(thumbnail(image), image.shape[1::-1], clock, doubts)


def after_one_look(image=EMPTY):
    changes = Changes()
    assert look(changes, image, 0) is None
    return changes


@pytest.mark.parametrize("sigma", [2, 5, 12])
def test_sensor_noise_is_no_change_but_all_is_searched_every_two_seconds(sigma):
    random, changes = np.random.default_rng(0), Changes()
    frames = [np.clip(EMPTY + random.normal(0, sigma, EMPTY.shape), 0, 255).astype(np.uint8) for _ in range(6)]
    assert [look(changes, frame, number / 2) for number, frame in enumerate(frames)] == [None, [], [], [], None, []]


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)])
def test_a_small_newcomer_is_named_once_in_the_sources_pixels(size):
    image, (truth,) = scene.compose([scene.Pose("clock", 400, 300, scale=0.35)])
    box = np.array(truth.box) * np.tile(np.divide(size, (640, 480)), 2)
    changes, image = after_one_look(cv2.resize(EMPTY, size)), cv2.resize(image, size)
    (region,) = look(changes, image, 0.1)
    assert shared_area(region, box) > 0.9 * box[2] * box[3] and region[2] * region[3] < 5 * box[2] * box[3]
    assert look(changes, image, 0.2) == []


def test_a_slow_drift_adds_up():
    changes, image, regions = after_one_look(), EMPTY.copy(), []
    for step in range(8):
        image[100:200, 100:200] = cv2.add(image[100:200, 100:200], (3, 3, 3, 0))
        regions.append(look(changes, image, step / 10))
    assert regions[0] == [] and any(regions)


@pytest.mark.parametrize("image", [cv2.convertScaleAbs(EMPTY, alpha=0.5), EMPTY[::2, ::2], EMPTY[::-1].copy()])
def test_another_light_size_or_view_is_searched_in_full(image):
    assert look(after_one_look(), image, 0.1) is None


def test_doubts_are_searched_without_a_change_and_forgetting_searches_all():
    changes = after_one_look()
    assert look(changes, EMPTY, 0.1, [(1, 2, 3, 4)]) == [(1, 2, 3, 4)]
    changes.forget()
    assert look(changes, EMPTY, 0.2) is None
