"""Times the questions that Review asks of a year's history.

Four cameras see five objects. Each visit is a `new`, an `update` and an `end`; half of them enter a zone, and a quarter
cross a line. The store is made in FOLDER, unless it is there already.

python benchmarks/history.py FOLDER [--events 1000000]
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from keepsight.stream.records import Record
from keepsight.stream.store.database import open_for_writing
from keepsight.stream.store.layout import DATABASE
from keepsight.stream.store.reports import report
from keepsight.stream.store.visits import History, read_history
from keepsight.stream.wire.requests import GetReport, VisitFilter

YEAR = 365 * 86_400
BEGINNING = 1_735_689_600
PAGE = 50
GROUPINGS = ("object", "object,day", "object,hour", "zone,day", "line,day", "object,source,zone,day")


def events(visits: int) -> Iterator[Record]:
    chance = random.Random(0)
    for track in range(visits):
        first = BEGINNING + YEAR * track / visits
        last = first + chance.expovariate(1 / 60)
        label = chance.choice(["van", "car", "bin", "bike", "cat"]) if track else "rare"
        zones = chance.choice([[], [], ["kerb"], ["gate"]])
        common = {"source": f"camera-{track % 4}", "track": track, "label": label, "zones": zones}
        common |= {"score": 0.9, "box": [10.0, 20.0, 64.0, 80.0], "snapshot": f"media/camera/{track}.jpg"}
        crossing = {"line": "drive", "direction": "left"} if chance.random() < 1 / 4 else {}
        yield common | {"type": "new", "time": first}
        yield common | {"type": "update", "time": first} | crossing
        stay = {
            "zone_seconds": dict.fromkeys(zones, last - first),
            "zone_stays": {one: [[first, last]] for one in zones},
        }
        yield common | {"type": "end", "time": last, "first_seen": first, "last_seen": last, "reason": "left"} | stay


def fill(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = (
        (one["time"], one["type"], one["source"], one["track"], one["label"], json.dumps(one))
        for one in events(count // 3)
    )
    with closing(open_for_writing(folder, durable=False)) as store, store:
        store.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if not (arguments.folder / DATABASE).exists():
        fill(arguments.folder, arguments.events)
    questions: dict[str, Callable[[History], object]] = {"the filters' names": History.choices}
    for by in GROUPINGS:
        questions[f"report by {by}"] = partial(report, wanted=GetReport.model_validate({"by": tuple(by.split(","))}))
    for filters in {}, {"label": "rare"}, {"label": "rare", "zone": "gate"}, {"identity": "x"}, {"stop": BEGINNING + 9}:
        questions[f"visits {filters}"] = partial(History.latest, wanted=VisitFilter.model_validate(filters), limit=PAGE)
    for name, question in questions.items():
        began = time.process_time()
        with read_history(arguments.folder) as history:
            question(history)
        print(f"{time.process_time() - began:5.2f} CPU seconds  {name}")


if __name__ == "__main__":
    main()
