"""Exports that would be misread if they were taken at their word."""

import json
import math

import pytest

from keepsight.engine import KeepsightError
from keepsight.tools.datasets.formats import read_labelled
from support.exports import save, yolo
from support.recordings import numbered

IMAGE = next(numbered(1))
BNDBOX = "<bndbox><xmin>28</xmin><ymin>27</ymin><xmax>68</xmax><ymax>37</ymax></bndbox>"
POLYGON = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(28, 27), (68, 27), (68, 37), (28, 37)])


def coco(**annotation):
    annotations = [{"image_id": 1, "category_id": 1, "bbox": [28, 27, 40, 10], **annotation}]
    listed = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "pen"}]}
    return "a.json", json.dumps(listed | {"annotations": annotations})


def xml(content):
    return "a.xml", f"<annotation><object><name>pen</name>{content}</object></annotation>"


TURNED = {
    "coco": lambda degrees: coco(segmentation=[], attributes={"occluded": False, "rotation": degrees}),
    "coco, as text": lambda degrees: coco(attributes={"rotation": str(degrees)}),
    "voc": lambda degrees: xml(
        f"{BNDBOX}<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"
    ),
    "labelme": lambda degrees: xml(f"<polygon>{POLYGON}</polygon><attributes>a=b, rotation={degrees}</attributes>"),
    "rolabelimg": lambda degrees: xml(
        f"<robndbox><cx>48</cx><cy>32</cy><w>40</w><h>10</h><angle>{math.radians(degrees)}</angle></robndbox>"
    ),
}


def only_object(folder, name, content):
    save(folder / "a.png", IMAGE)
    (folder / name).write_text(content)
    ((found,),) = (photo.objects for photo in read_labelled(folder))
    return found


@pytest.mark.parametrize("kind", TURNED)
def test_the_angle_beside_a_box_is_applied_clockwise(tmp_path, kind):
    for degrees, box in [(0, (28, 27, 40, 10)), (90, (43, 12, 10, 40)), (180, (28, 27, 40, 10))]:
        found = only_object(tmp_path, *TURNED[kind](degrees))
        assert (found.box, found.outline) == (box, None)
    found = only_object(tmp_path, *TURNED[kind](45))
    assert found.box == pytest.approx((30.32, 14.32, 35.36, 35.36), abs=0.02)
    mask = found.outline((96, 64))
    assert mask[42, 58] and not mask[22, 58]


def test_a_mask_is_not_turned_again_and_a_word_is_no_angle(tmp_path):
    triangle = [[28, 27, 68, 27, 48, 37]]
    assert only_object(tmp_path, *coco(segmentation=triangle, attributes={"rotation": 90})).box == (28, 27, 40, 10)
    assert only_object(tmp_path, *coco(attributes={"rotation": "left"})).box == (28, 27, 40, 10)


def test_an_angle_after_a_yolo_box_is_refused(tmp_path):
    with pytest.raises(KeepsightError, match=r"a\.txt, line 1.*rotation"):
        only_object(tmp_path, "a.txt", "0 0.5 0.5 0.4 0.1 30")


@pytest.fixture
def export(tmp_path):
    yolo(tmp_path, {name: (IMAGE, [("pen", (10, 8, 30, 20))]) for name in ("first.png", "second one.png")})
    (tmp_path / "README.txt").write_text("2 photos, 1 class")
    return tmp_path


def counts(folder):
    return {photo.path.stem: len(photo.objects) for photo in read_labelled(folder)}


def test_a_label_file_without_a_photo_is_named_and_no_photo_becomes_background(export, caplog):
    (export / "images/second one.png").rename(export / "images/second_7c1e.png")
    assert counts(export) == {"first": 1}
    assert "second one.txt" in caplog.text and "second_7c1e.png" in caplog.text and "README" not in caplog.text
    (export / "images/first.png").rename(export / "images/first_7c1e.png")
    with pytest.raises(KeepsightError, match=r"first\.txt"):
        read_labelled(export)


@pytest.mark.parametrize("name", ["second one.png.txt", "second%20one.txt", "Second One.TXT"])
def test_other_spellings_of_a_photos_name(export, name, caplog):
    (export / "labels/second one.txt").rename(export / "labels" / name)
    assert counts(export) == {"first": 1, "second one": 1} and not caplog.text


def test_a_label_file_does_not_take_the_photo_of_another_split(tmp_path, caplog):
    for split, box in [("train", (10, 8, 30, 20)), ("val", (50, 20, 40, 40))]:
        yolo(tmp_path, {"1.png": (IMAGE, [("pen", box)])}, labels=f"labels/{split}", images=f"images/{split}")
    (tmp_path / "images/train/1.png").unlink()
    assert [found.box for photo in read_labelled(tmp_path) for found in photo.objects] == [(50, 20, 40, 40)]
    assert "train/1.txt" in caplog.text
