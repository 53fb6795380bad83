import numpy as np

from keepsight.engine.boxes import iou
from keepsight.tools.demo.scene import Pose, compose
from keepsight.tools.viewer.teaching.following import MOST_VIEWS, Follower, Sighting
from support import turning


def shot(*pose):
    image, (truth,) = compose([Pose("robot", *pose)], size=(320, 240))
    return Sighting(image, truth.box)


def follow(shots):
    """Follow with a detector that knows only the first view."""
    follower = Follower([shots[0]])
    overlaps = []
    for number, sighting in enumerate(shots):
        follower.advance(sighting.image, {} if number else {1: sighting.box})
        overlaps.append(iou(follower.box, sighting.box))
    return follower, overlaps


def test_an_object_that_moves_and_grows_is_followed_but_gives_no_new_view():
    follower, overlaps = follow([shot(80 + 5 * step, 110 + step, 1 + step / 100) for step in range(30)])
    assert min(overlaps) > 0.8
    assert follower.kept == []


def test_an_object_that_turns_gives_a_few_views():
    follower, overlaps = follow([shot(140 + step, 120, 1, 2 * step) for step in range(30)])
    assert min(overlaps) > 0.5
    assert 2 <= len(follower.kept) <= MOST_VIEWS


def test_a_lost_object_gives_no_views_until_it_is_detected_again():
    follower, _ = follow([shot(100, 120)])
    follower.advance(np.full((240, 320, 3), 90, np.uint8), {})
    follower.advance(compose([], size=(320, 240))[0], {})
    assert (follower.box, follower.kept) == (None, [])
    again = shot(220, 120)
    follower.advance(again.image, {1: again.box})
    assert follower.box == again.box


def test_another_copy_elsewhere_does_not_take_over():
    follower, _ = follow([shot(80, 120)])
    follower.advance(shot(82, 120).image, {1: shot(240, 120).box})
    assert iou(follower.box, shot(82, 120).box) > 0.9


def turn_the_can(frames):
    follower = Follower([Sighting(turning.can(0), turning.BOX)])
    for number, image in enumerate(frames):
        follower.advance(image, {} if number else {1: turning.BOX})
    return follower


def test_a_can_that_turns_on_the_spot_gives_views_of_all_of_it():
    follower = turn_the_can(turning.can(degrees) for degrees in range(0, 360, 4))
    assert len(follower.kept) == MOST_VIEWS and not follower.lost
    assert min(iou(view.box, turning.BOX) for view in [*follower.kept, follower]) > 0.7


def test_a_detection_of_a_part_does_not_take_over():
    follower = turn_the_can([turning.can(0)])
    follower.advance(turning.can(4), {1: (*turning.BOX[:3], turning.BOX[3] / 2)})
    assert iou(follower.box, turning.BOX) > 0.8


def test_an_object_that_goes_behind_something_is_lost_and_gives_no_view_of_that():
    def behind_a_wall(left):
        image = turning.can(0, left)
        image[:, 100:] = turning.WALL[:, 100:]
        return image

    follower = Follower([Sighting(turning.can(0), turning.BOX)])
    for left in range(20, 160, 3):
        follower.advance(behind_a_wall(left), {1: (left, *turning.BOX[1:])} if left == 20 else {})
    assert follower.lost and follower.box is None
    assert all(view.box[0] + view.box[2] < 115 and view.box[2] > 55 for view in follower.kept)
    follower.advance(turning.can(0), {1: turning.BOX})
    assert follower.lost


def test_after_a_loss_neither_another_track_nor_another_thing_takes_over():
    follower, _ = follow([shot(80, 120)])
    follower.advance(np.full((240, 320, 3), 90, np.uint8), {})
    twin = shot(240, 120)
    follower.advance(twin.image, {2: twin.box})
    assert follower.box is None
    for _ in range(15):
        follower.advance(turning.can(0), {1: turning.BOX})
    assert follower.lost and follower.kept == []
