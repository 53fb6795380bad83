"""Replays through real processes: every frame once and in order, whatever happens to the workers."""

import os
import signal

import cv2
import msgpack
import pytest
import zmq

from keepsight.stream import subscribe
from keepsight.stream.media.video import VideoFile
from keepsight.tools.demo import scene
from support import footage
from support.cli import keepsight
from support.fake_worker import FakeWorker
from support.pipeline import Program, Run, free_port, is_alive, read_lines


def test_a_replay_reports_what_happens_in_the_video(undisturbed):
    frames, events = undisturbed.frames(), undisturbed.events()
    assert [(record["frame"], record["time"]) for record in frames] == [(n, round(n / 25, 6)) for n in range(100)]
    assert {found["label"] for found in frames[20]["detections"]} == {"robot", "clock"}
    assert [found["label"] for found in frames[60]["detections"]] == ["clock"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"]) == ("online", "finished")
    assert sorted(event["label"] for event in undisturbed.events("new")) == ["clock", "robot"]
    robot, clock = undisturbed.events("end")
    assert (robot["reason"], clock["reason"]) == ("left", "finished")
    assert robot["last_seen"] == pytest.approx(29 / 25) and robot["time"] - robot["last_seen"] <= 3
    assert "walk.mp4: 100 frames, 2 visits" in undisturbed.log and "0:00:00.0 to 0:00:01.2  robot" in undisturbed.log


def test_an_object_can_have_its_own_threshold_and_a_replay_starts_afresh_and_waits_for_its_reader(
    tmp_path, demo_model, walk
):
    events, pipe = tmp_path / "events", tmp_path / "pipe"
    events.write_text("from an earlier run\n")
    os.mkfifo(pipe)
    options = "--stop", 0.5, "--min-score", 1, "--min-score", "robot=0.5", "--events", events, "--frames", pipe
    with Run(tmp_path, demo_model, walk, *options) as run:
        run.wait_for(lambda: "finished" in events.read_text())
        assert run.status()["state"] == "running"
        assert [record["frame"] for record in read_lines(pipe)] == list(range(13))
        assert run.wait() == 0
    assert [event["label"] for event in read_lines(events) if event["type"] == "new"] == ["robot"]
    assert not (run.folder / "keepsight").exists(), "a replay keeps no history"


def test_three_workers_and_several_sources_change_nothing_and_subscribers_get_it_all(
    tmp_path, demo_model, walk, undisturbed
):
    folder = tmp_path / "stills = 100% é"
    folder.mkdir()
    for number in range(1, 13):
        cv2.imencode(".png", footage.picture(scene.Pose("juice", 50 + 8 * number, 120)))[1].tofile(
            folder / f"{number}.png"
        )
    with Run(tmp_path, demo_model, walk, f"a+#b={folder}", "--workers", 3, "--wait-for-subscriber") as run:
        run.wait_for(lambda: len(run.status()["workers"]) == 3)
        everyone = run.pids()
        assert run.frames() == []
        with zmq.Context.instance().socket(zmq.SUB) as plain, subscribe(run.publish, timeout=60) as client:
            plain.subscribe("frame/a%2B%23b/")
            plain.connect(run.publish)
            heard = []
            while sum(event.type == "finished" for event in heard) < 2:
                heard.append(next(client))
            frames = [msgpack.unpackb(plain.recv_multipart()[1]) for _ in range(12)]
        assert run.wait() == 0
    assert run.comparable("walk.mp4") == undisturbed.comparable()
    assert [dict(event) for event in heard] == run.events() and heard[0].label is None
    assert frames == [record for record in run.frames() if record["source"] == "a+#b"]
    lefts = [record["detections"][0]["box"][0] for record in frames[3:]]
    assert len(lefts) == 9 and lefts == sorted(set(lefts)), "10.png comes after 9.png"
    assert not any(map(is_alive, everyone))


@pytest.mark.parametrize("killed", [True, False], ids=["killed", "frozen"])
def test_a_failing_worker_changes_no_record(tmp_path, demo_model, walk, undisturbed, killed):
    with Run(tmp_path, demo_model, walk, "--wait-for-subscriber") as run:
        run.start_slowly()
        (worker,) = run.pids("worker")
        os.kill(worker, signal.SIGSTOP)
        run.hurry()
        run.wait_for(lambda: run.source()["playback"]["position"] * 25 > len(run.frames()) + 2)  # it holds frames
        if killed:
            os.kill(worker, signal.SIGKILL)
        assert run.wait() == 0
    assert run.comparable() == undisturbed.comparable()
    assert "starting it again" in run.log and not is_alive(worker)


def test_a_frame_that_kills_three_workers_gets_an_error(tmp_path, demo_model, still):
    listen = f"tcp://127.0.0.1:{free_port()}"
    with Run(tmp_path, demo_model, still, "--workers", 0, "--listen", listen) as run:
        for deaths, answers in enumerate((3, 0, 0), start=1):  # the fourth frame is fatal
            with FakeWorker(listen) as worker:
                for _ in range(answers):
                    worker.answer(worker.next_job())
                worker.next_job()
            run.wait_for(lambda count=deaths: run.status()["counters"]["lost_workers"] == count)
        with FakeWorker(listen) as survivor:
            for _ in range(21):
                survivor.answer(survivor.next_job())
            assert run.wait() == 1
    assert [record["frame"] for record in run.frames()] == list(range(25))
    assert [record["frame"] for record in run.frames() if "error" in record] == [3]
    assert run.log.splitlines()[-1].startswith("keepsight: 1 frame could not be searched")


@pytest.mark.parametrize("role", ["capture", "results"])
def test_a_replay_that_loses_a_process_fails_loudly(tmp_path, demo_model, walk, role):
    with Run(tmp_path, demo_model, walk, "--wait-for-subscriber") as run:
        run.start_slowly()
        everyone = run.pids()
        os.kill(run.pids(role)[0], signal.SIGKILL)
        assert run.wait() == 1
    assert "the replay of walk.mp4 is incomplete" in run.log and not any(map(is_alive, everyone))


def test_a_stretch_is_replayed_with_snapshots_clips_and_an_annotated_video(tmp_path, demo_model, walk):
    data, video = tmp_path / "data", tmp_path / "annotated.mp4"
    stretch = "--start", "0:00.4", "--stop", 2, "--max-fps", 12.5
    with Run(tmp_path, demo_model, f"..={walk}", *stretch, "--data", data, "--clips", "--video", video) as run:
        assert run.wait() == 0
    assert [record["frame"] for record in run.frames()] == list(range(10, 50, 2))
    with VideoFile(video) as annotated, VideoFile(walk) as plain:
        drawn = [frame.image for frame in annotated.frames()]
        assert len(drawn) == 20 and cv2.absdiff(drawn[5], next(plain.frames(0.8)).image).max() > 100
    assert len(run.events("end")) == 2
    for event in run.events("end"):
        assert (data / event["snapshot"]).resolve().is_relative_to(data / "media")
        assert cv2.imread(str(data / event["snapshot"])).shape == (240, 320, 3)
        with VideoFile(data / event["clip"]) as clip:
            assert len(list(clip.frames())) == 20
    assert keepsight("events", "--data", data).records == run.events()
    assert keepsight("events", "--data", data, "--label", "robot", "--type", "new", "--start", "1h").records == [
        event for event in run.events("new") if event["label"] == "robot"
    ]


def test_a_loop_keeps_counting_until_its_seconds_are_over(tmp_path, demo_model, still):
    run = Run(tmp_path, demo_model, still, "--loop", "--seconds", 3, "--wait-for-subscriber")
    with run, Program(tmp_path, "subscribe", run.publish, "--frames", "--until-stopped") as subscriber:
        assert run.wait() == 0 and subscriber.wait() == 0
    frames = run.frames()
    assert len(frames) > 25 and [record["frame"] for record in frames] == list(range(len(frames)))
    assert [record["time"] for record in frames] == pytest.approx([number / 25 for number in range(len(frames))])
    assert [(event["label"], event["reason"]) for event in run.events("end")] == [("clock", "stopped")]
    assert subscriber.output() == frames


def test_a_replay_whose_file_cannot_be_written_does_not_claim_success(tmp_path, demo_model, still):
    with Run(tmp_path, demo_model, still, "--frames", "/dev/full") as run:
        assert run.wait() == 1
    assert run.events()[-1]["type"] == "finished" and "output files may be incomplete" in run.log
