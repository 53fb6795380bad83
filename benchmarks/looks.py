"""Fits the weights that compare two looks, and tests them on cameras that they were not fitted on.

    python benchmarks/looks.py ../shared/suites [--save]

Pairs at rest come from the fixed cameras of `days` and `left`, and pairs on the move from `clips`. To the
true changes of a place are added made ones: another part of the same picture is pasted over it. Sharp shadows are drawn
on some pairs, and some are made grey and noisy. `--save` replaces the product's weights. It takes about a minute.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keepsight.engine import Detector, View, teach
from keepsight.engine.boxes import Box, iou
from keepsight.engine.looks.comparing import CONTEXT, LIKENESSES, SITUATIONS, WEIGHTS_FILE, Comparison
from keepsight.engine.looks.look import Picture

PAIRS = 300  # of each kind, from each camera
STILL_STATES = {"present", "open", "shut", "free"}  # in these, a place holds the very same thing each time
FRAMES_APART = 1, 2, 3, 4, 6, 10
PENALTY = 1e-5
chance = random.Random(0)

Pair = tuple[bool, np.ndarray]


def at_rest(same: bool, earlier: np.ndarray, later: np.ndarray, box: Box) -> Pair:
    if chance.random() < 0.2:
        later = shadowed(later, box)
    if chance.random() < 0.1:
        later = infrared(later)
    look, picture = Picture.of(earlier).look(box), Picture.of(later)
    return same, Comparison(look, picture.look(picture.align(look, box) if chance.random() < 0.5 else box)).terms()


def shadowed(image: np.ndarray, box: Box) -> np.ndarray:
    x, y, width, height = box
    corners = [(x + width * chance.uniform(-1, 2), y + height * chance.uniform(-1, 2)) for _ in range(5)]
    shade = cv2.fillPoly(np.zeros_like(image), [cv2.convexHull(np.int32(corners))], (1, 1, 1))
    return cv2.copyTo(cv2.convertScaleAbs(image, alpha=chance.choice([0.35, 0.6, 1.5])), shade, image.copy())


def infrared(image: np.ndarray) -> np.ndarray:
    grey = 200 * (image[..., chance.randrange(3)] / np.float32(255)) ** chance.uniform(0.6, 1.8)
    noise = np.random.default_rng(chance.randrange(1 << 30)).standard_normal(grey.shape, np.float32)
    return cv2.cvtColor(np.uint8(np.clip(grey + chance.uniform(1, 7) * noise, 0, 255)), cv2.COLOR_GRAY2BGR)


def beside(box: Box, image: np.ndarray) -> Box:
    x, y, width, height = box
    while True:
        left = min(max(x + width * chance.uniform(-3, 3), 0), image.shape[1] - width)
        top = min(max(y + height * chance.uniform(-2, 2), 0), image.shape[0] - height)
        if iou(other := (left, top, width, height), box) < 0.3:
            return other


def replaced(image: np.ndarray, box: Box) -> np.ndarray:
    """An object seldom fills its box, so the oval that is pasted leaves some of it."""
    (x, y, width, height), (left, top, _, _) = map(int, box), map(int, beside(box, image))
    axes = [round(side * chance.uniform(0.42, 0.58)) for side in (width, height)]
    oval = cv2.ellipse(np.zeros((height, width), np.float32), (width // 2, height // 2), axes, 0, 0, 360, 1, -1)
    oval, changed = cv2.blur(oval, (3, 3))[..., None], image.copy()
    place = changed[y : y + height, x : x + width]
    place[:] = oval * image[top : top + height, left : left + width] + (1 - oval) * place
    return changed


def over_days(camera: Path) -> Iterator[Pair]:
    truth = json.loads((camera / "truth.json").read_text())
    stills, box = truth["frames"], tuple(truth["box"])
    images = [cv2.imread(str(camera / still["file"])) for still in stills]
    steady = [number for number, still in enumerate(stills) if still["state"] in STILL_STATES]
    for first in chance.choices(steady, k=PAIRS) if steady else ():
        alike = [other for other in steady if other != first and stills[other]["state"] == stills[first]["state"]]
        alike.sort(key=lambda other: abs(other - first))
        second = chance.choice(alike[: chance.choice([2, 6, len(alike)])])
        yield at_rest(True, images[first], images[second], box)
        unlike = [
            image for image, still in zip(images, stills, strict=True) if still["state"] != stills[first]["state"]
        ]
        other = chance.choice(unlike) if unlike and chance.random() < 0.5 else replaced(images[second], box)
        yield at_rest(False, images[first], other, box)


def labelled_frames(suite: Path, every: int = 1) -> Iterator[tuple[str, list[tuple[np.ndarray, Box | None]]]]:
    boxes: dict[str, dict[int, Box]] = defaultdict(dict)
    for row in map(json.loads, (suite / "truth.jsonl").read_text().splitlines()):
        for thing in (thing for thing in row["objects"] if not thing.get("ignore")):
            boxes[row["source"]][row["frame"]] = tuple(thing["box"])
    for source, own in boxes.items():
        video, frames, number = cv2.VideoCapture(str(suite / "test" / source)), [], 0
        while video.grab():
            if number % every == 0:
                frames.append((video.retrieve()[1], own.get(number)))
            number += 1
        yield Path(source).stem, frames


def over_seconds(frames: list[tuple[np.ndarray, Box | None]]) -> Iterator[Pair]:
    """Luggage at rest, against itself and against its place before it came."""
    there, before = [frame for frame in frames if frame[1]], [image for image, _ in frames[: len(frames) // 8]]
    for _ in range(PAIRS):
        (first, box), (second, _) = chance.sample(there, 2)
        yield at_rest(True, first, second, box)
        yield at_rest(False, first, chance.choice(before) if chance.random() < 0.5 else replaced(second, box), box)


def on_the_move(frames: list[tuple[np.ndarray, Box | None]]) -> Iterator[Pair]:
    """The others are what a detector of one view mistakes for the object, and what following finds beside it."""
    seen = [number for number, (_, box) in enumerate(frames) if box]
    detector = Detector(teach([View(frames[seen[0]][0], "thing", frames[seen[0]][1])]), min_score=0.02)
    for first in chance.choices(seen, k=PAIRS // 2):
        if (second := first + chance.choice(FRAMES_APART)) in seen:
            (earlier, box), (later, now) = frames[first], frames[second]
            alike = [found.box for found in detector.detect(later) if iou(found.box, now) < 0.1]
            if chance.random() < 0.2:
                earlier, later = (image[..., [1, 1, 1]].copy() for image in (earlier, later))
            look, picture = Picture.of(earlier).look(box), Picture.of(later)
            found = [box for box in (picture.find(look, beside(now, later)) for _ in range(3)) if iou(box, now) < 0.2]
            for same, other in (True, now), (False, chance.choice(alike[:1] + found[:2] or [beside(now, later)])):
                yield same, Comparison(look, picture.look(other), moved=True).terms()


def fit(terms: np.ndarray, same: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """Regularised maximum likelihood. No likeness may count against the pair, so only `signed` weights go below 0."""

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = terms @ weights
        loss = np.logaddexp(0, np.where(same, -odds, odds)).mean() + PENALTY * weights @ weights
        return loss, terms.T @ (expit(odds) - same) / len(same) + 2 * PENALTY * weights

    bounds = [(None if free else 0, None) for free in signed]
    return minimize(cost, np.zeros(terms.shape[1]), jac=True, bounds=bounds, options={"maxiter": 2000}).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--save", action="store_true")
    arguments = parser.parse_args()
    pairs = {camera.name: list(over_days(camera)) for camera in sorted((arguments.suites / "days").iterdir())}
    pairs |= {name: list(over_seconds(frames)) for name, frames in labelled_frames(arguments.suites / "left", 10)}
    pairs |= {name: list(on_the_move(frames)) for name, frames in labelled_frames(arguments.suites / "clips")}
    cameras = np.array([name for name, own in pairs.items() for _ in own])
    same, terms = map(np.array, zip(*(pair for own in pairs.values() for pair in own), strict=True))
    signed = np.array([name in CONTEXT for name in LIKENESSES + CONTEXT] * len(SITUATIONS))
    likenesses = terms.sum(axis=1)[:, : len(LIKENESSES)]
    equal = np.column_stack([(likenesses / likenesses.std(axis=0)).sum(axis=1), np.ones(len(same))])
    models = {
        "equal": (equal, np.array([False, True])),
        "fitted": (terms.sum(axis=1), signed[: terms.shape[2]]),
        "by situation": (terms.reshape(len(same), -1), signed),
    }
    print("Wrong pairs on each camera, with weights from the others")
    print(f"{'':12}{'pairs':>6}", *(f"{name:>13}" for name in models))
    wrong = np.zeros((len(same), len(models)))
    for camera in dict.fromkeys(cameras):
        own = cameras == camera
        for column, (values, free) in enumerate(models.values()):
            wrong[own, column] = (values[own] @ fit(values[~own], same[~own], free) > 0) != same[own]
        print(f"{camera:12}{own.sum():6}", *(f"{share:13.1%}" for share in wrong[own].mean(axis=0)))
    moving = terms[:, -1].any(axis=1)
    for name, own in ("At rest", ~moving), ("On the move", moving):
        print(f"{name:12}{own.sum():6}", *(f"{share:13.1%}" for share in wrong[own].mean(axis=0)))
    if arguments.save:
        rows = fit(models["by situation"][0], same, signed).round(2).reshape(len(SITUATIONS), -1).tolist()
        table = {
            name: dict(zip(LIKENESSES + CONTEXT, row, strict=True)) for name, row in zip(SITUATIONS, rows, strict=True)
        }
        WEIGHTS_FILE.resolve().write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
