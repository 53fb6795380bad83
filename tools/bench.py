"""Times one detector on one video, stage by stage."""

import itertools
import platform
import resource
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.engine import Detector
from keepsight.stream.media.video import VideoFile

from . import capacity
from .table import table

_PERCENTILES = (50, 90, 99)
_MILLISECONDS = 1000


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
        "cameras": capacity.measure(detector, path, count),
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
            capacity.describe(figures["cameras"]),
        ]
    )


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
