import shutil

import numpy as np
import pytest

from keepsight.engine import Model
from keepsight.engine.boxes import iou
from keepsight.engine.pictures.photos import read_photo
from keepsight.tools.commands.options import parse_box
from keepsight.tools.demo import scene
from keepsight.tools.inputs import picture_at
from keepsight.tools.teaching import description, material
from support import exports, filming
from support.cli import keepsight
from support.exports import save
from support.recordings import number_of, numbered, record

IMAGE, TRUTHS = scene.frame_at(0)
TRUE_BOXES = {truth.label: truth.box for truth in TRUTHS}


def found_in_the_scene(model, tmp_path):
    (frame,) = keepsight("detect", model, save(tmp_path / "scene.png", IMAGE)).records
    return {found["label"]: found["box"] for found in frame["detections"]}


def one_object(label):
    name, (image, objects) = next(iter(exports.demo_photos().items()))
    return {name: (image, [entry for entry in objects if entry[0] == label])}


@pytest.fixture
def model(demo_model, tmp_path):
    return shutil.copy(demo_model, tmp_path / "things.keepsight")


def test_teach_from_coco_then_add_crops_with_a_background_video(tmp_path):
    model = tmp_path / "my things.keepsight"
    taught = keepsight("teach", exports.coco(tmp_path / "coco", one_object("robot")), "-o", model)
    assert taught.out.splitlines()[1].split()[:2] == ["robot", "1"]
    exports.crops(tmp_path / "crops", one_object("clock"))
    filming.write_video(tmp_path / "empty.mp4", [scene.compose([])[0]] * 2)
    added = keepsight("teach", tmp_path / "crops", "-o", model, "--add", "--background", tmp_path / "empty.mp4")
    assert added.status == 0
    found = found_in_the_scene(model, tmp_path)
    assert found.keys() == {"robot", "clock"}
    assert all(iou(box, TRUE_BOXES[label]) > 0.6 for label, box in found.items())


def test_teach_from_a_whole_photo_shows_its_box(tmp_path):
    photo, _ = exports.whole_photo("juice")
    model = tmp_path / "juice.keepsight"
    taught = keepsight("teach", save(tmp_path / "IMG_1.JPG", photo), "--label", "Saft 杯", "-o", model)
    sheet = tmp_path / "juice.keepsight.boxes.jpg"
    assert sheet.name in taught.err and read_photo(sheet).std() > 20
    assert material.WholePhotos([tmp_path], "juice", None).labels == ["juice"], "the sheet is no photo to teach from"
    assert "a sheet to check" in keepsight("teach", sheet, "--label", "juice", "-o", model).complaint
    assert iou(found_in_the_scene(model, tmp_path)["Saft 杯"], TRUE_BOXES["juice"]) > 0.6


def test_a_given_box_replaces_the_guess(tmp_path):
    photos = material.WholePhotos([save(tmp_path / "1.png", IMAGE)], "mug", parse_box("[600, -5, 90, 50]"))
    (view,) = photos.views(lambda *_: None)
    assert view.box == (600, 0, 40, 45)


def test_a_view_too_plain_to_know_gets_a_warning(tmp_path):
    save(tmp_path / "crops" / "card" / "1.png", np.full((60, 60, 3), 128, np.uint8))
    taught = keepsight("teach", tmp_path / "crops", "-o", tmp_path / "card.keepsight")
    assert taught.status == 0 and "card: " in taught.err and "plain" in taught.err


