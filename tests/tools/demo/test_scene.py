import itertools

import numpy as np
import pytest

from keepsight.stream.media.video import VideoFile
from keepsight.tools.demo import scene


def visibility(label, seconds):
    return next((truth.visible for truth in scene.frame_at(seconds)[1] if truth.label == label), 0)


def test_the_scene_repeats_without_a_jump():
    first, last = scene.frame_at(0)[0], scene.frame_at(scene.PERIOD - 0.01)[0]
    assert np.array_equal(first, scene.frame_at(scene.PERIOD)[0])
    assert np.abs(first.astype(int) - last).mean() < 0.5


@pytest.mark.parametrize("label", scene.LABELS)
def test_a_true_box_is_tight_around_its_object(label):
    image, (truth,) = scene.compose([scene.Pose(label, 200, 200, 1.2, 20)])
    rows, columns = np.nonzero((image != scene.compose([])[0]).any(axis=2))
    x, y, width, height = truth.box
    assert (columns.min(), rows.min()) == pytest.approx((x, y), abs=2)
    assert (columns.max(), rows.max()) == pytest.approx((x + width + 4, y + height + 4), abs=5)  # with its shadow


@pytest.mark.parametrize(("label", "gone"), [("robot", 7.4), ("cassette", 10), ("juice", 16)])
def test_objects_hide_or_leave_and_come_back(label, gone):
    assert [visibility(label, seconds) for seconds in (0, gone, 19.9)] == [1, 0, 1]


def test_no_teaching_photo_shows_the_scenes_own_desk():
    desk = scene.compose([])[0]
    for image, truths in scene.teaching_photos():
        assert sorted(truth.label for truth in truths) == sorted(scene.LABELS)
        assert (image == desk).all(axis=2).mean() < 0.2


def test_a_written_video_holds_the_frames(tmp_path):
    scene.write_video(tmp_path / "scene.mp4", scene.frames(0.2, start=3))
    with VideoFile(tmp_path / "scene.mp4") as video:
        pairs = itertools.zip_longest(video.frames(), scene.frames(0.2, start=3))
        assert all(np.abs(frame.image.astype(int) - drawn).mean() < 4 for frame, drawn in pairs)
