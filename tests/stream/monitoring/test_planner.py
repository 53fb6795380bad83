import cv2
import numpy as np
import pytest

from keepsight.engine import Detector
from keepsight.engine.boxes import iou, shared_area
from keepsight.engine.options import SearchOptions
from keepsight.engine.search import layout, pyramid
from keepsight.engine.sizes import SMALLEST_FOUND
from keepsight.stream import Tracker
from keepsight.stream.monitoring.planning.cache import HypothesisCache
from keepsight.stream.monitoring.planning.changes import Glance
from keepsight.stream.monitoring.planning.plan import Hypothesis, SearchPlan, Target, Tile
from keepsight.stream.monitoring.planning.planner import Planner
from keepsight.stream.monitoring.planning.searching import carry_out, pieces_of
from keepsight.tools.demo import scene

EMPTY = scene.compose([])[0]
UHD = (3840, 2160)
BOX = (300, 200, 60, 60)


def started(image=EMPTY, search=(), **options):
    planner = Planner(SearchOptions(min_score=0.25, **dict(search)), **options)
    assert planner.plan(Glance(image), 0).whole
    return planner


def marked(image, *boxes):
    image = image.copy()
    for x, y, width, height in boxes:
        image[y : y + height, x : x + width] = (255, 0, 255)
    return image


def is_idle(plan):
    return not (plan.whole or plan.tiles or plan.changed)


def area(tiles):
    return sum(tile.box[2] * tile.box[3] for tile in tiles)


@pytest.fixture(scope="module")
def detector(demo_model):
    return Detector.load(demo_model)


def test_it_knows_the_smallest_size_that_the_detector_finds():
    assert pytest.approx(pyramid.STEP * min(layout.POSE_SIZES), abs=0.2) == SMALLEST_FOUND


@pytest.mark.parametrize("sigma", [2, 5, 12])
def test_sensor_noise_is_no_change_but_all_is_searched_now_and_then(sigma):
    random = np.random.default_rng(0)
    frames = [np.clip(EMPTY + random.normal(0, sigma, EMPTY.shape), 0, 255).astype(np.uint8) for _ in range(7)]
    planner = started(frames[0])
    plans = [planner.plan(Glance(frames[number]), 2 * number) for number in range(1, 7)]
    assert [is_idle(plan) for plan in plans] == [True, True, True, True, False, True] and plans[4].whole


def test_two_small_movements_cost_two_small_tiles_once():
    planner, boxes = started(), [(20, 20, 40, 40), (570, 410, 40, 40)]
    plan = planner.plan(Glance(marked(EMPTY, *boxes)), 1)
    assert not plan.whole and len(plan.tiles) == 2 and area(plan.tiles) < 0.2 * 640 * 480
    assert all(any(shared_area(box, tile.box) == 40 * 40 for tile in plan.tiles) for box in boxes)
    assert is_idle(planner.plan(Glance(marked(EMPTY, *boxes)), 1.5))


@pytest.mark.parametrize("unhurried", [False, True])
def test_a_change_that_is_put_off_is_not_forgotten(unhurried):
    planner, glance = started(unhurried=unhurried), Glance(marked(EMPTY, BOX))
    plans = [planner.plan(glance, number / 25) for number in range(1, 20)]
    assert plans[2].changed != plans[0].changed and bool(plans[0].tiles) == unhurried
    assert sum(len(plan.tiles) for plan in plans) == 1


def test_a_slow_drift_adds_up():
    planner, image, plans = started(), EMPTY.copy(), []
    for step in range(8):
        image[100:200, 100:200] = cv2.add(image[100:200, 100:200], (3, 3, 3, 0))
        plans.append(planner.plan(Glance(image), 1 + step / 10))
    assert is_idle(plans[0]) and any(plan.tiles for plan in plans)


@pytest.mark.parametrize("image", [cv2.convertScaleAbs(EMPTY, alpha=0.5), EMPTY[::2, ::2], EMPTY[::-1].copy()])
def test_another_light_size_or_view_is_searched_in_full(image):
    assert started().plan(Glance(image), 1).whole


def test_a_track_is_searched_near_its_place_and_size_when_that_changes():
    planner = started()
    planner.follow([Target("mug", BOX, BOX)])
    assert is_idle(planner.plan(Glance(EMPTY), 0.05)) and not planner.is_busy()
    (tile,) = planner.plan(Glance(marked(EMPTY, BOX)), 0.15).tiles
    assert tile.label == "mug" and 30 < tile.sizes[0] < 60 < tile.sizes[1] < 120 and area([tile]) < 5 * 60 * 60
    assert planner.is_busy()


@pytest.mark.parametrize(("speed", "looks"), [(0.1, 8), (1.5, 12), (5, 24)])
def test_the_faster_a_track_moves_the_more_often_it_is_searched(speed, looks):
    planner, glances = started(), [Glance(EMPTY), Glance(marked(EMPTY, BOX))]
    planner.follow([Target("mug", BOX, BOX, speed=speed)])
    shown, plans = 0, []
    for number in range(1, 25):
        plans.append(planner.plan(glances[1 - shown], number / 25))
        shown = 1 - shown if plans[-1].changed else shown
    assert sum(not is_idle(plan) for plan in plans) == looks


