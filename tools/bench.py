"""Times one detector on one video, stage by stage, and works out how many such cameras this computer can watch."""

import itertools
import math
import platform
import resource
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.engine import Detector
from keepsight.stream import Tracker
from keepsight.stream.cores import usable_cores
from keepsight.stream.media.video import VideoFile
from keepsight.stream.monitoring.planning.stillness import LONGEST_REST_SECONDS

from .table import table

_PERCENTILES = (50, 90, 99)
_MILLISECONDS = 1000

_USUAL_KEYFRAME_SECONDS = 2.0
_SETTLING_KEYFRAMES = 5  # until what is in view has been confirmed
_TIMED_KEYFRAMES = 10
_SAMPLED_GROUPS = 5
# The pipeline also receives packets and passes messages, and something must be left for when things begin to move.
_QUIET_LOAD = 1 / 5
_BUSY_LOAD = 2 / 3


def measure(detector: Detector, path: Path, count: int) -> dict[str, Any]:
    """Search a video's first `count` frames, each in full. Times are in milliseconds a frame."""
    stages: Counter[str] = Counter()
    latencies = []
    with VideoFile(path) as video:
        first = next(video.frames()).image
        detector.detect(first)  # the first frame of a size sets up the buffers for it
        frames = itertools.islice(video.frames(), count)
        began = time.perf_counter()
        for frame in frames:
            decoded = time.perf_counter()
            image = frame.image
            converted = time.perf_counter()
            detector.detect(image)
            latencies.append(time.perf_counter() - converted)
            rest = latencies[-1] - sum(detector._stage_seconds.values())
            stages.update({"decode": decoded - began, "convert colours": converted - decoded})
            stages.update({**detector._stage_seconds, "rest of the detector": rest})
            began = time.perf_counter()
    milliseconds = np.array(latencies) * _MILLISECONDS
    return {
        "frames": len(latencies),
        "width": first.shape[1],
        "height": first.shape[0],
        "stage_ms": {stage: round(total / len(latencies) * _MILLISECONDS, 3) for stage, total in stages.items()},
        "detect_ms": {
            "mean": round(milliseconds.mean(), 3),
            **{f"p{rank}": round(np.percentile(milliseconds, rank), 3) for rank in _PERCENTILES},
            "max": round(milliseconds.max(), 3),
        },
        "detect_fps": round(len(latencies) / sum(latencies), 1),
        "fps": round(len(latencies) / stages.total(), 1),
        "peak_memory_mb": round(_peak_bytes() / 1e6),
        "cameras": _capacity(detector, path, count),
        "machine": f"{platform.system()} {platform.machine()}",
    }


def figures_text(figures: dict[str, Any]) -> str:
    total = sum(figures["stage_ms"].values())
    stages = [[stage, spent, f"{spent / total:.0%}"] for stage, spent in figures["stage_ms"].items()]
    latency = ", ".join(f"{name} {spent:.2f}" for name, spent in figures["detect_ms"].items())
    return "\n".join(
        [
            f"{figures['frames']} frames of {figures['width']}x{figures['height']}, one thread, {figures['machine']}\n",
            table(["Stage", "ms a frame", "Share"], stages),
            f"\nDetection, ms:   {latency}",
            f"Frames a second: {figures['detect_fps']} detecting, {figures['fps']} with decoding",
            f"Peak memory:     {figures['peak_memory_mb']} MB\n",
            _capacity_text(figures["cameras"]),
        ]
    )


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _capacity(detector: Detector, path: Path, count: int) -> dict[str, Any]:
    """Return how many cameras like a video's fit, while their picture is still and while it is as in the video."""
    with VideoFile(path) as video:
        starts = [group.times[0] for group in itertools.islice(video.groups(), _SAMPLED_GROUPS) if group.stands_alone]
        interval = (starts[-1] - starts[0]) / (len(starts) - 1) if len(starts) > 1 else None
        quiet, busy = _quiet_cost(detector, video), _busy_cost(detector, video, count)
    cores = usable_cores()
    return {
        "cores": cores,
        "keyframe_seconds": interval and round(interval, 2),
        "quiet": {"cores_each": round(quiet, 4), "count": math.floor(_QUIET_LOAD * cores / quiet)},
        "busy": {"cores_each": round(busy, 4), "count": math.floor(_BUSY_LOAD * cores / busy)},
    }


def _capacity_text(figures: dict[str, Any]) -> str:
    lines = [
        f"Cameras like this that {figures['cores']} {'core' if figures['cores'] == 1 else 'cores'} can watch, roughly:",
        f"  {figures['quiet']['count']:4} with a still picture, and a keyframe every {_USUAL_KEYFRAME_SECONDS:g} s",
        f"  {figures['busy']['count']:4} as busy as this video, all at once",
    ]
    if (interval := figures["keyframe_seconds"] or 0) > LONGEST_REST_SECONDS:
        lines.append(
            f"This video's keyframes are {interval:.0f} s apart. A camera set like that has every frame decoded, "
            "however still; shorten its keyframe (I-frame) interval."
        )
    return "\n".join(lines)


def _quiet_cost(detector: Detector, video: VideoFile) -> float:
    """Return the share of a core that it takes to decode and look at the first keyframe, again and again."""
    tracker, group, spent = Tracker(detector), next(video.groups()), []
    for number in range(_SETTLING_KEYFRAMES + _TIMED_KEYFRAMES):
        began = time.process_time()
        tracker.update((video.keyframe(group) or next(video.frames())).image, number * _USUAL_KEYFRAME_SECONDS)
        spent.append(time.process_time() - began)
    return sum(spent[_SETTLING_KEYFRAMES:]) / (_TIMED_KEYFRAMES * _USUAL_KEYFRAME_SECONDS)


def _busy_cost(detector: Detector, video: VideoFile, count: int) -> float:
    """Return the share of a core that it takes to decode and track the first frames as fast as they play."""
    tracker, began, seconds = Tracker(detector), time.process_time(), 0.0
    for frame in itertools.islice(video.frames(), count):
        tracker.update(frame.image, seconds := frame.time)
    return (time.process_time() - began) / (seconds + 1 / video.rate)
