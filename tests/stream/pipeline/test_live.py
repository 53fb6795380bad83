"""Live sources through real processes: dropping, stopping, and surviving crashes."""

import os
import signal
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from keepsight.stream import subscribe
from keepsight.stream.client.feed import Feed
from keepsight.tools.demo import scene
from support import footage, rtsp
from support.cli import keepsight
from support.fake_worker import FakeWorker
from support.pipeline import Program, Run, free_port, is_alive, read_lines, wait_until
from support.recordings import record

LIVE = "--realtime", "--loop"


@contextmanager
def full_pipe(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        while pipe.write(bytes(4096)):
            pass
        yield pipe


def test_a_slow_worker_gets_the_newest_frame_and_the_rest_are_counted(tmp_path, demo_model, still):
    listen = f"tcp://127.0.0.1:{free_port()}"
    with Run(tmp_path, demo_model, still, *LIVE, "--full-search", "--workers", 0, "--listen", listen) as run:
        with FakeWorker(listen) as worker:
            for _ in range(4):
                job, dropped = worker.next_job(), run.source()["dropped"]
                run.wait_for(lambda before=dropped: run.source()["dropped"] >= before + 3)
                worker.answer(job)
            worker.answer(worker.next_job())
            asked = time.time()
            run.wait_for(lambda: run.frames() and run.frames()[-1]["time"] > asked - 0.5)
        assert run.stop(signal.SIGTERM) == 0
    numbers = [record["frame"] for record in run.frames()]
    assert numbers == sorted(set(numbers)) and numbers[-1] >= len(numbers) + 12


@pytest.mark.parametrize("ending", ["finished", "stopped"])
def test_every_live_frame_is_searched_dropped_or_skipped(tmp_path, demo_model, still, ending):
    listen = f"tcp://127.0.0.1:{free_port()}"
    options = ["--realtime", "--max-fps", 12.5, "--full-search", "--workers", 0, "--listen", listen]
    with Run(tmp_path, demo_model, still, *options, *(["--loop"] if ending == "stopped" else [])) as run:
        with closing(Feed(run.publish, ["status"])) as feed, FakeWorker(listen) as worker:
            run.wait_for(lambda: feed.poll(0.1))
            worker.answer(worker.next_job())
            job = worker.next_job()
            run.wait_for(lambda: run.source()["dropped"])
            worker.answer(job)
            if ending == "stopped":
                run.process.terminate()  # with a frame at the worker, and another waiting
            else:
                worker.answer_until(lambda: run.events("finished"))
            status = wait_until(lambda: (got := feed.poll(0.1)) and got[1]["state"] == "stopped" and got[1])
        assert run.wait() == 0
    (source,) = status["sources"]
    assert source["frames"] == len(run.frames()) and source["read"] > run.frames()[-1]["frame"]
    assert source["frames"] + source["dropped"] + source["skipped"] == source["read"] == 2 * source["skipped"] + 1


def test_a_still_scene_is_hardly_searched_and_ctrl_c_ends_its_track(tmp_path, demo_model, still):
    with Run(tmp_path, demo_model, still, *LIVE) as run:
        run.wait_for(lambda: len(run.frames()) >= 70)
        (worker,), everyone = run.status()["workers"], run.pids()
        assert 2 <= worker["frames"] <= 20, "only the first looks"
        with subscribe(run.publish, timeout=30) as late:
            assert dict(next(late)) == run.events("new")[0]
            assert run.stop(signal.SIGINT) == 0
            assert next(late).reason == "stopped"
    assert all(len(record["detections"]) == 1 for record in run.frames()[10:])
    assert [event["type"] for event in run.events()] == ["online", "new", "end"]
    assert not any(map(is_alive, everyone))


def test_detection_resumes_after_each_crash_and_no_event_is_lost(tmp_path, demo_model, still):
    """It is given no data folder. Its second start finds the same one, and nothing reads its frames or its log."""
    events, unread, full = tmp_path / "events", tmp_path / "unread", tmp_path / "full"
    arguments = demo_model, still, *LIVE, "--events", events
    os.mkfifo(unread)
    run = Run(tmp_path, *arguments, data_home=tmp_path)
    with run, Program(tmp_path, "subscribe", run.publish, "--since", 0) as subscriber:
        run.wait_for(lambda: any(event["type"] == "new" for event in read_lines(events)))
        (data,) = (tmp_path / "keepsight" / "history").iterdir()
        assert f"Keeping the history in {data}" in run.log
        assert "another pipeline is using" in keepsight("run", demo_model, still, "--data", data, "--no-viewer").err
        for role in "capture", "results":
            os.kill(run.pids(role)[0], signal.SIGKILL)
            killed = time.time()
            run.wait_for(lambda at=killed: (last := run.frames()[-1])["time"] > at + 0.5 and last["detections"])
        source = run.source()
        assert source["frames"] >= len([record for record in run.frames() if record["time"] < killed])
        assert 0 <= source["read"] - source["frames"] - source["dropped"] <= 3, "the counts survive both restarts"
        everyone = run.pids()
        os.kill(everyone[0], signal.SIGSTOP)
        run.process.kill()
        wait_until(lambda: not any(map(is_alive, everyone)), 10)
        arguments += "--publish", run.publish, "--frames", unread
        with (
            full_pipe(full) as log,
            Run(tmp_path, *arguments, data_home=tmp_path, prefix=["sh", "-c", 'exec "$@" 2>"$0"', full]) as second,
        ):
            second.wait_for(lambda: sum(event["type"] == "new" for event in read_lines(events)) == 3)
            stored = keepsight("events", "--data", data).records
            subscriber.wait_for(lambda: len(subscriber.output()) >= len(stored))
            assert subscriber.output() == stored == read_lines(events)
            log.read()  # room for the closing summary
            assert second.stop() == 0
    numbers = [record["frame"] for record in run.frames()]
    assert numbers == sorted(set(numbers))
    assert [event["seq"] for event in stored] == list(range(1, len(stored) + 1))
    assert [event["track"] for event in stored if event["type"] == "new"] == [1, 2, 3]
    assert [event["reason"] for event in stored if event["type"] == "end"] == ["interrupted"] * 2
    assert len({event["run"] for event in stored}) == 3


@pytest.mark.skipif(not rtsp.AVAILABLE, reason="needs mediamtx and ffmpeg on the PATH")
def test_a_camera_may_be_down_stall_and_return_at_another_size(tmp_path, demo_model, still):
    password = "p@ss#w+rd"
    with rtsp.RtspCamera(tmp_path, password) as camera:
        (tmp_path / "settings.toml").write_text(f"""
            [sources.door]
            url = "{camera.url}"
            password = "${{DOOR_PASSWORD}}"
            timeout = 2
            zones.shelf = [[0.6, 0.5], [1, 0.5], [1, 1], [0.6, 1]]
        """)
        arguments = demo_model, still, *LIVE, "--config", tmp_path / "settings.toml", "--data", tmp_path / "data"
        with Run(tmp_path, *arguments, env=os.environ | {"DOOR_PASSWORD": password}) as run:

            def told():
                return [event["type"] for event in run.events() if event["source"] == "door"]

            run.wait_for(lambda: told() == ["offline"])
            camera.start(still)
            run.wait_for(lambda: told() == ["offline", "online", "new"])
            camera.feeder.send_signal(signal.SIGSTOP)
            run.wait_for(lambda: told()[3:] == ["offline"])
            others = run.source("still.mp4")["frames"]
            camera.stop()
            camera.start(footage.still(tmp_path / "larger.mp4", (480, 360)))
            run.wait_for(lambda: run.source("door")["width"] == 480)
            (track,) = [track for track in run.control.tracks() if track["source"] == "door"]
            assert track["zones"] == ["shelf"] and track["box"][0] > 280
            assert run.source("still.mp4")["frames"] > others
            arguments = subprocess.check_output(["cat", *(f"/proc/{pid}/cmdline" for pid in run.pids())])
            said = [arguments, repr(run.status()).encode()]
            assert run.stop() == 0
    assert told() == ["offline", "online", "new", "offline", "online", "end"]
    said += [
        run.log.encode(),
        *(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()),
    ]
    assert not any(b"w+rd" in text or b"w%2Brd" in text for text in said)


@pytest.mark.skipif(not rtsp.AVAILABLE, reason="needs mediamtx and ffmpeg on the PATH")
def test_a_still_camera_rests_until_something_arrives_or_someone_watches(tmp_path, demo_model):
    empty, clock = footage.picture(), footage.picture(scene.Pose("clock", 250, 150))
    video = record(tmp_path / "door.mp4", [empty] * 27 + [clock] * 48, group=25, options={"bf": "0"})
    with rtsp.RtspCamera(tmp_path) as camera:
        camera.serve()
        with rtsp.Stage(camera.url, video, cue=25, coda=50) as stage, Run(tmp_path, demo_model, camera.url) as run:

            def rests():
                return run.source()["resting"]

            def watch():
                run.control.picture("camera-1", run.frames()[-1]["frame"])
                return (last := run.frames()[-3:])[-1]["frame"] - last[0]["frame"] == 2

            run.wait_for(lambda: rests() and run.source()["skipped"] >= 24)
            stage.go()
            (arrival,) = run.wait_for(lambda: run.events("new"))
            assert arrival["time"] > stage.sent[27]
            run.wait_for(lambda: rests() and run.frames()[-1]["frame"] - run.frames()[-2]["frame"] == 25)
            assert run.frames()[-1]["detections"]
            run.wait_for(watch)
            assert run.stop() == 0
    assert [event["type"] for event in run.events()] == ["online", "new", "end"]
