"""Measures the detector on one thread, beside the ORB peer and itself, with their frames taken in turn.

    python benchmarks/speed.py SHARED [peer angles views pixels]

SHARED holds suites/ and bench/peers.py. Nothing else should be running.
"""

import argparse
import itertools
import runpy
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from accuracy import taught
from threadpoolctl import threadpool_limits

from keepsight.engine import Detector, Model, View, teach
from keepsight.engine.model import _as_view
from keepsight.engine.teaching.material import crop_of
from keepsight.stream.media.video import VideoFile
from keepsight.tools.teaching.material import LabelledMaterial

EVERY = 10
TURN = 10  # frames that each contender gets at a time, so that its caches are as warm as in real use
SIZES = (640, 480), (1280, 960), (1920, 1080), (3840, 2160)
MANY_VIEWS = 640


def views_of(suite: Path) -> Iterator[View]:
    return LabelledMaterial([suite / "teach"]).views(lambda stage, share: None)


def race(contenders: Sequence[Callable[[np.ndarray], object]], frames: Sequence[np.ndarray]) -> list[float]:
    """Return the median milliseconds of each."""
    seconds: list[list[float]] = [[] for _ in contenders]
    for start in range(0, len(frames), TURN):
        for taken, contender in zip(seconds, contenders, strict=True):
            for frame in frames[start : start + TURN]:
                began = time.perf_counter()
                contender(frame)
                taken.append(time.perf_counter() - began)
    return [1000 * float(np.median(taken)) for taken in seconds]


def stages(detector: Detector, frames: Sequence[np.ndarray]) -> dict[str, float]:
    """Return the median milliseconds of each stage."""
    rows = []
    for frame in frames:
        detector.detect(frame)
        rows.append(detector._stage_seconds)
    return {stage: round(1000 * float(np.median([row[stage] for row in rows])), 2) for stage in rows[0]}


def peer(shared: Path, model: Model, frames: Sequence[np.ndarray]) -> None:
    peers, detector = runpy.run_path(str(shared / "bench" / "peers.py")), Detector(model)
    orb = peers["Keypoints"](peers["read_views"](shared / "suites" / "clips" / "teach"), orb=True)
    theirs, ours = race([orb.detect, detector.detect], frames)
    print(f"orb {theirs:.1f} ms, keepsight {ours:.1f} ms: {theirs / ours:.2f} times as fast", stages(detector, frames))


def angles(shared: Path, model: Model, frames: Sequence[np.ndarray]) -> None:
    upright, any_angle = race([Detector(model).detect, Detector(taught(shared, "boards")).detect], frames)
    print(f"the any-angle model of boards: {any_angle:.1f} ms, {any_angle / upright:.2f} times the time")


def views(shared: Path, model: Model, frames: Sequence[np.ndarray]) -> None:
    """The suites hold fewer views than are needed, so their mirror images serve as further objects."""
    real = [
        view for name in ("clips", "desk", "fridge", "boards", "pantry") for view in views_of(shared / "suites" / name)
    ]
    mirrored = (
        View(view.image[::-1], f"mirrored {view.label}", mask=view.mask[::-1])
        for view in map(_as_view, map(crop_of, real))
    )
    many = teach(itertools.islice(itertools.chain(real, mirrored), MANY_VIEWS))
    few_ms, many_ms = race([Detector(model).detect, Detector(many).detect], frames)
    print(f"{len(many.views)} views of {len(many.labels)} objects: {many_ms / few_ms:.2f} times the time")
    tree, exact = (stages(Detector(many, search=search), frames[:TURN])["search"] for search in ("tree", "exact"))
    print(f"their search stage: tree {tree} ms, exact {exact} ms: {exact / tree:.0f} times as fast")


def pixels(shared: Path, model: Model, frames: Sequence[np.ndarray]) -> None:
    """Frames are tiled, since an enlarged one would be smoother and so cheaper."""
    for width, height in SIZES:
        large = [np.tile(frame, (5, 6, 1))[:height, :width].copy() for frame in frames[:: len(frames) // TURN]]
        (base,) = race([Detector(model).detect], frames)
        full, default = race([Detector(model, resolution=0).detect, Detector(model).detect], large)
        growth = width * height / frames[0][..., 0].size
        print(
            f"{width}x{height}: {growth:.1f} times the pixels, {full / base:.1f} the time; default {default / base:.1f}"
        )


def main() -> None:
    measurements = {measure.__name__: measure for measure in (peer, angles, views, pixels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("which", nargs="*", default=list(measurements))
    arguments = parser.parse_args()
    clips = arguments.shared / "suites" / "clips"
    model = taught(arguments.shared, "clips")
    with VideoFile(clips / "test" / "bottle.mp4") as video:
        frames = [frame.image for frame in video.frames() if frame.index % EVERY == 0]
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in arguments.which:
            measurements[name](arguments.shared, model, frames)


if __name__ == "__main__":
    main()
