"""Which pictures of the footage are learned from."""

import numpy as np
import pytest

from keepsight.engine.learning.sightings import Still
from keepsight.stream.media.video import VideoFile
from keepsight.tools.inputs import stretches
from keepsight.tools.learning.footage import changed
from support import filming, turning


def test_a_still_is_kept_only_if_its_source_shows_something_new():
    noise = np.random.default_rng(0).integers(-8, 9, turning.WALL.shape)
    noisy = np.clip(turning.can(0) + noise, 0, 255).astype(np.uint8)
    shown = [("door", turning.can(0)), ("door", noisy), ("yard", noisy), ("door", turning.can(30))]
    kept = changed(Still(source, time, image) for time, (source, image) in enumerate(shown))
    assert [still.time for still in kept] == [0, 2, 3]


@pytest.mark.parametrize(
    ("count", "length", "apart", "numbers"),
    [(2, 3, 0, [[0, 1, 2], [25, 26, 27]]), (12, 1, 1, [[0], [25]]), (9, 60, 0, [[*range(50)]])],
)
def test_stretches_are_spread_over_a_video(tmp_path, count, length, apart, numbers):
    filming.write_video(tmp_path / "wall.mp4", [turning.WALL] * 50)
    with VideoFile(tmp_path / "wall.mp4") as video:
        assert [[frame.index for frame in part] for part in stretches(video, count, length, apart)] == numbers
