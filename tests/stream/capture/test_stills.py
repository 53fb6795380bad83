"""Folders of stills: their order and times, and watching one."""

import os
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from keepsight.engine import KeepsightError
from keepsight.stream.capture.inbox import Inbox
from keepsight.stream.capture.player import Player
from keepsight.stream.capture.watcher import Pace, Watcher
from keepsight.stream.media.stills import list_stills
from keepsight.stream.monitoring.clock import Clock
from keepsight.stream.results.ordering import Reorder
from keepsight.stream.store.ledger import Ledger
from keepsight.stream.wire.link import Notice, Searched
from support.reading import Reading, settings_for

EIGHT = datetime(2026, 3, 14, 8).timestamp()


def still(path, shade=0, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 10 + shade).save(path, **({"exif": exif} if tags else {}))
    return path


def times(folder):
    return [round(one.time - EIGHT, 2) for one in list_stills(folder)]


def test_day_folders_are_one_source_and_a_link_or_copy_is_read_once(tmp_path, caplog):
    for name in "13.03.2026/08-00-00", "01.04.2026/08-00-00", "14.03.2026/08-00-00-1", "14.03.2026/08-00-00-2":
        last = still(tmp_path / f"{name}.jpg")
    (tmp_path / "lastsnap.jpg").symlink_to(last)
    (tmp_path / "today").symlink_to(last.parent)
    shutil.copy(last, tmp_path / "camera1.jpg")
    expected = [-86_400, 0, 0.04, datetime(2026, 4, 1, 8).timestamp() - EIGHT]
    assert times(tmp_path) == expected and not caplog.text
    still(tmp_path / "mask.png")
    assert times(tmp_path) == expected and "mask.png" in caplog.text


def test_exif_dates_a_still_whose_path_does_not(tmp_path):
    still(tmp_path / "a.jpg", DateTimeOriginal="2026:03:14 08:10:00")
    still(tmp_path / "2026-03-14/08-00-00.jpg", DateTimeOriginal="2020:01:01 00:00:00")
    still(tmp_path / "b.jpg", DateTimeOriginal="2026:03:20 08:00:00", OffsetTimeOriginal="+02:00")
    still(tmp_path / "c.jpg", DateTimeOriginal="0000:00:00 00:00:00")
    assert times(tmp_path) == [0, 600, datetime(2026, 3, 20, 6, tzinfo=UTC).timestamp() - EIGHT]


@pytest.mark.parametrize("names", [["a/9", "a/10", "b/1"], [f"2026-03-14/0000{n}" for n in (58, 59, 60)]])
def test_numbered_stills_run_at_25_a_second(tmp_path, names):
    paths = [still(tmp_path / f"{name}.jpg") for name in names]
    assert [one[:2] for one in list_stills(tmp_path)] == list(zip(paths, (0, 0.04, 0.08), strict=True))


@pytest.mark.parametrize("start", [300, EIGHT + 300])
def test_a_replay_keeps_the_stills_times(tmp_path, start):
    for name in "08-00-00", "08-05-00", "08-05-01", "08-10-00":
        still(tmp_path / f"2026-03-14/{name}.jpg")
    with Reading(Player, settings_for({"path": tmp_path}, start=start, stop=start + 300)) as reading:
        _, *frames, end = reading.take(4)
    assert [(one.frame, one.time - EIGHT, one.alone) for one in frames] == [(1, 300, False), (2, 301, True)]
    assert end.type == "finished"


def test_the_first_still_after_an_outage_counts_as_one_step():
    clock = Clock()
    assert [clock.advance(time, False, alone=True) for time in (0, 300, 600)] == [0, 300, 300]
    clock.last = None
    assert clock.advance(9000, False, alone=True) == 300


@pytest.mark.parametrize(
    ("taken", "patience"),
    [([0], 3600), ([0, 300], 1200), ([0, 300, 600, 900, 1200, 90_000], 1200), ([0, 1, 2, 302, 303, 304, 604], 1200)],
)
def test_the_pace_passes_over_outages_and_bursts(taken, patience):
    pace = Pace()
    for one in taken:
        pace.add(one)
    assert pace.patience() == patience


