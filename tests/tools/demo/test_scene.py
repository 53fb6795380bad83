import itertools

import numpy as np
import pytest

from keepsight.stream.media.video import VideoFile
from keepsight.tools.demo import artwork, scene
from support import filming


def visibility(label, seconds):
    """Return the share of an object's box that is inside the frame and not under the plant."""
    light = np.full((scene.HEIGHT, scene.WIDTH, 3), 255, np.uint8)
    artwork.paste(light, artwork.plant() * np.array([0, 0, 0, 1], np.uint8), *scene._PLANT_CORNER)
    x, y, width, height = next(truth.box for truth in scene.frame_at(seconds)[1] if truth.label == label)
    window = light[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0), 0]
    return np.count_nonzero(window >= 128) / (width * height)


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
    filming.write_video(tmp_path / "scene.mp4", filming.frames(0.2, start=3))
    with VideoFile(tmp_path / "scene.mp4") as video:
        pairs = itertools.zip_longest(video.frames(), filming.frames(0.2, start=3))
        assert all(np.abs(frame.image.astype(int) - drawn).mean() < 4 for frame, drawn in pairs)
