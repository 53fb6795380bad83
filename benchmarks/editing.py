"""Measures what a change to a model costs in CPU seconds, and how far a new object moves the scores of the others.

The model is that of `clips`, and then the same with further objects of one view each, cut from `desk`'s photos.

python benchmarks/editing.py SUITES [--model CLIPS.keepsight] [--objects 200]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keepsight.engine import Detector, Model, View, teach
from keepsight.engine.boxes import iou
from keepsight.tools.datasets.truth import read_truth
from keepsight.tools.teaching.material import LabelledMaterial

ROUNDS = 5
EVERY = 50  # of a video's frames, on which scores are compared
REPORTED = 0.5
PIECE = 90  # pixels along the side of a made-up object


def views_in(suite: Path) -> list[View]:
    return list(LabelledMaterial([suite / "teach"]).views(lambda stage, share: None))


def pieces(photos: Sequence[View], count: int) -> Iterator[View]:
    random = np.random.default_rng(0)
    for number in range(count):
        image = photos[random.integers(len(photos))].image
        top, left = random.integers(0, np.subtract(image.shape[:2], PIECE))
        yield View(image[top : top + PIECE, left : left + PIECE], f"piece {number}")


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def costs(model: Model, view: View, file: Path) -> None:
    """The first round is shown apart, since it also prepares the model's clutter, which a process then keeps."""
    changes: dict[str, Callable[[Model], Model]] = {
        "add": lambda old: old.add([view]),
        "rename": lambda old: old.rename(old.labels[0], "another name"),
        "remove": lambda old: old.remove(old.labels[0]),
    }
    saving = timed(lambda: model.save(file))[1]
    loaded, loading = timed(lambda: Model.load(file))
    print(f"{len(model.labels)} objects, {len(model.views)} views, {file.stat().st_size / 1e6:.0f} MB:", end=" ")
    print(f"load {loading:.2f} s, save {saving:.2f} s")
    for name, change in changes.items():
        rounds = [timed(lambda change=change: change(loaded)) for _ in range(1 + ROUNDS)]
        linking = statistics.median(timed(lambda new=new: new._compiled.linked)[1] for new, _ in rounds)
        first, *later = (seconds for _, seconds in rounds)
        print(
            f"  {name}: {statistics.median(later):.3f} s, the first {first:.3f} s; linking {linking:.3f} s", flush=True
        )


def drift(model: Model, grown: Model, suite: Path) -> None:
    """Compare each detection that either model reports with the other's best score for that label and place."""
    detectors, moves = [Detector(one, min_score=0) for one in (model, grown)], []
    for frame in (frame for source in read_truth(suite, EVERY) for frame in source.frames()):
        before, after = (detector.detect(frame.image) for detector in detectors)
        for own, others, is_first in (before, after, True), (after, before, False):
            for found in (found for found in own if found.score >= REPORTED and found.label in model.labels):
                twins = [one.score for one in others if one.label == found.label and iou(one.box, found.box) > 0.3]
                if is_first or max(twins, default=0) < REPORTED:
                    moves.append(abs(found.score - max(twins, default=0)))
    print(
        f"An unlike object moves {len(moves)} scores by {np.mean(moves):.4f} on average and {max(moves):.3f} at most; "
        f"{np.count_nonzero(np.array(moves) > 0.02)} by more than 0.02",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--model", type=Path, help="the model of clips, to spare teaching it")
    parser.add_argument("--objects", type=int, default=200, help="in the large model; 0 leaves it out")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    clips, desk = arguments.suites / "clips", views_in(arguments.suites / "desk")
    unlike = next(view for view in desk if view.label == "drill")
    teach([unlike])._compiled.linked  # noqa: B018 - loads the kernels
    model = Model.load(arguments.model) if arguments.model else teach(views_in(clips))
    with tempfile.TemporaryDirectory() as folder:
        costs(model, unlike, Path(folder, "model"))
        drift(model, model.add([unlike]), clips)
        if arguments.objects > len(model.labels):
            costs(model.add(pieces(desk, arguments.objects - len(model.labels))), unlike, Path(folder, "model"))


if __name__ == "__main__":
    main()
