"""Raises alerts while receivers go down and processes are killed, and checks that every stored alert arrives in order.

    PYTHONPATH=tests python benchmarks/delivery.py MODEL [--minutes 10] [--seed 0]

MODEL knows the demo scene. The destinations are a webhook and a phone URL, so the `notify` extra is needed.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from keepsight.stream.store.reading import read_events
from keepsight.stream.wire.requests import EventFilter
from keepsight.tools.demo import scene
from keepsight.tools.table import table
from support import filming
from support.pipeline import Run
from support.receivers import web_server

RULES = 7
"""Each has a name of its own, by which a phone message, which has no `seq`, is told from its neighbours."""
SETTINGS = """
data = "data"
tracking.leave_seconds = 0.5
[webhook]
url = "http://{hook}"
pictures = true
[notify]
urls = ["json://{phone}"]
types = ["alert"]
""" + "".join(f'[rules.rule-{number}]\nwhen = "present"\nobject = "robot"\n' for number in range(RULES))
ANSWERS = 200, 200, 503, 429, None  # None hangs up
VICTIMS = None, None, "delivery", "delivery", "results", "capture", "everything"
LONGEST_STEP_SECONDS = 6


class Receiver:
    def __init__(self) -> None:
        self.status: int | None = 200
        self.taken: list[dict] = []

    def __call__(self, body: dict) -> int | None:
        if (status := self.status) == 200:
            self.taken.append(body)
        return status


def without_repeats(items: list) -> list:
    return [item for item, before in zip(items, [None, *items], strict=False) if item != before]


def soak(model: Path, seconds: float, chance: random.Random, folder: Path) -> bool:
    robot, desk = (scene.compose(poses, size=(320, 240))[0] for poses in ([scene.Pose("robot", 80, 110)], []))
    filming.write_video(video := folder / "desk.mp4", [robot] * 30 + [desk] * 45)
    hook, phone, kills = Receiver(), Receiver(), Counter[str]()
    with ExitStack() as stack:
        (hook_address, _), (phone_address, _) = (stack.enter_context(web_server(one)) for one in (hook, phone))
        (settings := folder / "soak.toml").write_text(SETTINGS.format(hook=hook_address, phone=phone_address))

        def start() -> Run:
            options = "--config", settings, "--realtime", "--loop", "--max-fps", 10
            run = stack.enter_context(Run(folder, model, video, *options))
            run.wait_for(run.frames)
            return run

        run, deadline = start(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            hook.status, phone.status = chance.choices(ANSWERS, k=2)
            time.sleep(chance.uniform(0, LONGEST_STEP_SECONDS))
            if victim := chance.choice(VICTIMS):
                kills[victim] += 1
            if victim == "everything":
                run.stop(signal.SIGKILL)
                run = start()
            elif victim:
                with suppress(IndexError, ProcessLookupError):  # it is not back yet from the last time
                    os.kill(run.pids(victim)[0], signal.SIGKILL)
        hook.status = phone.status = 200
        run.wait_for(lambda: [one["waiting"] for one in run.status()["destinations"]] == [0, 0], 120)
        run.stop()
    print(f"Killed: {dict(kills)}")
    return report(list(read_events(folder / "data", EventFilter(type="alert"))), hook.taken, phone.taken)


def report(stored: list[dict], posts: list[dict], messages: list[dict]) -> bool:
    posts = [post for post in posts if post["type"] == "alert"]
    rows = []
    for name, wanted, got, pictures in (
        ("webhook", "seq", [post["seq"] for post in posts], ["picture" in post for post in posts]),
        ("phone", "rule", [one["title"] for one in messages], [bool(one["attachments"]) for one in messages]),
    ):
        arrived = without_repeats(got)
        whole = arrived == [alert[wanted] for alert in stored]
        rows.append((name, len(stored), len(arrived), len(got) - len(arrived), pictures.count(False), str(whole)))
    print(table(("destination", "alerts stored", "arrived", "repeats", "without a picture", "all, in order"), rows))
    return bool(stored) and all(row[-1] == "True" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = soak(arguments.model, 60 * arguments.minutes, random.Random(arguments.seed), Path(scratch))
    raise SystemExit(0 if passed else 1)
