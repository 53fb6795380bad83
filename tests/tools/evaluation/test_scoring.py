import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from keepsight.engine import Detection
from keepsight.tools._datasets.labelled import LabelledObject
from keepsight.tools._evaluation.mistakes import worst_errors
from keepsight.tools._evaluation.scoring import Scores

SCORER = Path(__file__).parents[4] / "shared" / "bench" / "score.py"
HERE, THERE = (0, 0, 10, 10), (50, 50, 10, 10)


def scored(*frames):
    scores = Scores()
    for number, (objects, detections) in enumerate(frames):
        known = [LabelledObject(*fields) for fields in objects]
        scores.add("video", number, known, [Detection(*fields) for fields in detections])
    return scores


@pytest.mark.parametrize(
    ("objects", "detections", "hits"),
    [
        ([("mug", HERE)], [("mug", 0.9, (0, 0, 10, 5))], [True]),
        ([("mug", HERE)], [("mug", 0.9, (0, 0, 10, 4.9))], [False]),
        ([("mug", HERE)], [("cup", 0.9, HERE)], [False]),
        ([("mug", HERE)], [("mug", 0.6, HERE), ("mug", 0.9, (1, 0, 10, 10))], [True, False]),
        ([("mug", HERE), ("mug", (2, 0, 10, 10))], [("mug", 0.9, HERE), ("mug", 0.8, (4, 0, 10, 10))], [True, True]),
        ([("mug", HERE, True)], [("mug", 0.9, (0, 0, 10, 3)), ("cup", 0.8, HERE)], [False]),
        ([("mug", HERE)], [("mug", 0.7, HERE), ("mug", 0.7, THERE)], [False, True]),
    ],
    ids=["half", "under half", "other label", "twice", "neighbours", "ignored", "tie"],
)
def test_what_counts_as_a_hit(objects, detections, hits):
    assert [verdict.hit for verdict in scored((objects, detections)).ranked()] == hits


EXAMPLE = (
    ([("mug", HERE), ("cup", THERE)], [("mug", 0.9, HERE), ("pen", 0.6, THERE)]),
    ([("mug", HERE)], [("mug", 0.8, THERE), ("mug", 0.4, HERE)]),
)


def test_figures_of_a_worked_example():
    summary = scored(*EXAMPLE).summary(min_score=0.5)
    objects = summary.pop("objects")
    mug = {"labelled": 2, "found": 1, "false": 1, "precision": 0.5, "recall": 0.5, "AP": (1 + 2 / 3) / 2}
    assert objects["mug"] == pytest.approx(mug)
    assert (objects["cup"]["AP"], objects["cup"]["precision"], objects["pen"]["AP"]) == (0, None, None)
    overall = {"mAP": 5 / 12, "precision": 1 / 3, "recall": 0.25, "false_per_frame": 1}
    assert summary == pytest.approx({"frames": 2, "min_score": 0.5, "recall@0.5": 0.25, "recall@0.01": 0.25, **overall})


def test_the_worst_errors_come_first():
    errors = worst_errors(scored(*EXAMPLE), min_score=0.5)
    assert [(error.label, error.score) for error in errors] == [("mug", 0.8), ("pen", 0.6), ("cup", None), ("mug", 0.4)]


@pytest.mark.skipif(not SCORER.exists(), reason="needs the reference scorer")
def test_agrees_with_the_reference_scorer(tmp_path):
    random = np.random.default_rng(3)
    frames = []
    for _ in range(200):
        objects = [
            (str(random.integers(3)), (*random.uniform(0, 30, 2), 20, 20), bool(random.random() < 0.2))
            for _ in range(random.integers(4))
        ]
        guesses = [(label, np.add(box, random.normal(0, 3, 4))) for label, box, _ in objects * 2]
        frames.append((objects, [(label, round(random.random(), 1), tuple(abs(box))) for label, box in guesses]))
    for side, (field, keys) in enumerate([("objects", "label box ignore"), ("detections", "label score box")]):
        lines = [
            {"source": "a", "frame": number, field: [dict(zip(keys.split(), row, strict=True)) for row in frame[side]]}
            for number, frame in enumerate(frames)
        ]
        (tmp_path / ("truth.jsonl", "found.jsonl")[side]).write_text("\n".join(map(json.dumps, lines)))
    expected = runpy.run_path(str(SCORER))["score"](tmp_path, tmp_path / "found.jsonl")
    summary = scored(*frames).summary(min_score=0)
    assert {label: figures["AP"] for label, figures in summary["objects"].items()} == pytest.approx(expected.pop("AP"))
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
