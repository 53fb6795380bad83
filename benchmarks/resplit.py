"""Makes a suite with another split, to see how far accuracy depends on the views that the defaults were chosen with.

Teaching takes what were test pictures: some of the photos, or frames from the end of each video. The test takes the
other photos, the former teaching photos included, or the start of each video. The new suite links to the old one.

python benchmarks/resplit.py SUITE NEW_SUITE
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keepsight.tools.datasets.labelled import LabelledObject
from keepsight.tools.datasets.truth import LabelledFrame, LabelledSource, read_truth

VIEWS = 8  # from each video
TAUGHT_FROM = 0.7  # share of a video before its first view
TESTED_TO = 0.65


def spread(items: Sequence[Any], count: int) -> list[Any]:
    """Return this many evenly spaced items, or all."""
    return [items[at] for at in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))] if items else []


def is_visible(objects: Sequence[LabelledObject]) -> bool:
    return any(not found.ignore for found in objects)


def write_teaching(frames: Sequence[LabelledFrame], folder: Path) -> None:
    folder.mkdir(parents=True)
    labels = sorted({found.label for frame in frames for found in frame.objects})
    images, annotations = [], []
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.png"), frame.image)
        images.append({"id": number, "file_name": f"{number}.png"})
        annotations += [
            {"image_id": number, "category_id": labels.index(one.label), "bbox": one.box, "iscrowd": int(one.ignore)}
            for one in frame.objects
        ]
    categories = [{"id": number, "name": label} for number, label in enumerate(labels)]
    coco = {"images": images, "categories": categories, "annotations": annotations}
    (folder / "annotations.json").write_text(json.dumps(coco))


def write_test(tested: Sequence[tuple[LabelledSource, Sequence[int]]], suite: Path) -> None:
    (suite / "test").mkdir()
    with (suite / "truth.jsonl").open("w") as truth:
        for source, numbers in tested:
            (suite / "test" / source.path.name).symlink_to(source.path.resolve())
            for number in numbers:
                objects = [{"label": one.label, "box": one.box, "ignore": one.ignore} for one in source.objects[number]]
                print(json.dumps({"source": source.path.name, "frame": number, "objects": objects}), file=truth)


def resplit(suite: Path, new: Path) -> None:
    sources, former = read_truth(suite), read_truth(suite / "teach")
    taught: list[LabelledFrame] = []
    tested: list[tuple[LabelledSource, Sequence[int]]] = []
    if photos := [source for source in sources if source.read]:
        chosen = spread(photos, len(former))
        taught += [frame for source in chosen for frame in source.frames()]
        tested += [(source, [0]) for source in (*former, *photos) if source not in chosen]
    for video in (source for source in sources if not source.read):
        numbers = sorted(video.objects)
        last = [number for number in numbers[round(TAUGHT_FROM * len(numbers)) :] if is_visible(video.objects[number])]
        taught += video.frames(spread(last, VIEWS))
        tested.append((video, numbers[: round(TESTED_TO * len(numbers))]))
    write_teaching(taught, new / "teach")
    write_test(tested, new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("new", type=Path)
    arguments = parser.parse_args()
    resplit(arguments.suite, arguments.new)


if __name__ == "__main__":
    main()
