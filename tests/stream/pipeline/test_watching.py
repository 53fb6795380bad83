"""A watched folder through real processes."""

import os
import signal
from datetime import datetime

import cv2

from keepsight.stream.client.control import Control
from keepsight.tools.demo import scene
from support import footage
from support.pipeline import Run


def test_every_still_counts_by_its_own_time_even_if_results_crashes(tmp_path, demo_model):
    def upload(hour, *poses):
        cv2.imwrite(str(day / f"{hour}-00-00.png"), footage.picture(*poses))

    def hours(records):
        return [datetime.fromtimestamp(record["time"]).hour for record in records]

    (day := tmp_path / "door" / "2026-03-14").mkdir(parents=True)
    rule = 'rules.gone = { when = "absent", object = "robot", seconds = 60, hours = "15:00-18:00" }'
    (tmp_path / "settings.toml").write_text(rule)
    upload(10, scene.Pose("robot", 80, 110))
    with Run(tmp_path, demo_model, day.parent, "--watch", "--config", tmp_path / "settings.toml") as run:
        assert hours(run.wait_for(lambda: run.events("new"))) == [10]
        upload(11)
        run.wait_for(lambda: run.events("end") and len(run.frames()) == 2)
        (results,) = run.pids("results")
        pixels = Control(run.control.endpoint.replace("/requests", "/pixels"))
        os.kill(results, signal.SIGSTOP)
        for hour in range(12, 17):
            upload(hour)
        run.wait_for(lambda: pixels.picture("door", 2))
        os.kill(results, signal.SIGKILL)
        run.wait_for(lambda: len(run.frames()) >= 7)
        assert hours(run.frames()) == list(range(10, 17))
        assert hours(event for event in run.events("alert") if event["rule"] == "gone") == [15]
