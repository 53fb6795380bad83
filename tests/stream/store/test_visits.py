"""When an object was last seen, and the sums over its visits."""

import csv
import json
import shutil
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.monitoring.names import Names
from keepsight.stream.store.database import hold_folder, open_for_reading
from keepsight.stream.store.drawn import read_drawn, update_drawn
from keepsight.stream.store.journal import Journal
from keepsight.stream.store.reading import read_events
from keepsight.stream.store.reports import report
from keepsight.stream.store.retention import RetentionLimits, prune
from keepsight.stream.store.visits import History, read_history
from keepsight.stream.wire.requests import EventFilter, GetReport, VisitFilter
from support.cli import keepsight

SAMPLES = Path(__file__).parents[2] / "samples"
MIDNIGHT = datetime(2024, 10, 27, tzinfo=UTC).timestamp()  # an hour later, summer time ends in Paris
HOUR = 3600


def visit(track, first, last, label="van", reason="left", **stays):
    """Times are hours after `MIDNIGHT`."""
    stays = {zone: [[MIDNIGHT + HOUR * hour for hour in stay] for stay in own] for zone, own in stays.items()}
    return {
        "type": "end",
        "source": "yard",
        "track": track,
        "label": label,
        "zones": [],
        "first_seen": MIDNIGHT + HOUR * first,
        "last_seen": MIDNIGHT + HOUR * last,
        "zone_seconds": {zone: sum(stop - start for start, stop in own) for zone, own in stays.items()},
        "zone_stays": stays,
        "reason": reason,
    }


def crossing(hour, direction):
    fields = {"type": "update", "source": "yard", "track": 1, "label": "van", "zones": [], "line": "gate"}
    return fields | {"time": MIDNIGHT + HOUR * hour, "direction": direction}


@pytest.fixture
def journal(tmp_path):
    """Track 2 was hidden, so it ended after track 1 though it was seen before. Track 4 is open."""
    with closing(Journal(tmp_path, durable=False)) as journal:
        journal.write([crossing(0.6, "left"), crossing(1.2, "right"), crossing(1.3, "left")])
        ended = [
            visit(1, 0.5, 3, kerb=[(0.5, 0.75), (2, 2.25)]),
            visit(2, 1, 2.5, kerb=[(1, 2.5)]),
            visit(3, 0, 1, "=bin"),
        ]
        journal.write(ended, [visit(4, 4, 5, "=bin", "interrupted")])
        yield journal


def latest(folder, limit=100, older_than=None, **filters):
    with read_history(folder) as history:
        return history.latest(VisitFilter(**filters), limit, older_than)


def sums(folder, *by, **question):
    with read_history(folder) as history:
        return [tuple(row.values()) for row in report(history, GetReport(by=by, **question))]


@pytest.mark.parametrize(
    ("filters", "tracks"),
    [
        ({}, [4, 1, 2, 3]),
        ({"label": "van", "limit": 1}, [1]),
        ({"zone": "kerb"}, [2, 1]),
        ({"source": "hall"}, []),
        ({"start": MIDNIGHT + 2.75 * HOUR}, [4, 1]),
        ({"stop": MIDNIGHT + 0.75 * HOUR}, [1, 3]),
        ({"zone": "kerb", "start": MIDNIGHT + HOUR, "stop": MIDNIGHT + 1.5 * HOUR}, [2]),
        ({"older_than": (MIDNIGHT + 3 * HOUR, "yard", 1), "limit": 1}, [2]),
    ],
)
def test_visits_go_by_when_the_object_was_seen(tmp_path, journal, filters, tracks):
    assert [found["track"] for found in latest(tmp_path, **filters)] == tracks


def test_an_open_track_is_going_on_only_while_a_pipeline_runs_and_is_listed_once(tmp_path, journal):
    with hold_folder(tmp_path):
        assert [(found["open"], found.get("reason")) for found in latest(tmp_path, 1)] == [(True, None)]
    before = [(found["track"], found["open"], found["reason"], found["seen_until"]) for found in latest(tmp_path)]
    journal.write(journal.interrupted())
    assert before == [(one["track"], one["open"], one["reason"], one["seen_until"]) for one in latest(tmp_path)]
    assert before[0] == (4, False, "interrupted", MIDNIGHT + 5 * HOUR)


def test_the_last_sighting_is_found_behind_any_number_of_later_visits(tmp_path, journal):
    journal.write([visit(track, 6, 7, "car") for track in range(5, 3000)])
    assert [found["track"] for found in latest(tmp_path, 1, label="van")] == [1]


def test_history_goes_by_present_names(tmp_path, journal):
    names = Names(
        objects={"van": "=bin", "=bin": "van"}, zones={"yard": {"kerb": "gutter"}}, lines={"yard": {"gate": "in"}}
    )
    update_drawn(tmp_path / "zones.json", lambda drawn: drawn.model_copy(update={"names": names}))
    assert [(found["track"], found["label"]) for found in latest(tmp_path, label="van")] == [(4, "van"), (3, "van")]
    assert [event["label"] for event in read_events(tmp_path, EventFilter(label="=bin", type="end"))] == ["=bin"] * 2
    assert [found["track"] for found in latest(tmp_path, zone="gutter")] == [2, 1] and not latest(tmp_path, zone="kerb")
    assert sums(tmp_path, "zone") == [("gutter", 2, 2 * HOUR, 0)] and sums(tmp_path, "line")[0] == ("in", "left", 2)
    with read_history(tmp_path) as history:
        assert history.choices() == {"source": ["yard"], "label": ["=bin", "van"], "zone": ["gutter"], "identity": []}


