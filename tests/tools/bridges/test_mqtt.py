"""The MQTT bridge of a real pipeline, against a real Mosquitto on loopback."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from keepsight.engine import Model
from keepsight.tools.demo import scene
from support import filming
from support.pipeline import Run, wait_until
from support.receivers import Broker

STATUS = "keepsight/status"
DESK = "keepsight/sources/desk%20%231"


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.close()


def test_sensors_follow_the_scene_through_every_kind_of_restart(tmp_path, demo_model, broker):
    filming.write_video(tmp_path / "desk.mp4", [scene.compose([scene.Pose("robot", 80, 110)], size=(320, 240))[0]] * 50)
    (tmp_path / "settings.toml").write_text(f"""
        data = "data"
        [sources."desk #1"]
        path = "desk.mp4"
        objects = ["robot", "clock"]
        zones.left = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
        [mqtt]
        host = "127.0.0.1"
        port = {broker.port}
        username = "keepsight"
        password = "open sesame"
        off_delay = 0
    """)
    model = shutil.copy(demo_model, tmp_path)
    with Run(tmp_path, model, "--config", tmp_path / "settings.toml", "--realtime", "--loop", "--max-fps", 5) as run:
        # The broker is down at first. Detection goes on, and its events are delivered later.
        run.wait_for(lambda: run.events("new") and run.status()["counters"].get("mqtt_errors"))
        broker.start()
        run.wait_for(lambda: broker.says(f"{DESK}/status", "online") and broker.history(f"{DESK}/objects/robot/image"))
        run.wait_for(lambda: len(broker.history("keepsight/events")) >= 2)
        sensors = broker.sensors()
        occupancy = {name: config for name, config in sensors.items() if config.get("device_class") == "occupancy"}
        states = {name: broker.history(config["state_topic"])[-1] for name, config in occupancy.items()}
        assert states == {"robot": "ON", "robot in left": "ON", "clock": "OFF", "clock in left": "OFF"}
        assert broker.history(sensors["robot count"]["state_topic"])[-1] == "1"
        assert broker.history(sensors["robot picture"]["image_topic"])[-1].startswith(b"\xff\xd8")
        assert [json.loads(event) for event in broker.history("keepsight/events")][:2] == run.events()[:2]

        # An event that the store cannot take, as on a full disk, is delivered all the same.
        with closing(sqlite3.connect(tmp_path / "data" / "events.sqlite")) as blocker:
            blocker.execute("BEGIN IMMEDIATE")
            run.control.set_identity("desk #1", run.events("new")[0]["track"], "Robbie")
            run.wait_for(lambda: "Robbie" in broker.history("keepsight/events")[-1])

        broker.heard.clear()
        broker.client.publish("homeassistant/status", "online")
        run.wait_for(lambda: broker.says(STATUS, "online") and broker.sensors() == sensors)

        broker.close()
        broker.start()
        run.wait_for(lambda: broker.says(STATUS, "online") and broker.sensors() == sensors)

        # The bridge dies. Its successor removes a sensor of which it finds only the retained message.
        stale = next(topic for topic, _ in broker.heard if "config" in topic).replace("/config", "_old/config")
        broker.client.publish(stale, json.dumps({"name": "old"}), qos=1, retain=True).wait_for_publish()
        os.kill(run.pids("delivery")[0], signal.SIGKILL)
        run.wait_for(lambda: "offline" in broker.history(STATUS))
        run.wait_for(lambda: broker.says(f"{DESK}/status", "online") and broker.says(stale, ""))
        assert set(broker.history(sensors["robot"]["state_topic"])) == {"ON"}

        zone = {"kind": "zone", "name": "left", "points": run.source()["zones"]["left"]}
        run.control.set_area("desk #1", zone | {"points": [[0, 0], [0.1, 0], [0, 0.1]]}, zone)
        run.wait_for(lambda: broker.says(sensors["robot in left"]["state_topic"], "OFF"))
        # Its entities are new, but not its history.
        run.control.set_model(Model.load(model).rename("robot", "droid"))
        run.wait_for(lambda: broker.history(f"{DESK}/objects/droid/image") and "robot" not in broker.sensors())
        run.control.set_model(Model.empty())
        run.wait_for(lambda: broker.sensors() == {})

        assert run.stop() == 0
        wait_until(lambda: broker.says(STATUS, "offline"))
    assert "Cannot reach the MQTT broker" in run.log
    assert "sesame" not in run.log
