"""A user's mistake gives one line and a status, leaves no process, and loses nothing."""

import socket

import pytest

from support.cli import keepsight
from support.pipeline import Run


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("{model} {tmp}/absent.mp4", "no file or folder"),
        ("{tmp}/absent.keepsight {video}", "add --new"),
        ("{tmp}/nowhere/new.keepsight {video} --new", "no folder"),
        ("{video} {video}", "damaged or is not a Keepsight model"),
        ("{model}", "nothing to watch"),
        ("{model} a={video} a={video}", "two sources are called 'a'"),
        ("{model} 977", "no camera 977"),
        ("{model} {video} --publish tcp://0.0.0.0:5570", "beyond loopback"),
        ("{model} {video} --listen tcp://*:5571", "--insecure"),
        ("{model} {video} --publish 5570", "not an endpoint"),
        ("{model} {video} --keys {tmp}", "keepsight keys"),
        ("{model} {video} --workers 0", "add --listen"),
        ("{model} {video} --workers -1", "--workers"),
        ("{model} {video} --seconds nan", "--seconds"),
        ("{model} {video} --start 2 --stop 1", "after `start`"),
        ("{model} {video} --start soon", "such as 1:30"),
        ("{model} {video} --clips", "add --data"),
        ("{model} {video} --video {video}", "would be overwritten"),
        ("{model} {video} --frames {tmp}/nowhere/frames", "folder is missing"),
        ("{model} {video} --data {video}", "cannot use the data folder"),
    ],
)
def test_a_bad_command_line_is_refused(tmp_path, demo_model, still, arguments, complaint):
    words = [word.format(model=demo_model, video=still, tmp=tmp_path) for word in arguments.split()]
    assert complaint in keepsight("run", *words, "--no-viewer").complaint


def test_an_unreadable_video_is_named_and_the_old_output_stays(tmp_path, demo_model):
    (tmp_path / "notes.mp4").write_text("no video")
    (tmp_path / "old.jsonl").write_text("{}\n")
    with Run(tmp_path, demo_model, tmp_path / "notes.mp4", "--frames", tmp_path / "old.jsonl") as run:
        assert run.wait() == 1
    (line,) = run.log.splitlines()
    assert "notes.mp4 is not a video" in line and (tmp_path / "old.jsonl").read_text() == "{}\n"


def test_a_busy_port_is_named(tmp_path, demo_model, still):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        endpoint = f"tcp://127.0.0.1:{holder.getsockname()[1]}"
        with Run(tmp_path, demo_model, still, "--publish", endpoint) as run:
            assert run.wait() == 1
    (line,) = run.log.splitlines()
    assert endpoint in line and "in use" in line


def test_a_camera_that_never_answers_does_not_outlast_seconds_or_show_its_password(tmp_path, demo_model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"rtsp://admin:hunter%402@127.0.0.1:{closed.getsockname()[1]}/?token=sesame"
        with Run(tmp_path, demo_model, url, "--seconds", 0.5) as run:
            assert run.wait() == 0
    assert [(event["type"], event["source"]) for event in run.events()] == [("offline", "camera-1")]
    assert "refused" in run.log and not any(secret in run.log + str(run.events()) for secret in ("hunter", "sesame"))
