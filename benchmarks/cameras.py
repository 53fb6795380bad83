"""Measures what a camera costs, as the processor time of all the pipeline's processes.

    PYTHONPATH=tests python benchmarks/cameras.py MODEL VIDEO [busy quiet many] [--cameras N] [--keep FOLDER]

busy   VIDEO with --realtime, against the same with --full-search.
quiet  One still 1080p H.264 camera over RTSP, against ffmpeg decoding the same stream at the same time.
many   N such cameras, or 32. Then an object arrives on one, just after a keyframe, which is the worst moment.

VIDEO's first frame must show one of the model's objects. The cameras need mediamtx and ffmpeg on the PATH. A folder
given to `--keep` saves their video for the next run.
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2
from processes import megabytes, processor_seconds

from keepsight.stream.media.video import VideoFile
from keepsight.tools.demo import scene
from support.pipeline import Run, free_port
from support.rtsp import RtspCamera, Stage

SECONDS = 20
GROUP = 50  # frames from one keyframe to the next, at 25 fps
CUE, ARRIVAL, CODA = 2 * GROUP, 2 * GROUP + 2, 3 * GROUP
BIT_RATE = "2M"
NOISE = 3  # as ffmpeg's filter counts it
MEASUREMENTS = "busy", "quiet", "many"


class Bench:
    def __init__(self, model: Path, video: Path, folder: Path, kept: Path, count: int) -> None:
        self.model, self.video, self.folder, self.kept, self.count = model, video, folder, kept, count

    @cached_property
    def footage(self) -> Path:
        """A noisy, still scene at a constant bit rate, so that only a keyframe can show the arrival."""
        path, back, front = (
            self.kept / f"still-{self.video.stem}.mp4",
            self.folder / "back.png",
            self.folder / "front.png",
        )
        if not path.exists():
            with VideoFile(self.video) as video:
                cv2.imwrite(front, next(video.frames()).image)
            cv2.imwrite(back, cv2.resize(scene.compose([])[0], (1920, 1080), interpolation=cv2.INTER_CUBIC))
            painting = (
                f"[0]format=yuv420p,loop=-1:1[back];[back][1]overlay=900:400:enable='gte(n,{ARRIVAL})',"
                f"noise=c0s={NOISE}:c0f=t"
            )
            encoding = (
                f"-frames:v {CODA + GROUP} -c:v libx264 -preset veryfast -g {GROUP} -sc_threshold 0 -bf 0 "
                f"-b:v {BIT_RATE} -minrate {BIT_RATE} -maxrate {BIT_RATE} -bufsize {BIT_RATE} "
                "-x264-params filler=1:qpmin=23 -colorspace bt709"
            )
            command = ["ffmpeg", "-v", "error", "-i", back, "-i", front, "-filter_complex", painting]
            subprocess.run([*command, *encoding.split(), path], check=True, stdin=subprocess.DEVNULL)
        return path

    @contextmanager
    def cameras(self) -> Iterator[tuple[str, str, Stage]]:
        """Give the addresses of a stream that stays still and of one that changes on cue, and the latter's stage."""
        footage = self.footage
        with RtspCamera(self.folder) as server:
            server.serve()
            still, door = server.url + "-still", server.url
            with Stage(still, footage, CUE, CODA), Stage(door, footage, CUE, CODA) as stage:
                yield still, door, stage

    def run(self, *arguments: object) -> Run:
        return Run(self.folder, self.model, *arguments, "--workers", 2, "--viewer", f"127.0.0.1:{free_port()}")

    def busy(self) -> None:
        cores = []
        for options in ["--full-search"], []:
            with self.run(self.video, "--realtime", "--loop", *options) as run:
                run.wait_for(lambda run=run: len(run.status()["workers"]) == 2 and run.source()["frames"])
                before = run.source()
                cores.append(measure(f"busy, {'full search' if options else 'planned'}", roles_of(run)).total())
                print(f"  {run.source()['dropped'] - before['dropped']} frames dropped")
        print(f"a busy camera costs {cores[1] / cores[0]:.2f} of a full search")

    def quiet(self) -> None:
        with self.cameras() as (still, _, _), self.run(still) as run:
            command = f"ffmpeg -v fatal -threads 1 -rtsp_transport tcp -i {still} -f null -".split()
            with subprocess.Popen(command, stdin=subprocess.DEVNULL) as peer:
                try:
                    wait_for_rest(run)
                    cores = measure("one quiet camera", roles_of(run) | {peer.pid: "ffmpeg"})
                finally:
                    peer.kill()
            print(f"  {sum(map(megabytes, roles_of(run))):.0f} MB in all, of which capture {memory_of(run):.0f}")
        print(f"a quiet camera costs {(cores.total() - cores['ffmpeg']) / cores['ffmpeg']:.2f} of ffmpeg's decoding")

    def many(self) -> None:
        with self.cameras() as (still, door, stage):
            with self.run(still) as run:
                wait_for_rest(run)
                alone = sum(map(megabytes, roles_of(run)))
            with self.run(f"door={door}", *(f"still-{number}={still}" for number in range(1, self.count))) as run:
                wait_for_rest(run)
                cores = measure(f"{self.count} quiet cameras", roles_of(run)).total()
                memory = sum(map(megabytes, roles_of(run)))
                each = (memory - alone) / (self.count - 1)
                print(f"  {cores:.2f} cores; {memory:.0f} MB in all, {each:.0f} for each more")
                told = len(run.events("new"))
                stage.go()
                event = run.wait_for(lambda: [one for one in run.events("new")[told:] if one["source"] == "door"])[0]
                heard, arrived = time.time(), stage.sent[ARRIVAL]
                print(f"an arrival is reported after {heard - arrived:.2f} s, dated {event['time'] - arrived:+.2f} s")
                print("  times offline:", dict(Counter(event["reason"] for event in run.events("offline"))) or 0)


def roles_of(run: Run) -> dict[int, str]:
    return {run.process.pid: "supervisor"} | {one["pid"]: one["role"] for one in run.status()["processes"]}


def memory_of(run: Run) -> float:
    return megabytes(run.pids("capture")[0])


def wait_for_rest(run: Run) -> None:
    def rests() -> bool:
        time.sleep(1)
        status = run.status()
        return len(status["workers"]) == 2 and all(source["resting"] for source in status["sources"])

    run.wait_for(rests)


def measure(name: str, roles: dict[int, str]) -> Counter:
    """Print and return the share of a core that each role takes."""
    before, began = {pid: processor_seconds(pid) for pid in roles}, time.monotonic()
    time.sleep(SECONDS)
    cores: Counter = Counter()
    for pid, role in roles.items():
        cores[role] += (processor_seconds(pid) - before[pid]) / (time.monotonic() - began)
    print(f"{name}, in cores:", ", ".join(f"{role} {share:.4f}" for role, share in cores.items()))
    return cores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("measurements", nargs="*")
    parser.add_argument("--cameras", type=int, default=32)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            arguments.model, arguments.video, Path(scratch), arguments.keep or Path(scratch), arguments.cameras
        )
        for measurement in arguments.measurements or MEASUREMENTS:
            getattr(bench, measurement)()
