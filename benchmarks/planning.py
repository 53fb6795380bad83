"""Compares the planner with a full search of every frame, on a suite's videos.

    PYTHONPATH=tests python benchmarks/planning.py MODEL SUITE [VIDEO...] [--live] [--keep FOLDER]

Both run in this process, through `Tracker`, so that no frame is dropped and the result does not depend on the machine's
load. With `--live`, the planner runs in the real pipeline with `--realtime`, and only the frames that it did not drop
are scored. A folder given to `--keep` saves the full search's results for the next run with that model.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2

from keepsight.engine import Detector
from keepsight.engine.boxes import iou
from keepsight.stream import Tracker
from keepsight.stream.media.video import VideoFile
from support.pipeline import Run

HIT_IOU = 0.5
IGNORED_IOU = 0.3
SAME_MOMENT = 1.0  # seconds


def follow(detector: Detector, path: Path, full_search: bool) -> dict:
    tracker, boxes, events, spent = Tracker(detector, full_search=full_search), [], [], 0.0
    with VideoFile(path) as video:
        for frame in video.frames():
            image, began = frame.image, time.thread_time()
            step = tracker.update(image, frame.time)
            spent += time.thread_time() - began
            boxes.append([(track.label, track.box) for track in step.tracks])
            events += step.events
    told = [(one.type, one.label, one.time) for one in [*events, *tracker.finish()] if one.type in ("new", "end")]
    return {"boxes": boxes, "events": told, "seconds": spent}


def follow_live(model: Path, path: Path) -> dict:
    with tempfile.TemporaryDirectory() as folder, VideoFile(path) as video:
        with Run(folder, model, path, "--realtime", "--workers", 2) as run:
            run.process.wait()
        records, events = run.frames(), run.events("new", "end")
    boxes: list = [None] * (records[-1]["frame"] + 1)
    for record in records:
        boxes[record["frame"]] = [(one["label"], one["box"]) for one in record["detections"]]
    print(f"{path.name:18} {boxes.count(None)} of {len(boxes)} frames dropped")
    told = [(one["type"], one["label"], one["frame"] / video.rate) for one in events]
    return {"boxes": boxes, "events": told, "seconds": 0.0}


def score(boxes: list, truth: dict[int, list[dict]]) -> Counter:
    counts: Counter = Counter()
    for frame, objects in truth.items():
        shown = boxes[frame] if frame < len(boxes) else []
        for one in objects:
            if not one.get("ignore"):
                counts["objects"] += 1
                counts["hits"] += any(label == one["label"] and iou(box, one["box"]) >= HIT_IOU for label, box in shown)
        for label, box in shown:
            counts["false"] += not any(label == one["label"] and iou(box, one["box"]) >= IGNORED_IOU for one in objects)
    return counts


def unmatched(events: list, others: list) -> list:
    """Return the events that have none of their type and label among the others, at about the same moment."""
    left, alone = list(others), []
    for event in events:
        twins = [
            other for other in left if list(other[:2]) == list(event[:2]) and abs(other[2] - event[2]) <= SAME_MOMENT
        ]
        if twins:
            left.remove(twins[0])
        else:
            alone.append(event)
    return alone


def report(name: str, full: Counter, planned: Counter) -> None:
    recalls = (f"{one['hits'] / max(one['objects'], 1):.3f}" for one in (full, planned))
    print(
        f"{name:18} recall {' -> '.join(recalls)}, false boxes {full['false']} -> {planned['false']}, "
        f"events {full['events']} -> {planned['events']} ({full['alone']} and {planned['alone']} unmatched)"
        + (f", {planned['seconds'] / full['seconds']:.2f} of the time" if planned["seconds"] else "")
    )


def compare(model: Path, suite: Path, names: list[str], kept: Path, live: bool) -> None:
    detector, totals = Detector.load(model), (Counter(), Counter())
    rows = [json.loads(line) for line in (suite / "truth.jsonl").read_text().splitlines()]
    for path in [suite / "test" / name for name in names] or sorted((suite / "test").glob("*.mp4")):
        saved = kept / f"{model.stem}-{path.stem}.json"
        if not saved.exists():
            saved.write_text(json.dumps(follow(detector, path, full_search=True)))
        planned = follow_live(model, path) if live else follow(detector, path, full_search=False)
        runs = json.loads(saved.read_text()), planned
        dropped = {number for number, boxes in enumerate(planned["boxes"]) if boxes is None}
        truth = {row["frame"]: row["objects"] for row in rows if row["source"] == path.name}
        truth = {frame: objects for frame, objects in truth.items() if frame not in dropped}
        counts = [score(run["boxes"], truth) for run in runs]
        lone = [unmatched(run["events"], other["events"]) for run, other in (runs, runs[::-1])]
        for count, total, run, alone in zip(counts, totals, runs, lone, strict=True):
            count.update(events=len(run["events"]), alone=len(alone), seconds=run["seconds"])
            total.update(count)
        report(path.name, *counts)
        for who, alone in zip(("full search", "planner"), lone, strict=True):
            if alone:
                print(f"  only the {who}:", ", ".join(f"{kind} {label} {moment:.1f}" for kind, label, moment in alone))
    report("all", *totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("suite", type=Path)
    parser.add_argument("videos", nargs="*")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.model, arguments.suite, arguments.videos, arguments.keep or Path(scratch), arguments.live)
