import json
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

from keepsight.engine import Detection
from keepsight.engine.options import Thresholds
from keepsight.tools.datasets.labelled import LabelledObject
from keepsight.tools.evaluation.mistakes import worst_errors
from keepsight.tools.evaluation.report import figures_of, summary_text
from keepsight.tools.evaluation.scoring import Scores, recommended_thresholds
from keepsight.tools.thresholds import parse_thresholds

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
    mug = {
        "min_score": 0.5,
        "labelled": 2,
        "found": 1,
        "false": 1,
        "precision": 0.5,
        "recall": 0.5,
        "AP": (1 + 2 / 3) / 2,
    }
    assert objects["mug"] == pytest.approx(mug)
    assert (objects["cup"]["AP"], objects["cup"]["precision"], objects["pen"]["AP"]) == (0, None, None)
    overall = {"mAP": 5 / 12, "precision": 1 / 3, "recall": 0.25, "false_per_frame": 1}
    assert summary == pytest.approx({"frames": 2, "min_score": 0.5, "recall@0.5": 0.25, "recall@0.01": 0.25, **overall})


def test_the_worst_errors_come_first():
    errors = worst_errors(scored(*EXAMPLE), Thresholds(0.5))
    assert [(error.label, error.score) for error in errors] == [("mug", 0.8), ("pen", 0.6), ("cup", None), ("mug", 0.4)]


def frames_of(label, right, wrong=()):
    hits = [([(label, HERE)], [(label, score, HERE)] if score else []) for score in right]
    return hits + [([], [(label, score, THERE)]) for score in wrong]


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ([0.9] * 10, [0.1], {"mug": 0.5}),
        ([0.9] * 5 + [0.32] * 5, [0.22] * 5, {"mug": 0.3}),
        ([0.9] * 10, [0.72] * 3, {"mug": 0.75}),
        ([0.9] * 6 + [0.3] * 4, [0.35] * 3, {"mug": 0.5}),
        ([0.9] * 9 + [0.16], [], {"mug": 0.5}),
        ([0.05] * 10, [], {"mug": 0.5}),
        ([None] * 10, [], {"mug": 0.5}),
        ([0.3] * 9, [], {}),
    ],
    ids=["fine", "faint", "false", "not worth it", "one stray", "too faint", "never found", "too few labels"],
)
def test_the_recommended_threshold(right, wrong, expected):
    assert recommended_thresholds(scored(*frames_of("mug", right, wrong))) == expected


@pytest.mark.parametrize("given", [Thresholds(), Thresholds(0.3), Thresholds(0.6, {"pen": 0.1})])
def test_the_recommended_options_give_the_promised_figures(given):
    awkward = "Bo's mug=2"
    scores = scored(
        *frames_of(awkward, [0.32] * 10), *frames_of("cup", [0.9] * 10, [0.7] * 4), *frames_of("pen", [0.7])
    )
    options = shlex.split(summary_text(figures_of(scores, given)).rpartition("`find`: ")[2])
    assert set(options[::2]) == {"--min-score"}
    better = figures_of(scores, parse_thresholds(options[1::2]))
    assert (better["recall"], better["false_per_frame"]) == (1, 0)
    assert figures_of(scores, given)["recommended"] == better["recommended"]
    assert better["objects"]["pen"]["min_score"] == given.of("pen")
    assert summary_text(better).endswith("No other threshold is recommended.")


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
