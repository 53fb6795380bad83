"""Subscribers that stall, and a disk that fills: neither stops detection, and no event is missed."""

import asyncio
import logging
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from keepsight.stream import subscribe
from keepsight.stream.store.journal import Journal
from support.hosts import can_make_hosts
from support.pipeline import PATIENCE, Program, Run, free_port, read_lines

LIVE = "--realtime", "--loop"


def test_a_stalled_subscriber_delays_nobody_reports_its_gap_and_catches_up(tmp_path, demo_model, still):
    run = Run(tmp_path, demo_model, "x" * 200 + f"={still}", *LIVE, "--publish", f"ipc://{tmp_path}/p")
    with run, Program(tmp_path, "subscribe", run.publish, "--since", 0) as stalled:
        (new,) = run.wait_for(lambda: run.events("new"))
        stalled.wait_for(lambda: len(stalled.output()) == 2)
        os.kill(stalled.process.pid, signal.SIGSTOP)
        for number in range(3000):  # more than the queues hold
            run.control.set_identity(new["source"], new["track"], str(number))
        frames = len(run.frames())
        run.wait_for(lambda: len(run.frames()) > frames)
        os.kill(stalled.process.pid, signal.SIGCONT)
        stalled.wait_for(lambda: len(stalled.output()) >= 3002)
        assert stalled.output() == run.events() and "Missed events" in stalled.log

        async def newest():
            return [event.identity async for event in subscribe(run.publish, label="clock", since=3000, timeout=2)]

        assert asyncio.run(newest()) == ["2998", "2999"]


def test_a_client_follows_into_a_new_pipeline_and_says_what_is_no_longer_kept(tmp_path, demo_model, still, caplog):
    caplog.set_level(logging.WARNING)
    endpoint, data = f"tcp://127.0.0.1:{free_port()}", tmp_path / "data"
    arguments = demo_model, still, "--publish", endpoint, "--wait-for-subscriber"
    (tmp_path / "s.toml").write_text("storage.keep_days = 1e-9")
    with subscribe(endpoint, timeout=PATIENCE) as client:
        with Run(tmp_path, *arguments, "--data", data, "--config", tmp_path / "s.toml") as first:
            assert [next(client).type for _ in range(4)] == ["online", "new", "end", "finished"]
            assert first.wait() == 0
        with Run(tmp_path, *arguments):
            assert [next(client).seq for _ in range(4)] == [1, 2, 3, 4]
    with Run(tmp_path, *arguments, "--data", data), subscribe(endpoint, since=1, timeout=PATIENCE) as client:
        assert next(client).seq == 5
    assert "Events 2 to 4 are no longer kept" in caplog.text


@pytest.mark.skipif(not can_make_hosts(), reason="needs root, to mount a small disk")
@pytest.mark.parametrize("full", ["later", "from the start", "from the start of a used folder"])
def test_on_a_full_disk_events_flow_the_status_says_so_and_writing_resumes(tmp_path, demo_model, walk, full):
    data, used = tmp_path / "data", tmp_path / "used"
    data.mkdir(), used.mkdir()
    if "used" in full:
        with closing(Journal(used, durable=False)) as journal:
            journal.write([{"type": "offline", "source": "door"}])
    fill = "true" if full == "later" else 'cat /dev/zero > "$0/ballast"'
    script = f'mount -t tmpfs -o size=8m small "$0" && cp -r {used}/. "$0" && ({fill}; true) && exec "$@"'
    outputs = "--data", data, "--events", data / "events.jsonl", "--video", data / "seen.mp4", "--clips"
    prefix = ["unshare", "--mount", "sh", "-c", script, str(data)]
    with Run(tmp_path, demo_model, walk, *LIVE, *outputs, "--wait-for-subscriber", prefix=prefix) as run:
        first = run.status()["seq"] + 1
        disk = Path(f"/proc/{run.process.pid}/root{data}")
        subprocess.run(["dd", "if=/dev/zero", f"of={disk}/ballast"], capture_output=True)
        with subscribe(run.publish, since=first - 1, timeout=PATIENCE) as client:
            events = [dict(next(client)) for _ in range(3)]
        assert [event["type"] for event in events] == ["online", "new", "new"] and first == 1 + ("used" in full)
        failing = {str(data / name) for name in ("events.sqlite", "events.jsonl", "media", "seen.mp4")}
        run.wait_for(lambda: set(run.status()["unwritable"]) == failing)
        assert min(run.status()["counters"][name] for name in ("store_errors", "media_errors", "file_errors")) > 0
        with subscribe(run.publish, since=first - 1, timeout=PATIENCE) as late:
            assert [dict(next(late)) for _ in range(3)] == events
        os.remove(disk / "ballast")
        run.wait_for(lambda: not run.status()["unwritable"])
        assert read_lines(disk / "events.jsonl")[:3] == events
        assert b'"type": "online"' in (disk / "events.sqlite-wal").read_bytes()
        run.wait_for(lambda: (disk / "seen.mp4").stat().st_size)
        assert {process["restarts"] for process in run.status()["processes"]} == {0}
        assert run.stop() == 0
    assert run.log.count("Cannot write ") == 1, "a fault that repeats is logged once"
