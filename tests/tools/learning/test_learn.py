"""`keepsight learn`, as a user runs it."""

import cv2
import pytest

from keepsight.engine import Detector, Model, tutor
from keepsight.engine.boxes import iou
from keepsight.tools.demo import scene
from support import filming, turning
from support.cli import keepsight


def finds_the_back(path):
    return any(iou(found.box, turning.BOX) > 0.6 for found in Detector.load(path).detect(turning.can(175)))


def learned(path):
    return [view for view in Model.load(path)._material.views if view.learned]


def photos(folder, images):
    folder.mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)
    return folder


def test_without_the_tutor_a_turning_object_is_learned_and_that_can_be_undone(folder):
    model = folder / "can.keepsight"
    drawn = [view.id for view in Model.load(model)._material.views]
    assert not finds_the_back(model)
    done = keepsight("learn", model, folder / "turning.mp4", "--no-tutor")
    assert done.status == 0 and "continuity in time alone" in done.err and "pip install" not in done.err
    assert finds_the_back(model) and not Detector.load(model).detect(turning.WALL)
    assert cv2.imread(str(folder / "can.keepsight.learned.jpg")) is not None

    assert keepsight("learn", model, "--undo").status == 0
    assert [view.id for view in Model.load(model)._material.views] == drawn
    assert "nothing to undo" in keepsight("learn", model, "--undo").complaint


def test_the_tutor_learns_from_photos(folder, network):
    model, output = folder / "can.keepsight", folder / "learned.keepsight"
    before = model.read_bytes()
    images = [turning.can(degrees, left=30 + degrees) for degrees in range(0, 200, 20)]
    done = keepsight("learn", model, photos(folder / "photos", images), "-o", output)
    assert done.status == 0, done.err
    assert model.read_bytes() == before
    assert finds_the_back(output) and not Detector.load(output).detect(turning.WALL)


def test_the_tutor_learns_from_a_video_and_passes_over_a_broken_one(folder, network):
    filming.write_video(folder / "turning.mp4", map(turning.can, range(-20, 200, 15)))
    (folder / "broken.mp4").write_bytes(b"no video")
    done = keepsight("learn", folder / "can.keepsight", folder / "broken.mp4", folder / "turning.mp4")
    assert done.status == 1 and sum("broken.mp4" in line for line in done.err.splitlines()) == 1
    assert finds_the_back(folder / "can.keepsight")


def test_footage_without_the_object_adds_no_view(folder, network):
    images = [turning.WALL, *(cv2.resize(scene.image_at(seconds), (320, 240)) for seconds in (0, 5, 10))]
    done = keepsight("learn", folder / "can.keepsight", photos(folder / "photos", images))
    assert done.status == 0 and "never seen for sure: can" in done.err
    assert learned(folder / "can.keepsight") == []


def test_without_the_extra_it_says_how_to_get_it(folder, monkeypatch):
    monkeypatch.setattr(tutor, "find_spec", lambda name: None)
    model, footage = folder / "can.keepsight", photos(folder / "photos", [turning.can(40)])
    before = model.read_bytes()
    done = keepsight("learn", model, footage)
    assert done.status == 0 and "keepsight[tutor]" in done.err and "photos are passed over" in done.err
    assert model.read_bytes() == before
    assert "keepsight[tutor]" in keepsight("detect", model, footage, "--careful").complaint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("can.keepsight", "name the videos or photos"),
        ("can.keepsight missing.mp4", "missing.mp4"),
        ("can.keepsight turning.mp4 --undo", "takes no footage"),
        ("can.keepsight turning.mp4 -o turning.mp4", "no name for a model"),
        ("can.keepsight turning.mp4 -o nowhere/out.keepsight", "folder is missing"),
        ("empty.keepsight turning.mp4", "holds no objects"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    Model.empty().save("empty.keepsight")
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    assert cause in keepsight("learn", *arguments.split(), "--no-tutor").complaint
    assert {path: path.read_bytes() for path in before} == before
