"""Measures `teach --label` from two whole photos: is the object located in them, and then reported in others?

The photos of `boards` were taken of one object with a phone, and are used as they are. From the other suites' test
pictures, photos are cut as one would frame the object. Each object is taught from two of its photos, once as
`teach --label` does and once with the labelled boxes, which shows what better locating could gain.

python benchmarks/two_photos.py SUITES [boards drinks pantry fridge desk clips] [--draws N]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine import Detector, KeepsightError, View, teach
from keepsight.engine.boxes import Box, iou, shared_area
from keepsight.engine.teaching.locate import locate_object
from keepsight.tools.datasets.truth import LabelledFrame, read_truth

SUITES = ("boards", "drinks", "pantry", "fridge", "desk", "clips")
AS_THEY_ARE = ("boards",)
EVERY = 25  # of a video's frames
PHOTOS = 14  # of an object, at most
SMALLEST = 55  # pixels, the root of a box's area; a smaller object would be a blur once it is framed
SPANS = (0.4, 0.8)  # of the photo, that a framed object takes along its tighter side
AIM = 0.06  # of the photo's sides: how far from the middle it may be
SIDE = 640


class Photo(NamedTuple):
    image: np.ndarray
    box: Box
    shows: set[str]  # its subject, and the other labelled objects that reach into it


def framed(frame: LabelledFrame, box: Box, random: np.random.Generator) -> Photo | None:
    """Return None if the object is too small, or touches the picture's edge."""
    corner, sides, limits = np.array(box[:2]), np.array(box[2:]), np.array(frame.image.shape[1::-1])
    if sides.prod() < SMALLEST**2 or min(*corner, *(limits - corner - sides)) < 0.05 * sides.max():
        return None
    shape = np.array((4, 3) if sides[0] > sides[1] else (3, 4))
    size = np.minimum(shape * (sides / shape).max() / random.uniform(*SPANS), limits).astype(int)
    left, top = np.clip(corner + (sides - size) / 2 + random.uniform(-AIM, AIM, 2) * size, 0, limits - size).astype(int)
    zoom = SIDE / size.max()
    image = cv2.resize(frame.image[top : top + size[1], left : left + size[0]], None, fx=zoom, fy=zoom)
    shows = {known.label for known in frame.objects if shared_area(known.box, (left, top, *size))}
    return Photo(image, tuple(zoom * np.array([*(corner - (left, top)), *sides])), shows)


def photos_in(data: Path, whole: bool) -> dict[str, list[Photo]]:
    """Return each object's photos, evenly spread over the data."""
    random, photos = np.random.default_rng(0), defaultdict(list)
    for frame in (frame for source in read_truth(data, EVERY) for frame in source.frames()):
        for known in (known for known in frame.objects if not known.ignore):
            if whole and len(frame.objects) == 1:
                photos[known.label].append(Photo(frame.image, known.box, {known.label}))
            elif not whole and (photo := framed(frame, known.box, random)):
                photos[known.label].append(photo)
    return {
        label: [own[at] for at in np.unique(np.linspace(0, len(own) - 1, PHOTOS).astype(int))]
        for label, own in photos.items()
        if len(own) > 2
    }


def located(photos: Iterable[Photo], label: str) -> Iterator[tuple[View, Photo]]:
    for photo in photos:
        with suppress(KeepsightError):
            yield View(photo.image, label, *locate_object(photo.image)), photo


def reports(views: Sequence[View], others: Sequence[Photo], without: Sequence[Photo]) -> tuple[int, int]:
    """Return in how many `others` the object is reported in its place, and in how many `without` it at all."""
    if not views:
        return 0, 0
    detect = Detector(teach(views)).detect
    found = sum(any(iou(one.box, photo.box) >= 0.5 for one in detect(photo.image)) for photo in others)
    return found, sum(bool(detect(photo.image)) for photo in without)


def measure(objects: dict[str, list[Photo]], draws: int) -> Counter[str]:
    counts, random = Counter[str](), np.random.default_rng(0)
    for label, own in objects.items():
        counts["photos"] += len(own)
        counts["located"] += sum(iou(view.box, photo.box) >= 0.5 for view, photo in located(own, label))
        without = [photo for photos in objects.values() for photo in photos[::3] if label not in photo.shows]
        for _ in range(draws):
            drawn = [own[at] for at in random.permutation(len(own))]
            pair, others = drawn[:2], drawn[2:]
            counts.update(others=len(others), without=len(without))
            guessed = [view for view, _ in located(pair, label)]
            for way, views in ("guessed", guessed), ("boxed", [View(one.image, label, one.box) for one in pair]):
                found, false = reports(views, others, without)
                counts.update({f"{way} found": found, f"{way} false": false})
    return counts


def show(name: str, counts: Counter[str]) -> None:
    line = f"{name}: located in {counts['located']} of {counts['photos']}"
    for way in ("guessed", "boxed") if counts["others"] else ():
        line += f"; {way}: reported in {counts[f'{way} found']} of {counts['others']}"
        line += f", falsely in {counts[f'{way} false']} of {counts['without']}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path)
    parser.add_argument("which", nargs="*", default=SUITES)
    parser.add_argument("--draws", type=int, default=1, help="pairs of photos for each object; 0 only locates")
    arguments, total = parser.parse_args(), Counter[str]()
    cv2.setNumThreads(0)
    for name in arguments.which:
        counts = measure(photos_in(arguments.suites / name, name in AS_THEY_ARE), arguments.draws)
        show(name, counts)
        total += counts
    show("all", total)


if __name__ == "__main__":
    main()
