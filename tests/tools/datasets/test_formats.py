import codecs
import unicodedata
from functools import partial

import numpy as np
import pytest
from PIL import ExifTags, Image

from keepsight.engine import KeepsightError
from keepsight.tools.datasets import documents
from keepsight.tools.datasets.formats import read_labelled
from support import exports
from support.exports import coco, coco_document, labelme, labelme_xml, save, voc, yolo
from support.recordings import numbered

IMAGE = next(numbered(1))
PHOTOS = {
    "café 1.png": (IMAGE, [("blue mug", (10, 8, 30, 20)), ("杯 & чашка", (50, 20, 40, 40))]),
    "2.png": (IMAGE, [("no", (0, 0, 48, 64))]),
    "empty.png": (IMAGE, []),
}
EXPECTED = {name: objects for name, (_, objects) in PHOTOS.items()}
STUDIO_PATH = "..\\..\\label-studio\\media\\upload\\4\\"
# How each tool lays an export out, and the paths in it that a user may give.
EXPORTS = {
    "coco": (coco, [".", "annotations.json"]),
    "coco, cvat": (
        partial(coco, file="annotations/instances_default.json", images="images/default"),
        [".", "annotations", "annotations/instances_default.json"],
    ),
    "coco, among its photos": (partial(coco, file="annotations/all.json"), ["annotations/all.json"]),
    "coco, label studio": (partial(coco, file="result.json", images="images", prefix="images\\", first_id=0), ["."]),
    "coco, label studio's own paths": (partial(coco, file="result.json", images="images", prefix=STUDIO_PATH), ["."]),
    "coco, roboflow": (partial(coco, file="train/_annotations.coco.json", images="train"), [".", "train"]),
    "voc, cvat": (voc, [".", "Annotations"]),
    "voc, label studio": (partial(voc, images="images"), ["."]),
    "voc, roboflow": (partial(voc, labels="train", images="train"), [".", "train"]),
    "yolo, label studio": (yolo, [".", "classes.txt", "labels"]),
    "yolo, cvat": (partial(yolo, names="obj.names", labels="obj_train_data", images="obj_train_data"), ["."]),
    "yolo, ultralytics": (
        partial(yolo, names="data.yaml", labels="labels/train", images="images/train"),
        [".", "data.yaml", "labels/train"],
    ),
    "yolo, roboflow": (partial(yolo, names="data.yaml", labels="train/labels", images="train/images"), [".", "train"]),
    "labelme": (labelme, ["."]),
    "labelme, cvat": (labelme_xml, ["."]),
}


def boxes(path):
    return {
        unicodedata.normalize("NFC", photo.path.name): [(found.label, found.box) for found in photo.objects]
        for photo in read_labelled(path)
    }


@pytest.mark.parametrize("kind", EXPORTS)
def test_every_export_gives_the_same_boxes(tmp_path, kind):
    write, paths = EXPORTS[kind]
    write(tmp_path, PHOTOS)
    assert [boxes(tmp_path / path) for path in paths] == [EXPECTED] * len(paths)


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_that_has_been_through_windows_and_a_mac(tmp_path, kind):
    EXPORTS[kind][0](tmp_path, PHOTOS)
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        if path.suffix != ".png":
            path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
        for litter in (f"._{path.name}", ".DS_Store", "Thumbs.db"):
            path.with_name(litter).write_bytes(b"\0\5\x16\7")
    save(tmp_path / "README.roboflow.txt", "Exported on Monday")
    save(tmp_path / "notes.json", {"categories": [], "info": {}})
    assert boxes(tmp_path) == EXPECTED


def test_splits_with_the_same_file_names_keep_their_own_photos(tmp_path):
    for split, brightness in [("train", 10), ("val", 200)]:
        photos = {"1.png": (np.full_like(IMAGE, brightness), [(split, (1, 1, 9, 9))])}
        coco(tmp_path / "coco", photos, file=f"annotations/instances_{split}.json", images=f"images/{split}")
        yolo(tmp_path / "yolo", photos, f"labels/{split}/classes.txt", f"labels/{split}", f"images/{split}")
    for export in ("coco", "yolo"):
        seen = {photo.objects[0].label: photo.read().max() for photo in read_labelled(tmp_path / export)}
        assert seen == {"train": 10, "val": 200}