class Watching:
    def __init__(self, folder, store):
        self.inbox = Inbox(live=False, wake=lambda: None)
        self.inbox.room = 100
        self.watcher = Watcher("door", settings_for({"path": folder}, watch=True), self.inbox, store)

    def news(self, looks=2, done=True):
        """Return the notices, and the minutes past eight of the stills."""
        for _ in range(looks):
            self.watcher.look()
        items = list(iter(lambda: self.inbox.take(frames=True), None))
        for item in items:
            if done and not isinstance(item, Notice):
                item.when_done()
        return [(one.reason or one.type) if isinstance(one, Notice) else (one.time - EIGHT) / 60 for one in items]


@pytest.fixture
def door(tmp_path):
    for minute in 0, 5, 10:
        upload(tmp_path / "door", minute)
    return tmp_path / "door"


def upload(door, minute):
    return still(door / f"2026-03-14/08-{minute:02}-00.jpg", minute)


def test_each_new_still_is_read_once_when_it_is_whole(door, tmp_path):
    watching = Watching(door, tmp_path)
    assert watching.news() == ["online", 10]
    whole = (path := upload(door, 15)).read_bytes()
    path.write_bytes(whole[:-200])
    assert watching.news() == []
    path.write_bytes(whole)
    shutil.copy(path, door / "lastsnap.jpg")
    assert watching.news(looks=1) == [] and watching.news() == [15] and watching.news() == []
    (door / "2026-03-14").rename(door / "kept")
    assert watching.news() == []


def test_a_restart_reads_what_came_meanwhile_and_what_was_not_dealt_with(door, tmp_path):
    watching = Watching(door, tmp_path)
    watching.news()
    upload(door, 15)
    assert watching.news(done=False) == [15]
    upload(door, 25), upload(door, 20)
    assert Watching(door, tmp_path).news() == ["online", 15, 20, 25]
    assert Watching(door, tmp_path).news() == ["online"]


def test_a_folder_is_offline_while_its_stills_are_overdue(door, tmp_path, monkeypatch):
    watching, now = Watching(door, tmp_path), time.monotonic()
    watching.news()
    for minutes, told in (19, []), (25, ["no new picture for 25 min"]), (30, []):
        monkeypatch.setattr(time, "monotonic", lambda minutes=minutes: now + 60 * minutes)
        assert watching.news() == told
    upload(door, 40)
    assert watching.news() == ["online", 40]
    shutil.rmtree(door)
    assert watching.news() == [f"cannot list {door}: No such file or directory"]


def test_a_camera_that_died_before_the_start_is_offline_at_once(door, tmp_path):
    for path in door.rglob("*.jpg"):
        os.utime(path, (time.time() - 3 * 3600,) * 2)
    assert Watching(door, tmp_path).news() == ["online", 10, "no new picture for 3 h"]


def test_a_photo_that_is_overwritten_can_be_watched_and_a_video_cannot(tmp_path):
    watching = Watching(tmp_path / "latest.jpg", tmp_path)
    for minute, shade, told in (0, 0, ["online", 0]), (5, 5, [5]), (10, 5, []):
        os.utime(still(tmp_path / "latest.jpg", shade), (EIGHT + 60 * minute,) * 2)
        assert [one for one in watching.news() if "no new" not in str(one)][-len(told) :] == told
    (tmp_path / "door.mp4").touch()
    with pytest.raises(KeepsightError, match="folders of stills"):
        Watching(tmp_path / "door.mp4", tmp_path)


def test_a_still_that_is_sent_again_is_taken_once():
    reorder, sent = Reorder(), Searched(source="door", settled=1, frame=0, time=0, clock=0, width=1, height=1)
    assert (reorder.add(sent), reorder.add(sent)) == ([sent], [])


def test_a_ledger_of_version_1_opens():
    folder = Path(__file__).parents[2] / "samples" / "stills-v1"
    assert Ledger(folder, "door").load() == {"5f1c0e7a9b3d2468", "c04e81d7a2f6395b"}
