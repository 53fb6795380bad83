"""Measures accuracy on the suites: from all their views, from one box an object, and in simulated infrared.

python benchmarks/accuracy.py SHARED [clips desk fridge boards pantry drinks night]

SHARED holds suites/ and bench/one_view.py.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from keepsight.engine import Detector, Model, teach
from keepsight.tools.datasets.truth import read_truth
from keepsight.tools.evaluation.scoring import score_frames
from keepsight.tools.teaching.material import LabelledMaterial

ROTATIONS = {"clips": 0, "desk": 0, "fridge": 180, "boards": 180, "pantry": 180, "drinks": 0, "night": 0}
EVERY = 5  # of a video's frames
INFRARED_GAIN = 0.35
INFRARED_NOISE = 6  # grey levels


def infrared(image: np.ndarray) -> np.ndarray:
    """A simulation: grey, dark and noisy. Real infrared also changes which materials are bright."""
    noise = np.random.default_rng(int(image.sum())).normal(0, INFRARED_NOISE, image.shape[:2])
    return np.clip(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * INFRARED_GAIN + noise, 0, 255).astype(np.uint8)


def taught(shared: Path, name: str, one_box: bool = False) -> Model:
    """Teach a suite as `keepsight teach` does."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, name) if one_box else shared / "suites" / name
        if one_box:
            subprocess.run([sys.executable, shared / "bench/one_view.py", shared / "suites" / name, suite], check=True)
        photos = LabelledMaterial([suite / "teach"])
        return teach(list(photos.views(lambda stage, share: None)), photos.background(), ROTATIONS[name])


def measure(shared: Path, name: str) -> None:
    def show(form: str, model: Model, change: Callable[[np.ndarray], np.ndarray] = np.asarray) -> None:
        detector = Detector(model, min_score=0)
        frames = (frame for source in read_truth(shared / "suites" / name, EVERY) for frame in source.frames())
        summary = score_frames(lambda image: detector.detect(change(image)), frames).summary(0.5)
        figures = f"mAP {summary['mAP']:.3f}, recall {summary['recall']:.2f} at {summary['false_per_frame']:.3f} false"
        print(f"{name}, {form}: {figures}", flush=True)

    model = taught(shared, name)
    show(f"{len(model.views)} views", model)
    show("simulated infrared", model, infrared)
    show("one box", taught(shared, name, one_box=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("which", nargs="*", default=list(ROTATIONS))
    arguments = parser.parse_args()
    for name in arguments.which:
        measure(arguments.shared, name)


if __name__ == "__main__":
    main()
