"""Fits the weights of the evidence, and says how well they carry over to a suite that the fit has not seen.

    python benchmarks/calibration.py SHARED

Each suite is taught twice, from all its views and from one box an object. Every object in its test frames gives one
positive, its best hypothesis, and every hypothesis away from the objects is a negative.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from accuracy import ROTATIONS, taught
from scipy.optimize import minimize
from scipy.special import expit

from keepsight.engine import Detector, Model
from keepsight.engine.boxes import iou
from keepsight.engine.search.evidence import WEIGHTS, Weights
from keepsight.tools.datasets.truth import read_truth

EVERY = 15  # of a video's frames
ON, OFF, IGNORED = 0.55, 0.4, 0.3  # IoU with an object, with any, and with an ignored region


def examples(model: Model, suite: Path) -> Iterator[np.ndarray]:
    """Yield the clues of each positive, and the negated clues of each negative."""
    search, compiled = Detector(model)._search, model._compiled
    for frame in (frame for source in read_truth(suite, EVERY) for frame in source.frames()):
        found, taken = search.find(frame.image), set()
        for clues, hypothesis in zip(found.clues, found.detections(compiled, 0), strict=True):
            own = [
                (iou(hypothesis.box, truth.box), truth) for truth in frame.objects if truth.label == hypothesis.label
            ]
            hits = {truth.box for overlap, truth in own if overlap >= ON and not truth.ignore}
            if hits - taken:
                taken |= hits
                yield clues
            elif all(overlap < (IGNORED if truth.ignore else OFF) for overlap, truth in own):
                yield -clues


def loss(weights: np.ndarray, sets: Sequence[np.ndarray]) -> tuple[float, np.ndarray]:
    """Return the log loss for each positive, averaged over the sets, and its slope."""
    shares = [1 / (len(sets) * (rows[:, -1] > 0).sum()) for rows in sets]
    value = sum(share * np.logaddexp(0, -rows @ weights).sum() for share, rows in zip(shares, sets, strict=True))
    return value, -sum(share * expit(-rows @ weights) @ rows for share, rows in zip(shares, sets, strict=True))


def fitted(sets: Sequence[np.ndarray]) -> np.ndarray:
    return minimize(loss, WEIGHTS, args=(sets,), jac=True).x


def report(suites: dict[str, list[np.ndarray]]) -> None:
    weights = fitted([rows for sets in suites.values() for rows in sets])
    print(Weights(*weights.round(2).tolist()))
    for name, own in suites.items():
        unseen = fitted([rows for other, sets in suites.items() if other != name for rows in sets])
        print(f"{name}: loss {loss(weights, own)[0]:.2f}, or {loss(unseen, own)[0]:.2f} when fitted without it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    shared, suites = parser.parse_args().shared, {}
    for name in ROTATIONS:
        models = taught(shared, name), taught(shared, name, one_box=True)
        suites[name] = [np.array(list(examples(model, shared / "suites" / name)), float) for model in models]
    report(suites)


if __name__ == "__main__":
    main()