def test_background_frames_are_spread_over_a_video(tmp_path):
    video = record(tmp_path / "room.mp4", numbered(36), times=range(36), group=4)
    assert [number_of(image) for image in material.background_pictures([video])] == list(range(0, 36, 3))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to teach from"),
        (["empty"], "empty holds no photos"),
        (["missing"], "missing does not exist"),
        (["good", "--background", "missing"], "missing does not exist"),
        (["good", "--background", "broken.mp4"], "broken.mp4 is not a video"),
        (["damaged"], "2.jpg is damaged"),
        (["unmarked"], "marks no object"),
        (["good/mug/1.png", "--label", " "], "--label is empty"),
        (["good/mug/1.png", "--label", "x" * 999], "shorten it"),
        (["good/mug/1.png", "--label", "mug", "--box", "1,2,3"], "X,Y,WIDTH,HEIGHT"),
        (["good/mug/1.png", "--label", "mug", "--box", "900,0,30,30"], "outside"),
        (["good", "--box", "1,2,3,4"], "--box needs --label"),
        (["good", "-o", "good/mug/1.png"], "no name for a model"),
        (["good", "-o", "nowhere/things.keepsight"], "folder is missing"),
        (["good", "-o", "new.keepsight", "--add"], "leave out --add"),
    ],
)
def test_failed_teaching_names_the_cause_and_leaves_the_old_model(model, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    save(tmp_path / "good/mug/1.png", IMAGE[80:180, 60:160])
    save(tmp_path / "broken.mp4", "no video")
    damaged = save(tmp_path / "damaged/mug/2.jpg", IMAGE)
    damaged.write_bytes(damaged.read_bytes()[:5000])
    exports.coco(tmp_path / "unmarked", {"1.png": (IMAGE[:40, :40], [])})
    before = model.read_bytes()
    assert cause in keepsight("teach", "-o", model, *arguments).complaint
    assert model.read_bytes() == before


def test_too_many_views_are_refused_before_a_photo_is_decoded(tmp_path):
    boxes = [("mug", (x, y, 9, 9)) for x in range(100) for y in range(material.MOST_VIEWS // 100 + 1)]
    exports.coco(tmp_path, {"1.jpg": (IMAGE, boxes)})
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:5000])
    assert f"at most {material.MOST_VIEWS}" in keepsight("teach", tmp_path, "-o", tmp_path / "m.keepsight").complaint


def test_info_lists_and_draws_what_a_model_holds(demo_model, tmp_path):
    (described,) = keepsight("info", demo_model, "--json", "--parts", tmp_path / "parts.png").records
    assert {entry["label"]: entry["views"] for entry in described["objects"]} == dict.fromkeys(TRUE_BOXES, 3)
    assert all(0 < entry["strength"] <= 1 for entry in described["objects"])
    assert (read_photo(tmp_path / "parts.png") == description._PART_COLOURS[0]).all(axis=2).sum() > 12 * 100
    assert all(label in keepsight("info", demo_model).out for label in TRUE_BOXES)


def test_info_on_an_empty_model(tmp_path):
    Model.empty().save(tmp_path / "empty.keepsight")
    assert "No objects" in keepsight("info", tmp_path / "empty.keepsight").out
    assert "no views" in keepsight("info", tmp_path / "empty.keepsight", "--parts", tmp_path / "parts.png").complaint


def test_objects_and_views_are_removed_and_renamed(model, tmp_path):
    first_robot = [view.label for view in Model.load(model).views].index("robot") + 1
    changes = ["--remove", "clock", "--remove-view", first_robot, "--rename", "juice", "Saft"]
    assert keepsight("edit", model, *changes).status == 0
    assert {report.label: report.views for report in Model.load(model).report()} == {
        "robot": 2,
        "cassette": 3,
        "Saft": 3,
    }
    assert found_in_the_scene(model, tmp_path).keys() == {"robot", "cassette", "Saft"}


def test_a_negative_example_stops_a_detection_until_it_is_removed(model, tmp_path):
    assert keepsight("edit", model, "--not-this", save(tmp_path / "wrong.png", IMAGE), "--label", "clock").status == 0
    assert found_in_the_scene(model, tmp_path).keys() == TRUE_BOXES.keys() - {"clock"}
    assert keepsight("edit", model, "--remove-negative", 1).status == 0
    assert "clock" in found_in_the_scene(model, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing to change"),
        (["--remove", "clock", "--remove", "mug"], "no object 'mug'; it has "),
        (["--remove-view", "13"], "no view 13 among 12"),
        (["--label", "clock"], "--not-this"),
        (["--not-this", "grey.png"], "finds no object in grey.png"),
        (["--not-this", "grey.png", "--box", "1,1,40,40"], "--box needs --label"),
    ],
)
def test_a_failed_edit_changes_nothing(model, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "grey.png", np.full((90, 90, 3), 99, np.uint8))
    before = model.read_bytes()
    assert cause in keepsight("edit", model, *arguments).complaint
    assert model.read_bytes() == before


def test_teach_from_a_moment_of_a_video(tmp_path):
    video, model = tmp_path / "desk.mp4", tmp_path / "robot.keepsight"
    filming.write_video(video, [np.zeros_like(IMAGE)] * 5 + [IMAGE])
    box = ",".join(map(str, TRUE_BOXES["robot"]))
    assert keepsight("teach", video, "--at", "0:00.2", "--label", "robot", "--box", box, "-o", model).status == 0
    assert iou(found_in_the_scene(model, tmp_path)["robot"], TRUE_BOXES["robot"]) > 0.6


def test_a_moment_is_the_nearest_frame_and_must_be_in_one_video(tmp_path):
    video, photo = record(tmp_path / "door.mp4", numbered(25)), save(tmp_path / "door.png", IMAGE)
    assert [number_of(picture_at(video, time)) for time in (0, 0.401, 0.439, 0.99, 1)] == [0, 10, 11, 24, 24]
    for arguments, cause in [
        ([video, "--label", "a", "--at", "1:30"], "ends before 90 s, at 1.00 s"),
        ([video, "--label", "a", "--at", "soon"], "such as 1:30"),
        ([video, "--label", "a", "--at", "-1"], "such as 1:30"),
        ([video, "--label", "a"], "--at 1:30"),
        ([video], "--at TIME"),
        ([video, "--at", "0"], "needs --label"),
        ([photo, "--label", "a", "--at", "0"], "one video"),
    ]:
        assert cause in keepsight("teach", *arguments, "-o", tmp_path / "a.keepsight").complaint
    assert not (tmp_path / "a.keepsight").exists()
