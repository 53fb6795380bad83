"""Labelled photos, laid out as the labelling tools export them.

Each function takes a folder and {file name: (BGR image, [(label, box), ...])}.
"""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import cv2
import numpy as np

from keepsight.engine.pictures.photos import write_photo
from keepsight.tools.demo import artwork, scene


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        write_photo(path, content)
    return path


def labels_of(photos):
    return sorted({label for _, objects in photos.values() for label, _ in objects})


def coco_document(photos, prefix="", first_id=1):
    labels = labels_of(photos)
    return {
        "images": [
            {"id": number, "file_name": prefix + name, "width": image.shape[1], "height": image.shape[0]}
            for number, (name, (image, _)) in enumerate(photos.items(), first_id)
        ],
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels, first_id)],
        "annotations": [
            {"image_id": number, "category_id": labels.index(label) + first_id, "bbox": list(box), "segmentation": []}
            for number, (_, objects) in enumerate(photos.values(), first_id)
            for label, box in objects
        ],
    }


def save_photos(folder, photos):
    for name, (image, _) in photos.items():
        save(folder / name, image)


def coco(folder, photos, file="annotations.json", images=".", prefix="", first_id=1):
    save_photos(folder / images, photos)
    return save(folder / file, coco_document(photos, prefix, first_id))


def voc(folder, photos, labels="Annotations", images="JPEGImages"):
    save_photos(folder / images, photos)
    for name, (image, objects) in photos.items():
        boxes = "".join(
            f"<object>\n<name>{escape(label)}</name><difficult>0</difficult>\n<bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
            f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox>\n</object>\n"
            for label, (x, y, width, height) in objects
        )
        size = f"<size><width>{image.shape[1]}</width><height>{image.shape[0]}</height><depth></depth></size>"
        text = f"<annotation>\n<filename>{escape(name)}</filename>\n{size}\n{boxes}</annotation>\n"
        save(folder / labels / f"{Path(name).stem}.xml", text)


def yolo(folder, photos, names="classes.txt", labels="labels", images="images"):
    save_photos(folder / images, photos)
    classes = labels_of(photos)
    lists = "names:\n" + "".join(f"  {number}: {label}\n" for number, label in enumerate(classes))
    save(folder / names, f"path: .\n{lists}" if names.endswith(".yaml") else "\n".join(classes) + "\n")
    for name, (image, objects) in photos.items():
        down, across = image.shape[:2]
        lines = [
            f"{classes.index(label)} {(x + width / 2) / across:.6f} {(y + height / 2) / down:.6f} "
            f"{width / across:.6f} {height / down:.6f}\n"
            for label, (x, y, width, height) in objects
        ]
        save(folder / labels / f"{Path(name).stem}.txt", "".join(lines))


def labelme(folder, photos):
    save_photos(folder, photos)
    for name, (image, objects) in photos.items():
        shapes = [
            {"label": label, "points": [[x + width, y + height], [x, y]], "shape_type": "rectangle", "group_id": None}
            for label, (x, y, width, height) in objects
        ]
        size = {"imageWidth": image.shape[1], "imageHeight": image.shape[0]}
        save(folder / f"{Path(name).stem}.json", {"shapes": shapes, "imagePath": name, "imageData": None, **size})


def labelme_xml(folder, photos):
    save_photos(folder / "default", photos)
    for name, (image, objects) in photos.items():
        boxes = "".join(
            f"<object><name>{escape(label)}</name><deleted>0</deleted><type>bounding_box</type><polygon>"
            + "".join(f"<pt><x>{x + dx}</x><y>{y + dy}</y></pt>" for dx, dy in [(0, 0), (w, 0), (w, h), (0, h)])
            + "<username/></polygon></object>"
            for label, (x, y, w, h) in objects
        )
        size = f"<imagesize><nrows>{image.shape[0]}</nrows><ncols>{image.shape[1]}</ncols></imagesize>"
        text = f"<annotation><filename>{escape(name)}</filename>{size}{boxes}</annotation>"
        save(folder / "default" / f"{Path(name).stem}.xml", text)


def crops(folder, photos):
    for name, (image, objects) in photos.items():
        for label, (x, y, width, height) in objects:
            save(folder / label / name, image[y : y + height, x : x + width])


def demo_photos():
    """The demo's teaching photos, in the form that the functions above take."""
    return {
        f"{number}.png": (image, [(truth.label, truth.box) for truth in truths])
        for number, (image, truths) in enumerate(scene.teaching_photos(), 1)
    }


def whole_photo(label, shift=0):
    """A photo of one of the demo's objects on a plain table, and its box."""
    sprite = artwork.shrink(artwork.sprite(label), 2 / artwork.OVERSAMPLING)
    table = np.random.default_rng(shift).normal((150, 160, 170), 3, (480, 640, 3)).astype(np.uint8)
    height, width = sprite.shape[:2]
    left, top = (640 - width) // 2 + shift, (480 - height) // 2 - shift
    artwork.paste(table, sprite, left, top)
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(sprite[..., 3]))
    return table, (left + x, top + y, width, height)
