"""Subscribers that stall, and a disk that fills: neither stops detection, and no event is missed."""

import asyncio
import logging
import os
import signal
import subprocess
from pathlib import Path

import pytest

from keepsight.stream import subscribe
from support.hosts import can_make_hosts
from support.pipeline import Program, Run, free_port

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
    with subscribe(endpoint, timeout=120) as client:
        with Run(tmp_path, *arguments, "--data", data, "--config", tmp_path / "s.toml") as first:
            assert [next(client).type for _ in range(4)] == ["online", "new", "end", "finished"]
            assert first.wait() == 0
        with Run(tmp_path, *arguments):
            assert [next(client).seq for _ in range(4)] == [1, 2, 3, 4]
    with Run(tmp_path, *arguments, "--data", data), subscribe(endpoint, since=1, timeout=120) as client:
        assert next(client).seq == 5
    assert "Events 2 to 4 are no longer kept" in caplog.text


@pytest.mark.skipif(not can_make_hosts(), reason="needs root, to mount a small disk")
def test_a_full_disk_is_counted_and_events_still_flow(tmp_path, demo_model, walk):
    data = tmp_path / "data"
    data.mkdir()
    private_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m small "$0" && exec "$@"', str(data)]
    with Run(tmp_path, demo_model, walk, *LIVE, "--data", data, "--wait-for-subscriber", prefix=private_disk) as run:
        run.status()
        ballast = f"/proc/{run.process.pid}/root{data}/ballast"
        subprocess.run(["dd", "if=/dev/zero", f"of={ballast}"], capture_output=True)
        with subscribe(run.publish, timeout=120) as client:
            assert [next(client).type for _ in range(3)] == ["online", "new", "new"]
        run.wait_for(lambda: min(run.status()["counters"][name] for name in ("store_errors", "media_errors")) > 0)
        with subscribe(run.publish, since=0, timeout=120) as late:
            assert [dict(next(late)) for _ in range(3)] == run.events()[:3]
        os.remove(ballast)
        store = f"/proc/{run.process.pid}/root{data}/events.sqlite-wal"
        run.wait_for(lambda: b'"type": "online"' in Path(store).read_bytes())
        assert run.stop() == 0
    assert run.log.count("Cannot store events") == 1
