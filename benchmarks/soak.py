"""Watches four sources while things go wrong, and reports whether memory and open files stay flat.

    PYTHONPATH=tests python benchmarks/soak.py MODEL [--minutes 20]

MODEL knows the demo scene. Two sources are RTSP cameras, so mediamtx and ffmpeg must be on the PATH. Capture and
results are killed only at the start, and one worker never is: a restart would hide a leak.
"""

import argparse
import itertools
import os
import signal
import statistics
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from processes import megabytes, open_files

from keepsight.tools.table import table
from support import footage
from support.pipeline import Program, Run, free_port
from support.rtsp import RtspCamera

FAULT_SECONDS = 8  # each fault lasts this long, and as long again passes before the next
GROWTH_ALLOWED = 1.05
FILES_ALLOWED = 4  # a connection or a snapshot may be open at the moment of looking

Fault = Callable[[], None]


def pause(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    time.sleep(FAULT_SECONDS)
    os.kill(pid, signal.SIGCONT)


def faults(run: Run, subscriber: Program, cameras: list[RtspCamera], videos: list[Path]) -> list[Fault]:
    sizes = itertools.cycle(videos)

    def restart_camera() -> None:
        cameras[0].stop()
        time.sleep(FAULT_SECONDS)
        cameras[0].start(next(sizes))

    return [
        lambda: os.kill(run.pids("worker")[-1], signal.SIGKILL),
        restart_camera,
        lambda: pause(subscriber.process.pid),
        lambda: pause(cameras[1].feeder.pid),
        lambda: os.kill(run.pids("worker")[-1], signal.SIGSTOP),
    ]


def soak(model: Path, seconds: float, folder: Path) -> bool:
    walk = footage.walk(folder / "walk.mp4")
    videos = [footage.still(folder / "larger.mp4", (480, 360)), walk]
    viewer = f"127.0.0.1:{free_port()}"
    (folder / "soak.toml").write_text("storage = { clips = true, max_gigabytes = 0.01 }")
    with RtspCamera(folder) as first, RtspCamera(folder) as second:
        first.start(walk)
        second.start(walk)
        sources = first.url, second.url, f"a={walk}", f"b={videos[0]}", "--realtime", "--loop", "--max-fps", 5
        options = "--workers", 2, "--data", folder / "data", "--viewer", viewer, "--config", folder / "soak.toml"
        run = Run(folder, model, *sources, *options)
        with run, Program(folder, "subscribe", run.publish, "--since", 0) as subscriber:
            run.wait_for(run.frames)
            began, readings = time.monotonic(), defaultdict(list)
            crashes = [lambda role=role: os.kill(run.pids(role)[0], signal.SIGKILL) for role in ("capture", "results")]
            plan = itertools.chain(crashes, itertools.cycle(faults(run, subscriber, [first, second], videos)))
            count = 0
            while (share := (time.monotonic() - began) / seconds) < 1:
                next(plan)()
                count += 1
                time.sleep(FAULT_SECONDS)
                urllib.request.urlopen(f"http://{viewer}/metrics").close()
                measured = {role: run.pids(role)[0] for role in ("capture", "results", "worker", "viewer")}
                for role, pid in (measured | {"supervisor": run.process.pid}).items():
                    readings[role, int(4 * share)].append((megabytes(pid), open_files(pid)))
            status, events = run.status(), run.events()
            subscriber.wait_for(lambda: len(subscriber.output()) >= len(events))
            whole = subscriber.output()[: len(events)] == events
    print(f"{count} faults, {len(events)} events, {len(run.frames())} frames; the subscriber got every event: {whole}")
    print(status["counters"], [(process["role"], process["restarts"]) for process in status["processes"]])
    return report(readings) and whole


def report(readings: dict[tuple[str, int], list[tuple[float, int]]]) -> bool:
    """Compare the second quarter, when buffers have filled, with the last."""
    rows = []
    for role in dict.fromkeys(role for role, _ in readings):
        early, late = (list(map(statistics.median, zip(*readings[role, part], strict=True))) for part in (1, 3))
        rows.append((role, early[0], late[0], int(early[1]), int(late[1])))
    print(table(("process", "MB early", "MB late", "files early", "files late"), rows))
    return all(row[2] <= GROWTH_ALLOWED * row[1] and row[4] <= row[3] + FILES_ALLOWED for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(0 if soak(arguments.model, 60 * arguments.minutes, Path(scratch)) else 1)
