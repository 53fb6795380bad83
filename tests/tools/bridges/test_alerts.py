"""Alerts from real pipelines: the manual's recipes, and their delivery."""

import base64
import re
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight.engine import Model
from keepsight.stream.media.writer import VideoWriter
from keepsight.tools.demo import scene
from support.cli import keepsight
from support.pipeline import Run, wait_until
from support.receivers import Broker, web_server

MANUAL = (Path(__file__).parents[3] / "docs" / "alerts.md").read_text(encoding="utf-8")
SIZE = 480, 240
COVERED = "covered"


def recipe(folder, model, heading, places, step, more=""):
    """Write a recipe as the manual has it, a model in which the robot is its object, and a video of the robot."""
    settings = re.search(rf"### {heading}\s+```toml\n(.*?)```", MANUAL, re.S)[1]
    label, video = (re.search(rf'{key} = "(.*)"', settings)[1] for key in ("object", "path"))
    Model.load(model).rename("robot", label).save(folder / "things.keepsight")
    with VideoWriter(folder / video) as writer:
        for number, x in enumerate(places):
            image = scene.compose([] if x in (None, COVERED) else [scene.Pose("robot", x, 110)], size=SIZE)[0]
            if x is COVERED:
                cv2.ellipse(image, (125, 170), (75, 160), 0, 0, 360, (60, 30, 20), -1)
            writer.write(image, number * step)
    (folder / "recipe.toml").write_text(settings + more)
    return Run(folder, "--config", folder / "recipe.toml")


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def test_a_thing_gone_missing_alerts_once_everywhere_with_its_picture(tmp_path, demo_model):
    pytest.importorskip("apprise")
    places = [120] * 5 + [COVERED] * 12 + [120] * 2 + [None] * 25
    with closing(Broker(tmp_path)) as broker, web_server() as (hook, posts), web_server() as (chat, messages):
        broker.start()
        more = f"""
            [webhook]
            url = "http://{hook}"
            types = ["alert"]
            pictures = true
            [mqtt]
            host = "127.0.0.1"
            port = {broker.port}
            [notify]
            urls = ["json://{chat}/sesame"]
        """
        with recipe(tmp_path, demo_model, "A thing gone missing", places, 60, more) as run:
            assert run.wait() == 0
        wait_until(lambda: broker.says("keepsight/status", "offline") and "missing alert picture" in broker.sensors())
        ((posted, _),), ((message, _),) = posts, messages
        jpeg = base64.b64decode(posted.pop("picture"))
        wait_until(lambda: broker.says(broker.sensors()["missing alert picture"]["image_topic"], jpeg))
        wait_until(lambda: broker.says(broker.sensors()["missing alert"]["state_topic"], "ON"))
    assert [posted] == run.events("alert") and (posted["last_seen"], posted["time"]) == (18 * 60, 28 * 60)
    assert (message["title"], message["message"]) == ("missing", "bin has been gone from driveway for 10 min")
    assert base64.b64decode(message["attachments"][0]["base64"]) == jpeg and "sesame" not in run.log
    robot, desk = (scene.compose(poses, size=SIZE)[0] for poses in ([scene.Pose("robot", 120, 110)], []))
    for half, shown in zip(np.split(decoded(jpeg), 2), (robot, desk), strict=True):
        assert cv2.absdiff(half, shown)[90:130, 100:140].mean() < 25


def test_a_thing_left_standing(tmp_path, demo_model):
    places = [120] * 15 + [360] * 5 + [None] * 5 + [360] * 15 + [None] * 5
    with recipe(tmp_path, demo_model, "A thing left standing", places, 30) as run:
        assert run.wait() == 0
    alert, clear = run.events("alert", "clear")
    assert (alert["message"], clear["type"]) == ("bag has been at exit (hall) for 5 min", "clear")
    assert 35 * 30 <= alert["time"] <= 37 * 30
    assert decoded((tmp_path / "data" / alert["snapshot"]).read_bytes()).shape[1::-1] == SIZE


def test_things_counted_over_a_line(tmp_path, demo_model):
    forwards = [*range(80, 401, 40), *[None] * 7]
    with recipe(tmp_path, demo_model, "Things counted over a line", forwards * 2 + forwards[8::-1], 0.5) as run:
        assert run.wait() == 0
    assert [alert["message"] for alert in run.events("alert")] == ["crate crossed gate at belt, going left"]
    report = keepsight("events", "--data", tmp_path / "data", "--by", "line", "--csv")
    assert report.out.splitlines() == ["line,direction,crossings", "gate,left,1", "gate,right,2"]


def test_the_test_message_has_a_picture_and_a_failure_names_no_url(tmp_path):
    pytest.importorskip("apprise")

    def notify(*urls):
        (tmp_path / "settings.toml").write_text(f"[notify]\nurls = {list(urls)}")
        return keepsight("notify", "--config", tmp_path / "settings.toml")

    with web_server() as (good, messages), web_server(lambda _: 403) as (bad, _):
        refused, wrong = notify(f"json://{bad}/sesame", f"json://{good}/sesame"), notify("sesame://sesame")
    assert "could not send to URL 1" in refused.complaint and "Sent to URL 2" in refused.out
    assert "cannot use URL 1" in wrong.complaint and "sesame" not in refused.err + refused.out + wrong.err
    assert decoded(base64.b64decode(messages[0][0]["attachments"][0]["base64"])).size
