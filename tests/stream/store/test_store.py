import os
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.logs import Trouble
from keepsight.stream.monitoring.names import Names
from keepsight.stream.store.database import hold_folder, open_for_reading
from keepsight.stream.store.drawn import read_drawn
from keepsight.stream.store.journal import Journal
from keepsight.stream.store.layout import file_name, read_media
from keepsight.stream.store.reading import read_events, select_events
from keepsight.stream.store.retention import RetentionLimits, keep_within, prune
from keepsight.stream.store.uptime import Uptime
from keepsight.stream.wire.requests import EventFilter
from support.cli import keepsight

SAMPLES = Path(__file__).parents[2] / "samples"


def event(kind="new", track=1, source="door", **fields):
    return {"type": kind, "source": source, "track": track, "label": "mug", "zones": []} | fields


def stored(folder, **filters):
    return [found["seq"] for found in read_events(folder, EventFilter(**filters))]


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path, durable=False)) as journal:
        yield journal


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"source": "x' OR 1 --"}, [5]),
        ({"label": "van"}, [5]),
        ({"zone": "gate"}, [2, 3, 4]),
        ({"zone": "gat"}, []),
        ({"identity": "Ann's"}, [1, 2, 3, 4]),
        ({"identity": "named late"}, [5]),
        ({"type": "update", "newest_first": True}, [3, 2]),
        ({"after": 1, "before": 4}, [2, 3]),
        ({"stop": 1e9}, []),
        ({"start": 1e9, "track": 1, "source": "door"}, [1, 2, 3, 4]),
    ],
)
def test_filters(tmp_path, journal, filters, numbers):
    journal.write([event(), event("update", zones=["gate"]), event("update", exited=["gate"], identity="Ann's")])
    journal.write([event("end", zone_seconds={"gate": 1}), event(source="x' OR 1 --", label="van")])
    journal.name_track("x' OR 1 --", 1, "named late")
    assert stored(tmp_path, **filters) == numbers


def test_numbers_go_on_after_a_crash_and_after_retention_has_removed_all(tmp_path, journal):
    endings = [event("end", track, reason="interrupted") for track in (1, 2)]
    journal.write([event(track=journal.next_track("door")) for _ in range(2)], endings)
    journal.write([event("end", 1)], endings[1:])
    prune(tmp_path, RetentionLimits(seconds=60, size=1e9), time.time() + 61)
    assert stored(tmp_path) == []
    with closing(Journal(tmp_path, durable=False)) as later:
        assert (later.seq, later.next_track("door"), later.next_track("yard")) == (3, 3, 1)
        assert later.interrupted() == endings[1:] and later.id == journal.id and later.run != journal.run