def test_a_photo_that_could_be_either_of_two_is_not_guessed(tmp_path):
    coco(tmp_path, PHOTOS, images="monday")
    save(tmp_path / "tuesday" / "2.png", IMAGE)
    with pytest.raises(KeepsightError, match=r"may mean .*monday.*2.png or .*tuesday.*2.png"):
        read_labelled(tmp_path)


def test_voc_s_masks_are_not_taken_for_its_photos(tmp_path):
    voc(tmp_path, {"1.jpg": PHOTOS["2.png"]})
    save(tmp_path / "SegmentationClass" / "1.png", IMAGE)
    assert list(boxes(tmp_path)) == ["1.jpg"]


@pytest.mark.parametrize("write", [coco, voc, yolo, labelme])
def test_boxes_are_cut_to_the_photo(tmp_path, caplog, write):
    write(tmp_path, {"1.png": (IMAGE, [("mug", (-10, 40, 30, 40)), ("mug", (100, 0, 20, 20))])})
    assert boxes(tmp_path) == {"1.png": [("mug", (0, 40, 20, 24))]}
    assert "outside 1.png" in caplog.text


def save_sideways(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(IMAGE)[..., ::-1]).save(path, exif=exif)


@pytest.mark.parametrize("write", [coco, voc, yolo, labelme])
def test_boxes_belong_to_the_upright_photo(tmp_path, write):
    write(tmp_path, {"1.jpg": (IMAGE, [("red", (2, 2, 20, 28))])})
    save_sideways(next(tmp_path.rglob("1.jpg")))
    (view,) = read_labelled(tmp_path)[0].views()
    assert view.box == (2, 2, 20, 28)
    assert view.image[2:30, 2:22, 2].min() > 180


def test_labels_for_a_photo_on_its_side_are_ambiguous(tmp_path):
    coco(tmp_path, {"1.jpg": (np.rot90(IMAGE), [("red", (2, 2, 20, 28))])})
    save_sideways(tmp_path / "1.jpg")
    with pytest.raises(KeepsightError, match=r"1.jpg as 64x96, but it is 96x64 once its EXIF rotation"):
        read_labelled(tmp_path)


def test_boxes_follow_a_photo_that_was_scaled_but_not_one_that_was_cropped(tmp_path):
    coco(tmp_path, {"1.png": (IMAGE, [("mug", (10, 8, 30, 20))])})
    save(tmp_path / "1.png", IMAGE[::2, ::2])
    assert boxes(tmp_path) == {"1.png": [("mug", (5, 4, 15, 10))]}
    save(tmp_path / "1.png", IMAGE[:, :70])
    with pytest.raises(KeepsightError, match="as 96x64, but it is 70x64"):
        read_labelled(tmp_path)


def test_a_crowd_is_neither_object_nor_clutter(tmp_path):
    document = coco_document(PHOTOS)
    document["annotations"][1]["iscrowd"] = 1
    coco(tmp_path, PHOTOS)
    (view,) = read_labelled(save(tmp_path / "annotations.json", document))[0].views()
    assert (view.label, list(view.ignore)) == ("blue mug", [(50, 20, 40, 40)])


def test_the_views_of_a_photo_share_its_pixels(tmp_path):
    first, second = read_labelled(coco(tmp_path, PHOTOS))[0].views()
    assert first.image is second.image


def test_coco_numbers_as_other_programs_write_them(tmp_path):
    document = coco_document(PHOTOS)
    document["annotations"][0] |= {"image_id": "1", "category_id": 1.0, "bbox": ["10", 8.0, "3e1", 20], "iscrowd": "0"}
    document["images"][1] |= {"width": None, "height": None}
    coco(tmp_path, PHOTOS)
    assert boxes(save(tmp_path / "annotations.json", document)) == EXPECTED


def test_yolo_without_names_or_a_file_for_an_empty_photo(tmp_path, caplog):
    yolo(tmp_path / "a" / "b", PHOTOS)
    for name in ("classes.txt", "labels/empty.txt"):
        (tmp_path / "a" / "b" / name).unlink()
    found = boxes(tmp_path)
    assert (found["2.png"], found["empty.png"]) == ([("1", (0, 0, 48, 64))], [])
    assert "class numbers" in caplog.text


