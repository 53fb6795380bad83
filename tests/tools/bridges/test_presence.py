import json
import re

import pytest
from pydantic import ValidationError

from keepsight.tools._bridges.presence import SETTLE_SECONDS, Presence
from keepsight.tools._bridges.settings import MqttSettings, WebhookSettings

VAN = "keepsight/sources/drive/objects/van"
VAN_AT_GATE = "keepsight/sources/drive/zones/gate/van"
CAMERA = "keepsight/sources/drive/status"


class Clockwork:
    """A presence that is told the same thing each second."""

    def __init__(self, objects=("van",), **settings):
        self.presence = Presence(MqttSettings(host="127.0.0.1", **settings))
        self.objects = objects
        self.now = 100

    def run(self, seconds, *zones_of_vans, online=True, run="first"):
        source = {"name": "drive", "online": online, "zones": {"gate": []}, "objects": self.objects}
        tracks = [{"source": "drive", "label": "van", "zones": zones} for zones in zones_of_vans]
        for _ in range(int(seconds)):
            self.now += 1
            self.presence.observe({"run": run, "state": "running", "sources": [source]}, tracks, self.now)
            messages = self.presence.messages(self.now)
        return messages


def test_a_sensor_turns_on_and_off_after_its_delays():
    clock = Clockwork(on_delay=3, off_delay=5)
    assert clock.run(10)[VAN] == "OFF"
    assert clock.run(3, [])[VAN] == "OFF"
    assert clock.run(1, [])[VAN] == "ON"
    assert clock.run(5)[VAN] == "ON"
    assert clock.run(1)[VAN] == "OFF"


def test_brief_visits_and_brief_absences_do_not_add_up():
    clock = Clockwork(on_delay=3, off_delay=3)
    clock.run(10)
    assert {clock.run(2, *vans)[VAN] for vans in ([[]], []) * 3} == {"OFF"}
    clock.run(10, [])
    assert {clock.run(2, *vans)[VAN] for vans in ([], [[]]) * 3} == {"ON"}


def test_a_zone_has_its_own_sensor_which_any_copy_holds_on():
    clock = Clockwork(off_delay=0)
    assert clock.run(5, [], ["gate"])[VAN_AT_GATE] == "ON"
    messages = clock.run(1, [])
    assert (messages[VAN], messages[VAN_AT_GATE]) == ("ON", "OFF")


@pytest.mark.parametrize("outage", [{"online": False}, {"run": "second"}])
def test_a_parked_van_is_unavailable_but_never_off_through_an_outage(outage):
    clock = Clockwork(off_delay=0)
    clock.run(10, [])
    messages = clock.run(SETTLE_SECONDS, **outage)
    assert (messages[VAN], messages[CAMERA]) == ("ON", "offline")
    messages = clock.run(10, [], run="second")
    assert (messages[VAN], messages[CAMERA]) == ("ON", "online")


def test_what_is_there_at_the_start_is_on_before_it_is_available():
    clock = Clockwork(on_delay=60)
    assert clock.run(1)[CAMERA] == "offline"
    clock.run(1, [])
    messages = clock.run(SETTLE_SECONDS, [])
    assert (messages[VAN], messages[CAMERA]) == ("ON", "online")


def test_a_silent_pipeline_is_unavailable():
    clock = Clockwork()
    assert clock.run(10, [])["keepsight/status"] == "online"
    messages = clock.presence.messages(clock.now + 60)
    assert (messages[VAN], messages["keepsight/status"]) == ("ON", "offline")


def test_awkward_labels_stay_text_and_stay_distinct():
    labels = ["a/#", "a/+", "a b", "a_b", "../x", "<b>x</b>", "猫", "犬", "status"]
    messages = Clockwork(labels).run(5)
    configs = {topic: json.loads(payload) for topic, payload in messages.items() if topic.endswith("/config")}
    assert {config["name"] for config in configs.values()} == {*labels, *(f"{label} in gate" for label in labels)}
    for key in ("unique_id", "state_topic"):
        assert len({config[key] for config in configs.values()}) == 2 * len(labels)
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/binary_sensor/\w+/\w+/config", topic, re.ASCII)
        assert re.fullmatch(r"keepsight/sources/drive/(objects|zones/gate)/[^/#+]+", config["state_topic"])
        assert all(messages[entry["topic"]] == "online" for entry in config["availability"])


@pytest.mark.parametrize(
    ("section", "values", "complaint"),
    [
        (MqttSettings, {"host": "mqtt://broker.example"}, "only the broker's name"),
        (MqttSettings, {"host": "broker.example:1883"}, "only the broker's name"),
        (MqttSettings, {"host": "broker.example", "topic": "home/#"}, "letters, digits"),
        (MqttSettings, {"host": "broker.example", "ca_file": "missing.pem"}, "no such file"),
        (WebhookSettings, {"url": "hooks.example/sesame"}, "starts with http"),
        (WebhookSettings, {"url": "file:///sesame"}, "starts with http"),
    ],
)
def test_a_mistaken_setting_is_explained_without_its_value(section, values, complaint):
    with pytest.raises(ValidationError, match=complaint) as caught:
        section(**values)
    assert "sesame" not in str(caught.value)