@pytest.mark.parametrize(("due", "reach"), [(0.15, 0), (0.05, 30), (-9, 60)])
def test_the_older_the_news_of_a_moving_track_the_farther_it_is_looked_for(due, reach):
    planner = started()
    planner.follow([Target("mug", BOX, BOX, speed=5, due=due)])
    (tile,) = planner.plan(Glance(marked(EMPTY, BOX)), 0.15).tiles
    assert tile.place == pytest.approx((300 - reach, 200 - reach, 60 + 2 * reach, 60 + 2 * reach))


def test_doubts_are_searched_without_a_change_and_forgetting_searches_all():
    planner, beside = started(), (355, 200, 60, 60)
    planner.follow([Target("mug", BOX, BOX, "missed", 0.04), Target("mug", beside, beside)])
    assert len(planner.plan(Glance(EMPTY), 0.04).tiles) == 2, "the first tile makes the neighbour's hypotheses void"
    planner.follow([Target("mug", BOX, BOX, "unproven")])
    assert planner.plan(Glance(EMPTY), 0.08).whole and planner.is_busy()
    planner.follow([])
    planner.forget()
    assert planner.plan(Glance(EMPTY), 0.12).whole


def test_tiles_find_what_a_search_of_the_whole_frame_finds(detector):
    image, truths = scene.compose([scene.Pose("clock", 90, 90, scale=0.6), scene.Pose("robot", 540, 380, scale=0.6)])
    plan = started().plan(Glance(image), 1)
    found = carry_out(plan, detector, pieces_of(image, plan), (640, 480))
    assert not plan.whole
    for truth in truths:
        assert any(one.label == truth.label and one.score > 0.5 and iou(one.box, truth.box) > 0.7 for one in found)


def test_a_hypothesis_is_kept_until_its_place_changes_or_is_searched_for_its_like():
    def labels_after(plan):
        cache = HypothesisCache()
        cache.complete(SearchPlan(), [Hypothesis("mug", 0.9, BOX), Hypothesis("key", 0.9, BOX, fine=True)])
        return [one.label for one in cache.complete(plan, [])]

    tile = Tile(BOX, BOX, 1.0, (0, 100))
    assert labels_after(SearchPlan(False, changed=((0, 0, 50, 50),))) == ["mug", "key"]
    assert labels_after(SearchPlan(False, changed=(BOX,))) == []
    assert labels_after(SearchPlan()) == labels_after(SearchPlan(False, (tile,))) == ["key"]
    assert labels_after(SearchPlan(False, (tile._replace(fine=True),))) == ["mug"]
    assert labels_after(SearchPlan(False, (tile._replace(label="key"),))) == ["mug"]


class TestLargeFrames:
    BLANK = np.full((2160, 3840, 3), 120, np.uint8)

    def frame(self, *places):
        """Return a 4K frame with a clock of 40 pixels at each place, and the first one's box."""
        small, (truth,) = scene.compose([scene.Pose("clock", 320, 240)])
        x, y, width, height = truth.box
        image = self.BLANK.copy()
        for left, top in places:
            clock = cv2.resize(small[y : y + height, x : x + width], (40, 40), interpolation=cv2.INTER_AREA)
            image[top : top + 40, left : left + 40] = clock
        return image, (*places[0], 40, 40)

    @pytest.mark.parametrize("full_search", [False, True])
    def test_a_small_object_is_found_and_followed_and_stays_when_it_stops(self, detector, full_search):
        tracker, events = Tracker(detector, full_search=full_search), []
        tracker.update(self.BLANK, 0)
        for number in range(1, 20):
            image, box = self.frame((2500 + 8 * min(number, 12), 1300))
            step = tracker.update(image, number / 5)
            events += [event.type for event in step.events if event.type != "update"]
            assert number < 6 or iou(step.tracks[0].box, box) > 0.5
        assert events == ["new"] and not detector.detect(image)

    def test_one_that_is_there_from_the_start_is_found_too(self, detector):
        image, box = self.frame((1900, 1060))  # where four pieces meet
        tracker = Tracker(detector)
        (track,) = [tracker.update(image, number / 5) for number in range(4)][-1].tracks
        assert iou(track.box, box) > 0.5

    def test_a_zone_is_searched_again_without_a_change(self):
        planner = started(self.BLANK)
        planner.follow([], [(0.52, 0.52, 0.05, 0.05)])
        (tile,) = planner.plan(Glance(self.BLANK), 10).tiles
        assert tile.fine and tile.zoom == 1 and shared_area(tile.box, (1997, 1124, 191, 107)) == 191 * 107

    def test_a_change_everywhere_is_worked_off_within_a_budget(self):
        planner, glance = started(self.BLANK), Glance(self.BLANK // 2)
        plans = [planner.plan(glance, 1 + number / 5) for number in range(40)]
        assert max(area(plan.tiles) for plan in plans) < 0.35 * UHD[0] * UHD[1]
        assert sum(tile.place[2] * tile.place[3] for plan in plans for tile in plan.tiles) == UHD[0] * UHD[1]

    @pytest.mark.parametrize("search", [{"resolution": 1280}, {"resolution": 0}, {"min_size": 100}])
    def test_none_of_this_is_done_if_the_user_has_said_how_finely_to_search(self, search):
        assert not Planner(SearchOptions(min_score=0.25, **search)).plan(Glance(self.BLANK), 0).tiles