@pytest.mark.parametrize("inside", [".", "train"])
def test_folders_of_crops(tmp_path, inside):
    exports.crops(tmp_path / inside, PHOTOS)
    found = [(found.label, found.box) for photo in read_labelled(tmp_path) for found in photo.objects]
    assert found == [("blue mug", (0, 0, 30, 20)), ("no", (0, 0, 48, 64)), ("杯 & чашка", (0, 0, 40, 40))]


@pytest.mark.parametrize(
    ("write", "file", "old", "new", "message"),
    [
        (coco, "annotations.json", '"images": [', '"images": [,', r"annotations.json is not valid JSON.*line 2"),
        (coco, "annotations.json", '"2.png"', '"gone.png"', "names the photo 'gone.png', which is not there"),
        (coco, "annotations.json", '"file_name"', '"name"', r"images\[0\].file_name is missing"),
        (coco, "annotations.json", '"category_id": 2', '"category_id": 9', r"annotations\[2\] has category_id 9"),
        (coco, "annotations.json", '"image_id": 2', '"image_id": 9', r"annotations\[2\] has image_id 9"),
        (coco, "annotations.json", '"id": 2', '"id": 1', "two images have the id 1"),
        (coco, "annotations.json", "48,", '"4,8",', r"annotations\[2\].bbox\[2\] is '4,8'"),
        (coco, "annotations.json", "48,", "NaN,", r"annotations\[2\].bbox\[2\] is nan"),
        (coco, "annotations.json", "48,", "", r"annotations\[2\] has the bbox"),
        (voc, "Annotations/2.xml", "</annotation>", "", "2.xml is not valid XML"),
        (voc, "Annotations/2.xml", ">48<", ">4,8<", "2.xml: object 1: bndbox/xmax is '4,8'"),
        (voc, "Annotations/2.xml", ">no<", "><", "an object in 2.png has no name"),
        (yolo, "labels/2.txt", "1 0.25", "7 0.25", "2.txt, line 1 has class 7, which has no name"),
        (yolo, "labels/2.txt", "0.250000", "24", "2.txt, line 1 has 24; .* not in pixels"),
        (yolo, "labels/2.txt", "0.250000", "", "2.txt, line 1 is not a class, then"),
        (labelme, "2.json", '"label"', '"name"', r"2.json: shapes\[0\].label is missing"),
    ],
)
def test_a_fault_in_the_labels_is_named_with_its_place(tmp_path, write, file, old, new, message):
    write(tmp_path, PHOTOS)
    text = (tmp_path / file).read_text(encoding="utf-8")
    assert old in text
    save(tmp_path / file, text.replace(old, new))
    with pytest.raises(KeepsightError, match=message):
        read_labelled(tmp_path)


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({}, "missing", "does not exist"),
        ({"mug/.DS_Store": ""}, ".", "holds no photos"),
        ({"1.png": IMAGE}, ".", "--label NAME"),
        ({"1.png": IMAGE}, "1.png", "--label NAME"),
        ({"export.zip": "PK"}, "export.zip", "unpack it"),
        ({"tasks.json": [{"data": {}}]}, "tasks.json", "export the labels in one of those formats"),
        ({"images/1.png": IMAGE, "annotations.xml": "<annotations/>"}, ".", "no labels that can be read"),
        ({"mug/IMG_1.HEIC": "\0\0\0\x18ftypheic"}, ".", "IMG_1.HEIC is a HEIC photo"),
    ],
)
def test_what_is_no_labelled_data_gets_a_remedy(tmp_path, files, given, message):
    for name, content in files.items():
        save(tmp_path / name, content)
    with pytest.raises(KeepsightError, match=message):
        read_labelled(tmp_path / given)


def test_a_label_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "annotations.json").open("wb") as file:
        file.truncate(documents.MOST_LABEL_FILE_BYTES + 1)
    with pytest.raises(KeepsightError, match="larger than 128 MB"):
        read_labelled(tmp_path)
