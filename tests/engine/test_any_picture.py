"""Paths and PIL images in place of arrays, and results in the forms that other code takes."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ExifTags, Image

from keepsight.engine import Detection, Detector, KeepsightError, View, to_arrays
from keepsight.stream import Event, draw
from keepsight.tools.demo import scene

IMAGE, TRUTHS = scene.frame_at(0)
FOUND = [Detection("mug", 0.87654, (10.04, 30, 40, 20)), Detection("cap", 0.5, (1, 2, 3, 4))]


@pytest.fixture(scope="module")
def sideways(tmp_path_factory):
    path, exif = tmp_path_factory.mktemp("photos") / "phone 杯.png", Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(IMAGE)[..., ::-1]).save(path, exif=exif)
    return path


@pytest.mark.parametrize("kind", [str, lambda path: path, Image.open], ids=["str", "Path", "PIL"])
def test_any_picture_is_its_upright_array(demo_model, sideways, kind):
    detector, picture = Detector.load(demo_model), kind(sideways)
    assert detector.detect(picture) == detector.detect(IMAGE) != []
    assert np.array_equal(View(picture, "desk").image, IMAGE) and np.array_equal(draw(picture, []), IMAGE)


def test_a_pil_image_stays_as_it_is_and_its_transparency_is_the_mask(sideways):
    with Image.open(sideways) as photo:
        View(photo, "desk")
        assert (photo.size, photo.getexif()[ExifTags.Base.Orientation]) == (IMAGE.shape[:2], 6)
    assert View(Image.new("RGBA", (9, 8), (1, 2, 3, 4)), "dot").image[0, 0].tolist() == [3, 2, 1, 4]


def test_what_cannot_be_read_is_named(sideways, tmp_path):
    with Image.open(sideways) as closed:
        pass
    for picture, cause in [
        (tmp_path / "no.jpg", "no.jpg: No such file"),
        (__file__, "is not a photo"),
        (closed, "PIL image cannot be read"),
        (Image.new("RGB", (0, 0)), "not 0x0"),
        (None, "check that its file was read"),
        ([IMAGE], "not list"),
    ]:
        with pytest.raises(KeepsightError, match=cause):
            View(picture, "desk")


def test_views_and_detections_read_well():
    view = dataclasses.replace(View(IMAGE[:20, :30], "mug"), box=(1, 2, 8, 9))
    assert repr(view) == "<View of 'mug' in a 30x20 picture, box=(1, 2, 8, 9)>"
    assert repr(FOUND[0]) == "Detection(label='mug', score=0.877, box=(10.0, 30.0, 40.0, 20.0))"


def test_supervision_takes_the_arrays():
    sv = pytest.importorskip("supervision")
    detections = sv.Detections(**to_arrays(FOUND, ["cap", "key", "mug"]))
    assert detections.xyxy == pytest.approx(np.array([[10.04, 30, 50.04, 50], [1, 2, 4, 6]]))
    assert detections.confidence == pytest.approx([0.87654, 0.5]) and detections.tracker_id is None
    assert (detections.class_id.tolist(), detections["class_name"].tolist()) == ([2, 0], ["mug", "cap"])
    assert len(sv.Detections.merge([detections, sv.Detections(**to_arrays([]))])) == 2
    track = SimpleNamespace(track=7, label="mug", score=1, box=(0, 0, 5, 5))
    assert sv.Detections(**to_arrays([track])).tracker_id.tolist() == [7]
    with pytest.raises(KeepsightError, match="'mug' is not in"):
        to_arrays(FOUND, ["cap"])


def test_draw_gives_a_copy_and_takes_detections_records_and_events():
    grey = np.zeros((80, 120), np.uint8)
    drawn = draw(grey, FOUND[:1])
    assert drawn.shape == (80, 120, 3) and drawn[49, 10:50].any(axis=1).all() and not drawn[35:45, 15:45].any()
    record = {"label": "mug", "score": 0.87654, "box": [10.04, 30, 40, 20]}
    assert np.array_equal(draw(grey, [Event({"type": "online"}), Event(record)]), drawn)
    assert not np.array_equal(draw(drawn, [record | {"track": 3}]), drawn), "the track shows, on a copy"
    with pytest.raises(KeepsightError, match="list of detections"):
        draw(grey, record)
