"""Rules and history in a live pipeline: changed while it runs, and through a kill and a renamed object."""

import shutil
import signal
import time

import pytest

from keepsight.engine import KeepsightError, Model
from keepsight.stream.store.database import is_held
from keepsight.tools.demo import scene
from support import filming
from support.camera_run import CameraRun
from support.cli import keepsight
from support.pipeline import Run, wait_until

LINE = {"kind": "line", "name": "gate", "points": [[0.5, 0], [0.5, 1]]}


def named(name, rule):
    return {"name": name, "rule": rule}


@pytest.fixture
def settings(tmp_path, demo_model):
    filming.write_video(tmp_path / "desk.mp4", [scene.compose([scene.Pose("robot", 80, 110)], size=(320, 240))[0]] * 25)
    shutil.copy(demo_model, tmp_path / "model")
    (tmp_path / "settings.toml").write_text("""
        model = "model"
        data = "data"
        sources.desk = { path = "desk.mp4", objects = ["robot", "clock"] }
        rules.standing = { when = "present", object = "robot" }
    """)
    return tmp_path / "settings.toml"


def test_rules_and_history_last_through_changes_a_kill_and_two_renames(tmp_path, settings):
    arguments, model = ("--config", settings, "--realtime", "--loop", "--max-fps", 10), tmp_path / "model"
    with Run(tmp_path, *arguments) as run:
        run.wait_for(lambda: run.events("alert"))
        control, rule = run.control, {"when": "crossed", "object": "robot", "line": "gate"}
        control.set_area("desk", LINE)
        control.set_rule(named("passing", rule))
        control.set_rule(named("no clock", {"when": "absent", "object": "clock"}))
        for refused, complaint in [
            (lambda: control.set_rule(named("passing", rule)), "already"),
            (lambda: control.set_rule(None, named("passing", rule | {"cooldown": 5})), "changed or removed meanwhile"),
            (lambda: control.set_rule(None, named("standing", rule)), "settings file"),
            (lambda: control.set_rule(named("other", rule | {"zone": "kerb"})), "no zone 'kerb'"),
            (lambda: control.set_area("desk", None, LINE), "the rule 'passing' needs"),
            (lambda: control.set_area("desk", LINE | {"points": [[0, 0], [0, 0]]}), "must differ"),
        ]:
            with pytest.raises(KeepsightError, match=complaint):
                refused()
        run.wait_for(lambda: len(run.events("alert")) == 2)
        control.set_model(Model.load(model).rename("robot", "droid"))
        (visit,) = control.visits(label="droid")
        (stored,) = keepsight("events", "--data", tmp_path / "data", "--last-seen", "--label", "droid").records
        assert visit["open"] and stored["open"] and visit["seen_from"] == stored["seen_from"]
        assert control.report()[0]["visits"] == 1 and control.media(visit["last_snapshot"])
        killed = time.time()
        run.stop(signal.SIGKILL)
        assert run.events("clear") == []
    wait_until(lambda: not is_held(tmp_path / "data"))
    Model.load(model).rename("robot", "android").save(model)

    with Run(tmp_path, *arguments) as run:
        run.wait_for(lambda: len(run.frames()) > 30)
        control = run.control
        rules = {one["name"]: (one["rule"]["object"], one["active"]["desk"]) for one in control.rules()}
        assert rules == {"standing": ("android", True), "passing": ("android", False), "no clock": ("clock", True)} | {
            "blind": (None, False)
        }
        assert "the model has no" not in run.log
        assert run.events("alert", "clear") == [] and list(run.source()["lines"]) == ["gate"]
        now, before = control.visits(label="android")
        assert now["open"] and before["reason"] == "interrupted" and before["seen_until"] > killed - 5
        control.set_rule(None, named("no clock", {"when": "absent", "object": "clock"}))
        assert [event["reason"] for event in run.events("clear")] == ["removed"]


def test_a_camera_that_dies_and_comes_back_frozen_is_blind_twice(tmp_path, demo_model):
    with CameraRun(tmp_path, demo_model, timeout=1) as desk:
        desk.start()
        run = desk.run
        desk.wait_for_frames(2)
        desk.camera = "off"
        run.wait_for(lambda: run.events("offline"))
        run.control.set_rule(named("down", {"when": "blind", "seconds": 1}))
        run.wait_for(lambda: run.events("alert"))
        (alert,) = run.events("alert")
        assert "offline" in alert["cause"] and alert["cause"] in alert["message"] and "label" not in alert
        run.wait_for((desk.data / alert["snapshot"]).exists)
        desk.show(scene.Pose("robot", 120, 110))
        desk.camera = "on"
        run.wait_for(lambda: len(run.events("alert")) == 2)
        assert len(run.events("clear")) == 1 and "frozen" in run.events("alert")[1]["cause"]


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ('when = "gone", object = "robot"', "rules.wrong.when: Input should be 'present'"),
        ('when = "absent", object = "robot", second = 5', "rules.wrong.second: unknown key; did you mean `seconds`?"),
        ('when = "absent", object = "robt"', "rules.wrong: there is no object 'robt'"),
    ],
)
def test_a_wrong_rule_is_refused_by_name(settings, rule, complaint):
    settings.write_text(f"{settings.read_text()}\nrules.wrong = {{ {rule} }}")
    with Run(settings.parent, "--config", settings) as run:
        assert run.wait() == 1 and complaint in run.log and "Traceback" not in run.log
