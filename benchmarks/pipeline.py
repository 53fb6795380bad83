"""Measures the pipeline against the bare detector, in one run.

    PYTHONPATH=tests python benchmarks/pipeline.py MODEL VIDEO [replay live overload hd network]

VIDEO should be 25 fps, and show the model's objects on the move. Nothing else should be running.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from processes import megabytes, processor_seconds

from keepsight.engine import Detector
from keepsight.stream.client.feed import Feed
from keepsight.stream.media.video import VideoFile
from keepsight.stream.media.writer import VideoWriter
from support.fake_worker import FakeWorker
from support.pipeline import Run, free_port

RATE = 25
SECONDS = 12
SAMPLE = 150  # frames in a video made for one measurement
LIVE = "--realtime", "--loop", "--workers", 2
MEASUREMENTS = "replay", "live", "overload", "hd", "network"


class Bench:
    def __init__(self, model: Path, video: Path, folder: Path) -> None:
        self.model, self.video, self.folder = model, video, folder

    def images(self) -> Iterator[np.ndarray]:
        with VideoFile(self.video) as video:
            yield from (frame.image for frame in video.frames())

    def made(self, name: str, images: Iterator[np.ndarray]) -> Path:
        with VideoWriter(self.folder / name) as writer:
            for number, image in enumerate(itertools.islice(images, SAMPLE)):
                writer.write(image, number / RATE)
        return self.folder / name

    @cached_property
    def alone(self) -> tuple[float, float]:
        """Frames a second of decoding and detecting on one thread, and the median seconds of detecting."""
        detector, searches, began = Detector.load(self.model), [], time.perf_counter()
        for image in self.images():
            started = time.perf_counter()
            detector.detect(image)
            searches.append(time.perf_counter() - started)
        return len(searches) / (time.perf_counter() - began), float(np.median(searches))

    def replay(self) -> None:
        rate, began = self.alone[0], time.time()
        with Run(self.folder, self.model, self.video, "--workers", 2, "--viewer", f"127.0.0.1:{free_port()}") as run:
            run.wait_for(run.frames)
            print(f"first result, with the viewer: {time.time() - began:.1f} s after the command")
        with (
            Run(self.folder, self.model, self.video, "--workers", 2) as run,
            closing(Feed(run.publish, ["status"])) as feed,
        ):
            status = run.wait_for(lambda: (got := feed.poll(1)) and got[1]["state"] == "stopped" and got[1])
        pace = status["sources"][0]["frames"] / (status["last_frame"] - status["first_frame"])
        print(f"replay, 2 workers: {pace:.0f} frames a second, {pace / rate:.2f} times the {rate:.0f} of one thread")

    def measure_live(self, name: str, video: Path, *options: object) -> None:
        """Print what a live source costs."""
        with Run(self.folder, self.model, video, *LIVE, *options) as run:
            run.wait_for(lambda: len(run.status()["workers"]) == 2 and run.source()["frames"] > RATE)
            pids = {role: run.pids(role) for role in ("capture", "worker", "results")}
            before, dropped = {role: sum(map(processor_seconds, pids[role])) for role in pids}, run.source()["dropped"]
            with closing(Feed(run.publish, ["frame"])) as feed:
                delays, until = [], time.monotonic() + SECONDS
                while (left := until - time.monotonic()) > 0:
                    if delivery := feed.poll(left):
                        delays.append(1000 * (time.time() - delivery[1]["time"]))
            spent = {role: sum(map(processor_seconds, pids[role])) - before[role] for role in pids}
            memory = {role: max(megabytes(pid, "VmHWM") for pid in pids[role]) for role in pids}
            dropped = run.source()["dropped"] - dropped
        median, worst = np.percentile(delays, [50, 99])
        print(f"{name}: {len(delays) / SECONDS:.1f} fps, {dropped} dropped, delay {median:.0f} ms, 99% {worst:.0f} ms")
        print("  " + ", ".join(f"{r} {1000 * spent[r] / len(delays):.2f} ms a frame, {memory[r]:.0f} MB" for r in pids))

    def live(self) -> None:
        print(f"one detection: {1000 * self.alone[1]:.1f} ms")
        self.measure_live("live, full search", self.video, "--full-search")

    def overload(self) -> None:
        """One stand-in worker takes ten frames' time for each."""
        listen, search = f"tcp://127.0.0.1:{free_port()}", 10 / RATE
        options = "--realtime", "--loop", "--full-search", "--workers", 0, "--listen", listen
        run = Run(self.folder, self.model, self.video, *options)
        with run, closing(Feed(run.publish, ["frame"])) as feed, FakeWorker(listen) as worker:
            delays = []
            for _ in range(round(SECONDS / search)):
                job = worker.next_job()
                time.sleep(search)
                worker.answer(job)
                delays.append(1000 * (time.time() - run.wait_for(lambda: feed.poll(1))[1]["time"]))
        first, second = map(max, np.array_split(delays, 2))
        print(f"tenfold overload, {1000 * search:.0f} ms a search: longest delay {first:.0f} ms, then {second:.0f} ms")

    def hd(self) -> None:
        self.measure_live(
            "live, 1080p", self.made("hd.mp4", (cv2.resize(image, (1920, 1080)) for image in self.images()))
        )

    def network(self) -> None:
        for size in (640, 480), (1920, 1080):
            images = [cv2.resize(image, size) for image in itertools.islice(self.images(), RATE)]
            began = time.perf_counter()
            jpegs = [cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1] for image in images]
            each = 1000 * (time.perf_counter() - began) / RATE
            raw, small = (sum(frame.nbytes for frame in frames) * 8 / 1e6 for frames in (images, jpegs))
            print(f"{size} at 25 fps: {raw:.0f} Mbit/s raw, {small:.0f} as JPEG, which takes {each:.1f} ms a frame")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("measurements", nargs="*")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.model, arguments.video, Path(scratch))
        for measurement in arguments.measurements or MEASUREMENTS:
            getattr(bench, measurement)()
