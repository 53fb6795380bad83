import os
import shutil

import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.media.lettering import lettering
from keepsight.stream.media.overlay import draw, draw_zones, label_colour
from keepsight.stream.media.video import VideoFile
from keepsight.stream.media.writer import VideoWriter
from support.recordings import number_of, numbered


def test_a_written_video_keeps_its_times_and_colours_through_a_change_of_size(tmp_path):
    images = [*numbered(3, 97, 65), list(numbered(4, 128, 96))[3]]
    with VideoWriter(tmp_path / "a b%d.mp4") as writer:
        for image, time in zip(images, [1e9, 1e9 + 0.04, 1e9 + 0.5, 1e9 + 0.6], strict=True):
            writer.write(image, time)
    with VideoFile(tmp_path / "a b%d.mp4") as video:
        frames = list(video.frames())
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.5, 0.6])
    assert [number_of(frame.image) for frame in frames] == [0, 1, 2, 3]
    assert {frame.image.shape for frame in frames} == {(66, 98, 3)}
    assert np.abs(frames[0].image[8, 8].astype(int) - images[0][8, 8]).max() < 6


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_an_error_for_every_later_frame_and_no_crash():
    writer, refusals = VideoWriter("/dev/full"), []
    for number, image in enumerate(list(numbered(40)) * 3):
        try:
            writer.write(image, number / 25)
        except KeepsightError:
            refusals.append(number)
    assert refusals and refusals == list(range(refusals[0], 120))
    with pytest.raises(KeepsightError, match="No space left"):
        writer.close()


def test_a_bad_path_fails_before_the_first_frame(tmp_path):
    with pytest.raises(KeepsightError, match="cannot write"):
        VideoWriter(tmp_path / "missing" / "out.mp4")


@pytest.mark.parametrize("box", [(20, 30, 40, 30), (-15, -15, 40, 30), (90, 60, 40, 30)])
def test_a_box_and_its_caption_are_drawn_on_a_copy(box):
    image = np.zeros((80, 120, 3), np.uint8)
    drawn = draw(image, [{"label": "a label far too long for this", "score": 0.9, "box": box, "track": 3}])
    coloured = (drawn == label_colour("a label far too long for this")).all(axis=2)
    assert coloured[min(box[1] + box[3] - 1, 79), max(box[0], 0)]
    assert coloured.sum() > 800
    assert not image.any()


def test_zones_are_relative():
    image = np.zeros((100, 200, 3), np.uint8)
    draw_zones(image, {"gate": [(0.5, 0.5), (0.9, 0.5), (0.9, 0.9)]})
    assert image[70, 180].all() and not image[:, :95].any()


@pytest.mark.skipif(not shutil.which("fc-match"), reason="needs fontconfig")
@pytest.mark.parametrize(
    "words", [("čaj", "ćaj"), ("кружка", "чашкаж"), ("κούπα", "ποτήρ"), ("ספל", "כוס"), ("杯", "瓶")]
)
def test_other_scripts_are_drawn_with_their_own_letters_or_reported(caplog, words):
    first, second = (lettering(word, 20) for word in words)
    assert not np.array_equal(first, second) or "no installed font" in caplog.text
    assert first.any()


def test_an_accent_is_drawn_alike_however_it_is_encoded():
    assert np.array_equal(lettering("cafe\u0301", 20), lettering("caf\u00e9", 20))
