"""Scores the views that Follow, in the viewer, would offer.

python benchmarks/following.py MODEL SUITE TRACKS.json

Follow starts every few seconds of each test video, and gets every third or second frame, in turn. A view is right
from an IoU of 0.5 with the truth, wrong below 0.2, and else loose. TRACKS.json keeps the tracks for the next run.
"""

import itertools
import json
import sys
from collections import Counter
from pathlib import Path

import cv2

from keepsight.engine import Detector, Model
from keepsight.engine.boxes import iou
from keepsight.stream import Tracker
from keepsight.tools.viewer.teaching.following import Follower, Sighting

RATE, SECONDS, APART = 30, 8, 130  # frames a second, length of a run, frames between starts


def frames_of(video: Path) -> list:
    capture, images = cv2.VideoCapture(str(video)), []
    while (image := capture.read()[1]) is not None:
        images.append(image)
    return images


def tracks_in(model: Model, video: Path) -> list:
    """For each frame, the label, track and box of what was detected in it, the best first."""
    tracker, frames = Tracker(Detector(model)), []
    for number, image in enumerate(frames_of(video)):
        shown = sorted(tracker.update(image, number / RATE).tracks, key=lambda one: -one.score)
        tracking = tracker._monitor.tracking
        seen = {track.number for track in tracking.tracks if track.seen == tracking.now}
        frames.append([(one.label, one.track, one.box) for one in shown if one.track in seen])
    return frames


def main(model_file: Path, suite: Path, cache: Path) -> None:
    cv2.setNumThreads(1)
    model, truth = Model.load(model_file), {}
    for row in map(json.loads, (suite / "truth.jsonl").read_text().splitlines()):
        for thing in row["objects"]:
            truth.setdefault((row["source"], thing["label"]), {})[row["frame"]] = thing["box"]
    if not cache.exists():
        cache.write_text(json.dumps({name: tracks_in(model, suite / "test" / name) for name, _ in truth}))
    tracks, total = json.loads(cache.read_text()), Counter()
    for (name, label), boxes in truth.items():
        images, counts = frames_of(suite / "test" / name), Counter()
        known = [Sighting(view.image, view.box) for view in model.views if view.label == label]
        numbers = {id(image): number for number, image in enumerate(images)}
        for start, step in zip(range(0, len(images) - RATE, APART), itertools.cycle((3, 2))):
            follower = Follower(known)
            for number in range(start, min(start + RATE * SECONDS, len(images)), step):
                seen = {track: tuple(box) for own, track, box in tracks[name][number] if own == label}
                follower.advance(images[number], seen)
            counts.update(runs=1, lost=follower.lost, unseen=not follower.has_seen_it)
            for view in follower.kept:
                true = boxes.get(numbers[id(view.image)])
                overlap = iou(view.box, true) if true else 0
                counts["right" if overlap >= 0.5 else "loose" if overlap >= 0.2 else "wrong"] += 1
        total.update(counts)
        show(name, counts)
    show("all", total)


def show(name: str, counts: Counter) -> None:
    print(f"{name:12}", *(f"{key} {counts[key]:3}" for key in ("runs", "lost", "unseen", "right", "loose", "wrong")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
