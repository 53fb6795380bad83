"""Every alert arrives: real pipelines, and receivers on loopback that fail."""

import base64
import os
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client import generate_latest

from keepsight.stream.store.journal import Journal
from keepsight.stream.store.reading import read_events
from keepsight.stream.store.retention import RetentionLimits, prune
from keepsight.stream.wire.requests import EventFilter
from keepsight.tools.demo import scene
from keepsight.tools.viewer.monitoring import Metrics
from support import filming
from support.cli import keepsight
from support.pipeline import Run
from support.receivers import web_server

SETTINGS = """
data = "data"
[rules.seen]
when = "present"
object = "robot"
[webhook]
url = "http://{hook}/sesame"
types = ["new", "update", "alert"]
headers.Authorization = "Bearer sesame"
pictures = true
[notify]
urls = ["ntfy://{ntfy}/sesame?mode=private", "json://{closed}/sesame"]
types = ["alert"]
"""


def store(data, *events):
    with closing(Journal(data, durable=False)) as journal:
        return journal.write({"source": "desk", "time": 0.0} | event for event in events)


def undated(event):
    """On a slow computer, a message is late enough to say when the thing happened."""
    return event | {"message": event["message"].split(" (at ")[0]} if "message" in event else event


def child_of(run, role):
    """The status, which lists the processes, is not told to one who has no key."""
    children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text().split()
    return next(int(pid) for pid in children if Path(f"/proc/{pid}/cmdline").read_text().endswith(f"{role}\0"))


def test_alerts_outlast_an_outage_a_kill_retention_and_a_long_backlog(tmp_path, demo_model):
    pytest.importorskip("apprise")
    data, video, settings = tmp_path / "data", tmp_path / "desk.mp4", tmp_path / "settings.toml"
    filming.write_video(video, [scene.compose([scene.Pose("robot", 80, 110)], size=(320, 240))[0]] * 10)
    data.mkdir()
    store(data, {"type": "alert", "rule": "seen", "message": "from before there were destinations"})
    options, hook_status = ("--config", settings, "--realtime", "--loop", "--max-fps", 3), 503
    with (
        web_server(lambda _: hook_status) as (hook, posts),
        web_server(lambda body: 400 if isinstance(body, bytes) else 200) as (ntfy, texts),
        web_server(lambda _: 403) as (closed, refused),
    ):
        settings.write_text(SETTINGS.format(hook=hook, ntfy=ntfy, closed=closed))
        with Run(tmp_path, demo_model, f"desk={video}", *options) as first:
            # The webhook is down, which delays no phone. One takes no pictures, and the other nothing at all.
            def waiting():
                return [(one["waiting_alerts"], one["error"]) for one in first.status()["destinations"]]

            first.wait_for(lambda: waiting() == [(1, "it answered 503"), (0, None), (0, "it answered 403")])
            metrics = generate_latest(Metrics(first.status(), [])).decode()
            first.wait_for(lambda: first.status()["counters"].get("webhook_errors", 0) >= 4)
            assert first.stop(signal.SIGKILL) == -signal.SIGKILL
        assert 'keepsight_waiting_alerts{destination="the webhook"} 1.0' in metrics and "answered 503" in metrics
        assert "URL 1 (ntfy) the text alone. With the picture, it answered 400" in first.log

        (alert,) = first.events("alert")
        prune(data, RetentionLimits(seconds=1, size=1), time.time() + 1000)
        assert [event["seq"] for event in read_events(data, EventFilter())] == [alert["seq"]]
        (kept,) = data.rglob("*.jpg")
        update = {"type": "update", "track": 1, "snapshot": "media/never-written.jpg"}
        backlog = store(data, *[update] * 1001, {"type": "alert", "rule": "blind", "message": "desk is covered"})

        # The next run has keys, and cannot write its pictures. Its delivery process is killed half-way.
        keepsight("keys", tmp_path / "keys")
        (data / "media" / "yard").touch()
        hook_status = 204
        posts.clear()
        with Run(tmp_path, demo_model, f"yard={video}", *options, "--keys", tmp_path / "keys") as second:
            second.wait_for(lambda: len(posts) > 100)
            os.kill(child_of(second, "delivery"), signal.SIGKILL)
            second.wait_for(lambda: second.events("alert") and undated(posts[-1][0]) == second.events("alert")[0])
            assert second.stop() == 0
    assert base64.b64decode(posts[0][0].pop("picture")) == kept.read_bytes()
    arrived = list({event["seq"]: event for event, _ in posts}.values())
    assert list(map(undated, arrived)) == [alert, *backlog, *second.events("new", "update", "alert")]
    assert [event["seq"] for event, _ in posts].count(alert["seq"]) == 1, "a restart repeats no finished alert"
    assert {headers["Authorization"] for _, headers in posts} == {"Bearer sesame"}
    told = list(dict.fromkeys(undated(body)["message"] for body, _ in texts if isinstance(body, dict)))
    assert told == ["robot is at desk", "desk is covered", "robot is at yard"]
    assert list(dict.fromkeys(undated(body)["message"] for body, _ in refused)) == told
    assert "ERROR" not in second.log and "does not answer" not in second.log
    assert "sesame" not in first.log + second.log + metrics + (data / "bookmarks.json").read_text()
