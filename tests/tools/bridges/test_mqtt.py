"""The MQTT bridge of a real pipeline, against a real Mosquitto on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from keepsight.engine import Model
from keepsight.tools._demo import scene
from support.pipeline import Run, free_port, wait_until

mqtt = pytest.importorskip("paho.mqtt.client")

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
STATUS = "keepsight/status"
DESK = "keepsight/sources/desk%20%231"

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed (apt install mosquitto)")


class Broker:
    """A broker that forgets everything when it stops, and a client that plays Home Assistant."""

    def __init__(self, folder):
        self.port = free_port()
        self.heard = []
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")
        self._process = None

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._settings], stderr=subprocess.DEVNULL)
        wait_until(self._listens)
        self.heard.clear()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, message: self.heard.append((message.topic, message.payload.decode()))
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#")
        self.client.loop_start()

    def stop(self):
        if self._process:
            self.client.disconnect()
            self._process.terminate()
            self._process.wait()

    def history(self, topic):
        return [payload for heard, payload in self.heard if heard == topic]

    def says(self, topic, payload):
        return self.history(topic)[-1:] == [payload]

    def sensors(self):
        configs = [json.loads(payload) for topic, payload in dict(self.heard).items() if "config" in topic and payload]
        return {config["name"]: config for config in configs}

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()


def test_sensors_follow_the_scene_through_every_kind_of_restart(tmp_path, demo_model, broker):
    scene.write_video(tmp_path / "desk.mp4", [scene.compose([scene.Pose("robot", 80, 110)], size=(320, 240))[0]] * 50)
    (tmp_path / "settings.toml").write_text(f"""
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
        run.wait_for(lambda: broker.says(f"{DESK}/status", "online"))
        sensors = broker.sensors()
        states = {name: broker.history(config["state_topic"])[-1] for name, config in sensors.items()}
        assert states == {"robot": "ON", "robot in left": "ON", "clock": "OFF", "clock in left": "OFF"}
        assert [json.loads(event) for event in broker.history("keepsight/events")][:2] == run.events()[:2]

        broker.heard.clear()
        broker.client.publish("homeassistant/status", "online")
        run.wait_for(lambda: broker.says(STATUS, "online") and broker.sensors() == sensors)

        broker.stop()
        broker.start()
        run.wait_for(lambda: broker.says(STATUS, "online") and broker.sensors() == sensors)

        # The bridge dies. Its successor removes a sensor of which it finds only the retained message.
        stale = next(topic for topic, _ in broker.heard if "config" in topic).replace("/config", "_old/config")
        broker.client.publish(stale, json.dumps({"name": "old"}), qos=1, retain=True).wait_for_publish()
        os.kill(run.pids("mqtt")[0], signal.SIGKILL)
        run.wait_for(lambda: "offline" in broker.history(STATUS))
        run.wait_for(lambda: broker.says(f"{DESK}/status", "online") and broker.says(stale, ""))
        assert set(broker.history(sensors["robot"]["state_topic"])) == {"ON"}

        run.control.set_zones("desk #1", {"left": [[0, 0], [0.1, 0], [0, 0.1]]})
        run.wait_for(lambda: broker.says(sensors["robot in left"]["state_topic"], "OFF"))
        run.control.set_model(Model.empty()._compiled)
        run.wait_for(lambda: broker.sensors() == {})

        assert run.stop() == 0
        wait_until(lambda: broker.says(STATUS, "offline"))
    assert "Cannot reach the MQTT broker" in run.log
    assert "sesame" not in run.log
