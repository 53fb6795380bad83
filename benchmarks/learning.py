"""Measures what one box gives: as taught, after `keepsight learn`, and with `--careful`.

python benchmarks/learning.py SHARED [clips drinks boards desk] [--measure learn no-tutor rounds absent careful]

Half of a suite's test pictures become the unlabelled footage, and the other half are scored. `careful` needs no
footage, and scores a sample of them all. `absent` learns from another suite's footage, which holds none of the objects.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from keepsight.engine import Model
from keepsight.engine.options import SearchOptions
from keepsight.tools.datasets.truth import read_truth
from keepsight.tools.evaluation.scoring import score_frames
from keepsight.tools.searching import searcher_for, tutor_of

ANY_ANGLE = "boards", "fridge", "pantry"
ELSEWHERE = {"clips": "desk", "drinks": "boards", "boards": "drinks", "desk": "clips"}
EVERY, CAREFUL_EVERY = 5, 25  # of a video's frames
CAREFUL_PHOTOS = 100  # of a suite with more, every second is scored
ROUNDS = 5


def keepsight(*arguments: object) -> str:
    """Run a command, and return what it cost."""
    began = time.perf_counter()
    command = [Path(sys.executable).with_name("keepsight"), *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    return f"{seconds:.0f} s, {cpu:.0f} CPU s, {usage.ru_maxrss / 2**20:.1f} GB"


def one_box(shared: Path, name: str, work: Path, footage: bool = True) -> Path:
    suite = work / (name if footage else f"{name}-whole")
    if not suite.exists():
        script = shared / "bench" / "one_view.py"
        subprocess.run([sys.executable, script, shared / "suites" / name, suite, *["--footage"] * footage], check=True)
    return suite


def show(suite: Path, name: str, path: Path, cost: str = "", careful: bool = False) -> None:
    model, spent = Model.load(path), []
    detector = searcher_for(model, SearchOptions(0), tutor_of(model) if careful else None)

    def detect(image):
        began = time.thread_time()
        found = detector.detect(image)
        spent.append(time.thread_time() - began)
        return found

    sources = read_truth(suite, CAREFUL_EVERY if careful else EVERY)
    if careful and len(sources) > CAREFUL_PHOTOS:
        sources = sources[::2]
    summary = score_frames(detect, (frame for source in sources for frame in source.frames())).summary(0.5)
    learned = sum(bool(view.learned) for view in model._material.views)
    figures = f"mAP {summary['mAP']:.3f}, recall {summary['recall']:.2f} at {summary['false_per_frame']:.3f} false"
    speed = f"{1000 * sum(spent[1:]) / len(spent[1:]):.1f} ms a frame"
    print(f"{suite.name}, {name}: {figures}, {speed}, {learned} learned views. {cost}", flush=True)


def measure(shared: Path, name: str, work: Path, measures: list[str]) -> None:
    suite, taught = one_box(shared, name, work), work / f"{name}.keepsight"
    if not taught.exists():
        keepsight("teach", suite / "teach", "-o", taught, "--rotation", 180 * (name in ANY_ANGLE))

    def learn(title: str, model: Path, footage: Path, *options: str) -> Path:
        learned = work / f"{name}-{title}.keepsight"
        show(suite, title, learned, keepsight("learn", model, footage / "footage", "-o", learned, *options))
        return learned

    show(suite, "one box", taught)
    if "no-tutor" in measures:
        learn("no-tutor", taught, suite, "--no-tutor")
    if "absent" in measures:
        learn("absent", taught, one_box(shared, ELSEWHERE.get(name, "boards"), work))
    model = taught
    for number in range(ROUNDS if "rounds" in measures else "learn" in measures):
        model = learn(f"round-{number + 1}", model, suite)
    if "careful" in measures:
        show(one_box(shared, name, work, footage=False), "careful", taught, careful=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("which", nargs="*", default=list(ELSEWHERE))
    choices = "learn", "no-tutor", "rounds", "absent", "careful"
    parser.add_argument("--measure", nargs="+", choices=choices, default=["learn"])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the models and their sheets in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        work.mkdir(exist_ok=True)
        for name in arguments.which:
            measure(arguments.shared, name, work, arguments.measure)


if __name__ == "__main__":
    main()
