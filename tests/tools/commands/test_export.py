"""`detect --draw` and `detect --export`."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from keepsight.engine.pictures.photos import read_photo
from keepsight.stream import draw
from keepsight.tools.datasets.export import CocoExport, YoloExport
from keepsight.tools.datasets.formats import read_labelled
from keepsight.tools.demo import scene
from support import filming
from support.cli import keepsight
from support.exports import save

IMAGE, _ = scene.frame_at(0)
STEMS = ["a", "a-2", "desk-000000", "desk-000002", "empty", "phone"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, exif = tmp_path_factory.mktemp("inputs"), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for name, image in [("a.jpg", IMAGE), ("a.webp", IMAGE), ("empty.png", IMAGE[:20, :30])]:
        save(folder / name, image)
    Image.fromarray(np.rot90(IMAGE)[..., ::-1]).save(folder / "phone.jpg", exif=exif, quality=95)
    filming.write_video(folder / "desk.mp4", [IMAGE] * 3)
    return folder


@pytest.fixture(scope="module")
def exported(demo_model, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    keepsight("detect", demo_model, inputs, "--every", 2, "--export", folder / "coco", "--draw", folder / "drawn")
    done = keepsight("detect", demo_model, inputs, "--every", 2, "--export", folder / "yolo", "--format", "yolo")
    return folder, dict(zip(STEMS, (record["detections"] for record in done.records), strict=True))


def same(boxes, detections):
    return boxes == [(found["label"], pytest.approx(found["box"], abs=0.02)) for found in detections]


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_our_own_commands_read_the_same_boxes(demo_model, exported, inputs, kind):
    folder, expected = exported
    photos = {photo.path.stem: photo for photo in read_labelled(folder / kind)}
    assert photos.keys() == expected.keys() and len(expected["phone"]) == 4
    assert all(same([(one.label, list(one.box)) for one in photos[stem].objects], expected[stem]) for stem in STEMS)
    assert photos["a"].path.read_bytes() == (inputs / "a.jpg").read_bytes()
    with Image.open(photos["phone"].path) as upright:
        assert upright.size == IMAGE.shape[1::-1] and not upright.getexif()
    assert '"recall": 1.0' in keepsight("evaluate", demo_model, folder / kind, "--json").out


def test_pycocotools_reads_the_same_boxes(exported):
    folder, expected = exported
    coco = pytest.importorskip("pycocotools.coco").COCO(folder / "coco" / "annotations.json")
    for stem, image in zip(STEMS, coco.imgs.values(), strict=True):
        boxes = [(coco.cats[one["category_id"]]["name"], one["bbox"]) for one in coco.imgToAnns[image["id"]]]
        assert same(boxes, expected[stem]) and (folder / "coco" / image["file_name"]).stem == stem


def test_supervision_reads_the_same_boxes(exported):
    folder, expected = exported
    sets = pytest.importorskip("supervision").DetectionDataset
    yolo = sets.from_yolo(*(str(folder / "yolo" / name) for name in ("images", "labels", "data.yaml")))
    for data in yolo, sets.from_coco(str(folder / "coco"), str(folder / "coco" / "annotations.json")):
        assert len(data) == len(STEMS)
        for path, _, found in data:
            boxes = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]]).tolist()
            labels = [data.classes[number] for number in found.class_id]
            assert same(list(zip(labels, boxes, strict=True)), expected[(folder / path).stem])


def test_drawn_pictures_show_the_boxes(exported):
    folder, expected = exported
    assert {path.stem for path in (folder / "drawn").iterdir()} == set(STEMS)
    drawn = read_photo(folder / "drawn" / "phone.jpg").astype(int)
    assert np.abs(drawn - draw(IMAGE, expected["phone"])).mean() < np.abs(drawn - IMAGE).mean() - 0.5


def test_nothing_is_overwritten(demo_model, tmp_path):
    photo = save(tmp_path / "a.jpg", IMAGE[:20, :30])
    before = photo.read_bytes()
    for options, cause in [
        (["--export", tmp_path], "is not empty"),
        (["--export", photo], "cannot write"),
        (["--draw", photo], "cannot write"),
        (["--format", "yolo"], "needs --export"),
        (["--export", tmp_path / "set", "--draw", tmp_path / "set"], "another folder"),
    ]:
        assert cause in keepsight("detect", demo_model, photo, *options).complaint
    assert keepsight("detect", demo_model, photo, "--draw", tmp_path).status == 0
    assert photo.read_bytes() == before and sorted(path.name for path in tmp_path.iterdir()) == ["a-2.jpg", "a.jpg"]


@pytest.mark.parametrize("kind", [CocoExport, YoloExport])
def test_odd_names_and_an_interruption(tmp_path, kind):
    labels, photo = ["007", "a: b #c", "no", "杯"], save(tmp_path / "photo.png", IMAGE[:40, :60])
    found = [{"label": label, "score": 1, "box": [-5, 10, 25, 90]} for label in labels]
    sources = ["classes.png", "../.hidden.png", "a/b.png", "A_b.png", "杯" * 99 + ".png", "\udcff%20.png"]
    with pytest.raises(KeyboardInterrupt), kind(tmp_path / "set", labels) as export:
        for source in sources:
            export.add(photo, IMAGE[:40, :60], {"source": source, "frame": 0, "detections": found})
        raise KeyboardInterrupt
    boxes = [[(one.label, one.box) for one in photo.objects] for photo in read_labelled(tmp_path / "set")]
    assert boxes == [[(label, (0, 10, 20, 30)) for label in labels]] * len(sources)
