import base64
import itertools

import cv2
import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.tools.datasets.formats import read_labelled
from support.exports import coco_document, save
from support.recordings import numbered

IMAGE = next(numbered(1))
BOX = (20, 10, 30, 30)
CORNERS = [(20, 10), (30, 10), (30, 30), (50, 30), (50, 40), (20, 40)]  # an L
MASK = np.zeros(IMAGE.shape[:2], np.uint8)
MASK[10:40, 20:30] = MASK[30:40, 30:50] = 255
RUNS = [len(list(run)) for _, run in itertools.groupby(MASK.T.ravel())]
PACKED_RUNS = "ZX1n0R100000000000000000d0\\O00000000000000000000000000000000000000Rk2"  # as pycocotools encodes MASK


def encoded(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


def coco_with(**annotation):
    document = coco_document({"1.png": (IMAGE, [("L", BOX)])})
    document["annotations"][0] |= annotation
    return {"annotations.json": document}


def labelme_with(*shapes):
    return {"1.json": {"imagePath": "1.png", "shapes": [{"label": "L", **shape} for shape in shapes]}}


def xml_with(content):
    return {"1.xml": f"<annotation><object><name>L</name>{content}</object></annotation>"}


def only_view(folder, files):
    for name, content in {"1.png": IMAGE, **files}.items():
        save(folder / name, content)
    (view,) = read_labelled(folder)[0].views()
    return view


EDGES = "<xmin>20</xmin><ymin>10</ymin><xmax>50</xmax><ymax>40</ymax>"
NUMBERED_CORNERS = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(CORNERS, 1))
MASKED = {
    "coco polygon": coco_with(segmentation=[np.ravel(CORNERS).tolist()]),
    "coco polygon without a box": coco_with(segmentation=[np.ravel(CORNERS).tolist()], bbox=[]),
    "coco runs": coco_with(segmentation={"size": [64, 96], "counts": RUNS}),
    "coco packed runs without a box": coco_with(segmentation={"size": [64, 96], "counts": PACKED_RUNS}, bbox=None),
    "labelme polygon": labelme_with({"points": CORNERS, "shape_type": "polygon"}),
    "labelme group": labelme_with(
        {"points": [(20, 10), (30, 40)], "shape_type": "rectangle", "group_id": 0},
        {"points": [(25, 30), (50, 40)], "shape_type": "rectangle", "group_id": 0},
        {"points": [(5, 5)], "shape_type": "point"},
    ),
    "labelme mask": labelme_with(
        {"points": [(20, 10), (49, 39)], "shape_type": "mask", "mask": encoded(MASK[10:40, 20:50] // 255)}
    ),
    "labelme xml": xml_with(f"<polygon>{''.join(f'<pt><x>{x}</x><y>{y}</y></pt>' for x, y in CORNERS)}</polygon>"),
    "labelme xml mask": xml_with(f"<segm><mask>m.png</mask><box>{EDGES}</box></segm>") | {"Masks/m.png": MASK},
    "roboflow voc": xml_with(f"<bndbox>{EDGES}</bndbox><polygon>{NUMBERED_CORNERS}</polygon>"),
    "yolo polygon": {"classes.txt": "L", "1.txt": "0 " + " ".join(f"{x / 96} {y / 64}" for x, y in CORNERS)},
}


@pytest.mark.parametrize("kind", MASKED)
def test_every_kind_of_outline_gives_the_same_mask(tmp_path, kind):
    view = only_view(tmp_path, MASKED[kind])
    assert (view.label, view.box) == ("L", BOX)
    rim = cv2.morphologyEx(MASK, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    assert np.array_equal(view.mask[~rim] > 0, MASK[~rim] > 0)


def test_an_object_that_cvat_calls_a_crowd_is_left_out_with_a_hint(tmp_path, caplog):
    painted = coco_with(segmentation={"size": [64, 96], "counts": RUNS}, iscrowd=1, attributes={"occluded": False})
    save(tmp_path / "1.png", IMAGE)
    (photo,) = read_labelled(save(tmp_path / "annotations.json", painted["annotations.json"]))
    assert not list(photo.views())
    assert "CVAT" in caplog.text


def test_a_circle(tmp_path):
    view = only_view(tmp_path, labelme_with({"points": [(40, 30), (46, 38)], "shape_type": "circle"}))
    assert view.box == (30, 20, 20, 20)
    assert view.mask[30, 32] and not view.mask[21, 31]


def test_a_polygon_that_is_only_the_box_leaves_the_mask_to_be_estimated(tmp_path):
    assert only_view(tmp_path, coco_with(segmentation=[[20, 10, 50, 10, 50, 40, 20, 40]])).mask is None


def test_transparency_reaches_the_engine(tmp_path):
    view = only_view(tmp_path, coco_with() | {"1.png": np.dstack([IMAGE, MASK])})
    assert np.array_equal(view.image[..., 3], MASK)


def test_a_cut_out_s_box_is_left_to_its_transparency_and_an_empty_one_is_named(tmp_path):
    save(tmp_path / "L" / "1.png", np.dstack([IMAGE, MASK]))
    save(tmp_path / "L" / "2.png", np.dstack([IMAGE, MASK * 0]))
    cut_out, empty = read_labelled(tmp_path)
    assert [view.box for view in cut_out.views()] == [None]
    with pytest.raises(KeepsightError, match=r"2\.png: "):
        list(empty.views())


def test_a_labelme_file_may_hold_its_photo(tmp_path):
    save(tmp_path / "1.json", labelme_with({"points": CORNERS})["1.json"] | {"imageData": encoded(IMAGE)})
    (view,) = read_labelled(tmp_path)[0].views()
    assert np.array_equal(view.image, IMAGE)


@pytest.mark.parametrize(
    "segmentation",
    [
        [[1, 2, 3]],
        {"size": [64, 96], "counts": [5, 5]},
        {"size": [64, 96], "counts": "o" * 99},
        {"size": [10**6, 10**6], "counts": [10**12]},
    ],
)
def test_a_damaged_outline_is_named(tmp_path, segmentation):
    with pytest.raises(KeepsightError, match=r"annotations\[0\] has a segmentation that cannot be read"):
        only_view(tmp_path, coco_with(segmentation=segmentation))