def test_sums(tmp_path, journal):
    assert sums(tmp_path, "object") == [("=bin", 2, 2 * HOUR, 0), ("van", 2, 4 * HOUR, 3)]
    assert sums(tmp_path, "zone", "source") == [("kerb", "yard", 2, 2 * HOUR, 0)]
    assert sums(tmp_path, "line") == [("gate", "left", 2), ("gate", "right", 1)]
    assert sums(tmp_path, "object", start=MIDNIGHT + 1.25 * HOUR, stop=MIDNIGHT + 2 * HOUR) == [
        ("van", 2, 1.5 * HOUR, 1)
    ]
    assert sums(tmp_path, "day", label="van", time_zone="Atlantic/Cape_Verde") == [
        ("2024-10-26", 1, 0.5 * HOUR, 1),
        ("2024-10-27", 1, 3.5 * HOUR, 2),
    ]


def test_events_that_are_not_saved_yet_count_once_and_removed_ones_no_longer(tmp_path, journal):
    ending = visit(4, 4, 5, "=bin") | {"identity": "Ann's", "stored": time.time()}
    unsaved = [visit(3, 0, 1, "=bin") | {"seq": 6, "stored": time.time()}, ending | {"seq": 7}]
    with closing(open_for_reading(tmp_path)) as store:
        history = History(store, Names(), [ending], unsaved)
        assert [found["track"] for found in history.latest(VisitFilter())] == [4, 1, 2, 3]
        assert [found["track"] for found in history.latest(VisitFilter(identity="Ann's"))] == [4]
        assert report(history, GetReport(label="=bin"))[0]["visits"] == 2
    prune(tmp_path, RetentionLimits(seconds=60, size=1e9), time.time() + 61)
    assert sums(tmp_path, "object") == [("=bin", 1, HOUR, 0)]


def test_joined_objects_are_summed_as_one(tmp_path, journal):
    update_drawn(
        tmp_path / "zones.json", lambda drawn: drawn.model_copy(update={"names": Names(objects={"=bin": "van"})})
    )
    assert sums(tmp_path, "object", label="van") == [("van", 4, 6 * HOUR, 3)] and not sums(
        tmp_path, "day", label="=bin"
    )


def test_the_hour_that_comes_twice_is_two_rows(tmp_path, journal):
    assert sums(tmp_path, "hour", zone="kerb", time_zone="Europe/Paris") == [
        ("2024-10-27T02:00+02:00", 1, 0.25 * HOUR, 0),
        ("2024-10-27T02:00+01:00", 1, HOUR, 0),
        ("2024-10-27T03:00+01:00", 0, 0.75 * HOUR, 0),
    ]
    with pytest.raises(KeepsightError, match="no time zone"):
        sums(tmp_path, "hour", time_zone="Europe/Parys")


def test_the_command_prints_tables_csv_and_visits(tmp_path, journal):
    def printed(*options):
        return keepsight("events", "--data", tmp_path, *options)

    assert printed("--by", "line").out.split("\n")[1].split() == ["gate", "left", "2"]
    assert list(csv.reader(printed("--by", "Object, source", "--csv").out.splitlines()))[:2] == [
        ["object", "source", "visits", "seconds", "crossings"],
        ["'=bin", "yard", "2", "7200.0", "0"],
    ]
    assert json.loads(printed("--last-seen", "--label", "van").out)["track"] == 1
    never = printed("--last-seen", "--label", "vam")
    assert never.out == "" and "No stored visit matches" in never.err
    assert len(printed("--visits").out.splitlines()) == 4
    assert "choose from object" in printed("--by", "week").err
    assert "choose one of" in printed("--by", "day", "--type", "new").err


def test_the_first_releases_visits_are_found_before_and_after_migration(tmp_path):
    folder = shutil.copytree(SAMPLES / "data-v1", tmp_path / "data")
    before = latest(folder), sums(folder, "zone")
    Journal(folder, durable=False).close()
    assert before == (latest(folder), sums(folder, "zone"))
    (robot,) = latest(folder, label="robot", zone="left", stop=time.time())
    assert sums(folder, "zone", label="robot") == [("left", 1, round(robot["zone_seconds"]["left"], 1), 0)]


def test_the_second_formats_data_folder_opens(tmp_path):
    folder = shutil.copytree(SAMPLES / "data-v2", tmp_path / "data")
    drawn = read_drawn(folder / "zones.json")
    assert (list(drawn.lines["desk"]), drawn.rules["missing"].object) == (["middle"], "robot")
    assert sums(folder, "line") == [("middle", "right", 1)]
    with closing(Journal(folder, durable=False)) as journal:
        assert journal.rule_states("desk")["missing"]["active"]
