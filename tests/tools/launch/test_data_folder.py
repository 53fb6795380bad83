"""The folder of a live run that is given none."""

import os
from contextlib import closing

import pytest

from keepsight.stream.monitoring.setup import Setup
from keepsight.stream.settings import Painter, PipelineSettings
from keepsight.stream.store.database import hold_folder
from keepsight.stream.store.drawn import drawn_file, read_drawn, remember
from keepsight.stream.store.journal import Journal
from keepsight.tools.launch.data_folder import default_folder
from support.cli import keepsight

DOOR = {"url": "rtsp://viewer:secret@127.0.0.1/door"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def claim(source=DOOR, **more):
    return default_folder(PipelineSettings(model="things", sources={"camera": source}, **more), None, ["camera"])


def chosen(source=DOOR, **more):
    with claim(source, **more) as folder:
        return folder


def test_each_command_finds_its_own_folder_again_and_two_at_once_do_not_share(home):
    door = chosen()
    assert door.is_relative_to(home) and door == chosen({"url": "rtsp://viewer:changed@127.0.0.1/door"})
    assert door != chosen({"url": "rtsp://127.0.0.1/yard"})
    with claim() as first, claim() as second:
        assert (first, second.name) == (door, f"{door.name}-2")
    with hold_folder(door):
        assert chosen() == second


def test_a_replay_the_demo_and_a_run_with_a_folder_get_none(home):
    assert not chosen({"path": "door.mp4"}) and not chosen({"painter": Painter(print, 25)}, realtime=True)
    assert not chosen(data="data") and not home.exists()


def test_an_unwritable_home_or_a_damaged_store_does_not_stop_a_run(home, caplog):
    home.touch()  # unlike a read-only folder, this stops root too
    assert chosen() is None and "The history ends with this run" in caplog.text
    home.unlink()
    (chosen() / "events.sqlite").write_text("damaged" * 100)
    assert chosen() is None


def test_events_reads_the_last_runs_folder_and_names_the_others():
    assert "no live run has kept a history" in keepsight("events").complaint
    os.utime((earlier := chosen({"url": "0"})) / "started", (0, 0))
    with closing(Journal(chosen(), durable=False)) as journal:
        journal.write([{"type": "online", "source": "camera"}])
    outcome = keepsight("events")
    assert [event["type"] for event in outcome.records] == ["online"] and f"--data {earlier}" in outcome.err


def test_zones_stay_beside_the_model_and_the_folder_gets_the_names(tmp_path):
    (beside := tmp_path / "things.zones.json").write_text('{"version": 2, "renamed": {"robot": "droid"}}')
    settings = PipelineSettings(model=tmp_path / "things", sources={"camera": DOOR}).with_default_data(chosen())
    assert drawn_file(settings) == beside
    remember(settings, Setup(settings, read_drawn(beside), {"droid": "droid"}))
    assert read_drawn(settings.data / "zones.json").names.name("object", "camera", "robot") == "droid"