def test_events_that_the_disk_refuses_are_numbered_found_and_stored_later(tmp_path, journal):
    journal.write([event(track=journal.next_track("door"))])
    with closing(sqlite3.connect(tmp_path / "events.sqlite")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        assert journal.write([event(track=journal.next_track("door"), zones=["gate"])])[0]["seq"] == 2
        assert journal.errors.count == 1 and stored(tmp_path) == [1]
        unsaved = [waiting | {"stored": when} for waiting, when in journal.unsaved]
        with closing(open_for_reading(tmp_path)) as reader, closing(Journal(tmp_path, durable=False)) as after_crash:
            assert [found["seq"] for found in select_events(reader, Names(), EventFilter(), unsaved=unsaved)] == [1, 2]
            assert [
                found["seq"] for found in select_events(reader, Names(), EventFilter(zone="gate"), unsaved=unsaved)
            ] == [2]
            assert (after_crash.seq, after_crash.next_track("door")) == (2, 3)
    journal.close()
    assert stored(tmp_path) == [1, 2]


def test_retention_removes_the_oldest_pictures_first_and_events_only_if_they_are_too_many(tmp_path, journal):
    journal.write([event(padding="x" * 1000) for _ in range(2000)])
    (tmp_path / "media").mkdir()
    for age in range(10):
        (picture := tmp_path / "media" / f"{age}.jpg").write_bytes(bytes(1_000_000))
        os.utime(picture, (0, time.time() - 100 * age))

    def kept(seconds, size):
        prune(tmp_path, RetentionLimits(seconds, size), time.time())
        return sorted(int(path.stem) for path in (tmp_path / "media").iterdir()), stored(tmp_path)

    assert kept(750, 1e9) == (list(range(8)), list(range(1, 2001)))
    assert kept(750, 7.5e6) == (list(range(4)), list(range(1, 2001)))
    pictures, events = kept(750, 3e6)
    assert pictures == [0] and events[0] > 1 and events[-1] == 2000


DAY = 86_400


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("jump", [20 * 365 * DAY, 30 * DAY, -30 * DAY])
def test_a_jump_of_the_clock_erases_nothing_and_old_history_still_expires(tmp_path, journal, jump, restarted):
    journal.write([event()])
    (tmp_path / "media").mkdir()
    (picture := tmp_path / "media" / "1.jpg").touch()
    began, limits, uptime = time.time(), RetentionLimits(10 * DAY, 1e9), Uptime(tmp_path, 10 * DAY)
    uptime.advance(began, 0)
    if restarted:
        uptime = Uptime(tmp_path, 10 * DAY)

    def kept_after(days):
        uptime.advance(now := began + jump + days * DAY, days * DAY)
        prune(tmp_path, limits, now, uptime.spans)
        return stored(tmp_path), picture.exists()

    assert kept_after(0) == kept_after(8) == ([1], True)
    assert kept_after(11 if jump > 0 else 41) == ([], False)


def test_a_pipeline_that_starts_years_ahead_keeps_a_folder_from_the_first_release(tmp_path, monkeypatch):
    folder = shutil.copytree(SAMPLES / "data-v1", tmp_path / "data")
    events = list(read_events(folder, EventFilter()))
    os.utime(folder / "events.sqlite", (0, events[-1]["stored"]))
    monkeypatch.setattr(time, "time", lambda: 4e9)
    (stopping := threading.Event()).set()
    for _ in range(2):
        keep_within(folder, RetentionLimits(30 * DAY, 1e9), stopping, Trouble())
    assert list(read_events(folder, EventFilter())) == events


def test_a_store_is_read_where_no_index_file_can_be_made(tmp_path):
    folder = shutil.copytree(SAMPLES / "data-v1", tmp_path / "data")
    (folder / "events.sqlite-shm").symlink_to("missing/index")  # unlike a read-only folder, this stops root too
    assert stored(folder)[:2] == [1, 2]


def test_one_pipeline_holds_a_folder(tmp_path):
    with (
        hold_folder(tmp_path / "new"),
        pytest.raises(KeepsightError, match="another pipeline"),
        hold_folder(tmp_path / "new"),
    ):
        pass
    with hold_folder(tmp_path / "new"):
        assert (tmp_path / "new").is_dir()


def test_a_missing_damaged_or_newer_store_is_refused(tmp_path):
    assert "holds no events" in keepsight("events", "--data", tmp_path).complaint
    with closing(sqlite3.connect(tmp_path / "events.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    assert "later release" in keepsight("events", "--data", tmp_path).complaint
    (tmp_path / "events.sqlite").write_text("damaged" * 100)
    assert "not a database" in keepsight("events", "--data", tmp_path).complaint


def test_any_name_is_one_file_of_its_own(tmp_path):
    names = [file_name(text) for text in ("..", ".", "%2E", "a/b", "a%2Fb", "車" * 200, "車" * 199, "a\0")]
    for name in names:
        (tmp_path / name).mkdir()
    assert sorted(os.listdir(tmp_path)) == sorted(names)
    assert read_media(tmp_path, __file__) == read_media(tmp_path, "media/\0") == b""


def test_the_first_releases_data_folder_opens(tmp_path):
    folder = shutil.copytree(SAMPLES / "data-v1", tmp_path / "data")
    (end,) = read_events(folder, EventFilter(type="end", label="robot", zone="left"))
    assert end["reason"] == "left" and list(read_drawn(folder / "zones.json").sources["walk.mp4"].zones) == ["left"]
    with closing(Journal(folder, durable=False)) as journal:
        assert journal.seq == stored(folder)[-1]
        assert journal.next_track("walk.mp4") == len(stored(folder, type="new")) + 1
