import json
import re

import pytest
from pydantic import ValidationError

from keepsight.tools.bridges.presence import DOUBT_SECONDS, SETTLE_SECONDS, Presence
from keepsight.tools.bridges.settings import MqttSettings, WebhookSettings

VAN = "keepsight/sources/drive/objects/van"
VAN_AT_GATE = "keepsight/sources/drive/zones/gate/van"
CAMERA = "keepsight/sources/drive/status"
VISIT = {"source": "drive", "label": "van", "hidden": False, "last_seen": 1.7e9}


class Clockwork:
    """A presence that is told the same thing each second."""

    def __init__(self, objects=("van",), **settings):
        self.presence = Presence(MqttSettings(host="127.0.0.1", **settings))
        self.objects = objects
        self.rules, self.ids = {}, {}
        self.now = 100

    def run(self, seconds, *zones_of_vans, online=True, run="first", unknown=()):
        """A van is hidden if its zones are among those of the `unknown`."""
        source = {
            "name": "drive",
            "online": online,
            "zone_ids": {"gate": "gate"},
            "objects": self.objects,
            "rules": {name: {"id": name, "unknown": bool(unknown)} | rule for name, rule in self.rules.items()},
            "unknown": [{"label": "van", "zones": zones} for zones in unknown],
        }
        model = {"objects": self.ids or {label: label for label in self.objects}}
        tracks = [VISIT | {"zones": zones, "hidden": zones in unknown} for zones in zones_of_vans]
        for _ in range(int(seconds)):
            self.now += 1
            self.presence.observe(
                {"run": run, "state": "running", "sources": [source], "model": model}, tracks, self.now
            )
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


def unavailable(messages):
    """Return the names of the entities that Home Assistant would show so."""
    configs = [json.loads(config) for topic, config in messages.items() if topic.endswith("/config")]
    return {one["name"] for one in configs for own in one.get("availability", []) if messages[own["topic"]] != "online"}


def test_what_cannot_be_told_is_unavailable_after_a_while_unless_another_is_seen_or_it_alerts():
    clock, at_gate = Clockwork(), {"van in gate", "van in gate count"}
    clock.run(10, ["gate"])
    for _passer_by in range(2):
        assert not unavailable(clock.run(DOUBT_SECONDS, ["gate"], unknown=[["gate"]]))
        assert not unavailable(clock.run(1, ["gate"]))
    clock.rules = {"quiet": {"active": False}, "loud": {"active": True}}
    messages = clock.run(DOUBT_SECONDS + 1, ["gate"], unknown=[["gate"]])
    assert unavailable(messages) == {"van", "van count", "quiet alert", *at_gate} and messages[VAN] == "ON"
    assert unavailable(clock.run(1, ["gate"], [], unknown=[["gate"]])) == {"quiet alert", *at_gate}
    messages = clock.run(SETTLE_SECONDS + 1)
    assert not unavailable(messages) and messages[VAN_AT_GATE] == "OFF"


def test_a_van_is_never_shown_as_off_after_a_start_in_the_dark():
    clock = Clockwork(on_delay=60)
    assert all("van" in unavailable(clock.run(1, unknown=[[]])) for _ in range(10))
    assert "van" in unavailable(clock.run(1))
    messages = clock.run(1, [])
    assert not unavailable(messages) and messages[VAN] == "ON"


def test_a_silent_pipeline_is_unavailable():
    clock = Clockwork()
    assert clock.run(10, [])["keepsight/status"] == "online"
    messages = clock.presence.messages(clock.now + 60)
    assert (messages[VAN], messages["keepsight/status"]) == ("ON", "offline")


def test_counts_hold_through_an_outage():
    clock = Clockwork()
    messages = clock.run(5, [], ["gate"])
    assert (messages[f"{VAN}/count"], messages[f"{VAN_AT_GATE}/count"]) == ("2", "1")
    assert clock.run(5, online=False)[f"{VAN}/count"] == "2" and clock.run(5)[f"{VAN}/count"] == "0"


def test_the_last_sighting_has_a_time_zone_and_is_exact_once_the_object_has_left():
    clock = Clockwork()
    assert f"{VAN}/last_seen" not in clock.run(5)
    assert clock.run(1, [])[f"{VAN}/last_seen"] == "2023-11-14T22:13:20+00:00"
    end = VISIT | {"type": "end", "last_seen": 1.7e9 + 7, "snapshot": "best", "last_snapshot": "last"}
    assert clock.presence.note(end, clock.now) == {f"{VAN}/image": "last"}
    assert clock.run(1)[f"{VAN}/last_seen"] == "2023-11-14T22:13:27+00:00"


def test_a_rules_sensor_is_on_while_it_is_true_and_for_a_moment_after_a_crossing():
    clock, topic = Clockwork(), "keepsight/sources/drive/rules/in%2Fout"
    clock.rules = {"in/out": {"active": True}}
    assert clock.run(1)[topic] == "ON"
    clock.rules = {"in/out": {"active": False}}
    clock.presence.note(VISIT | {"type": "alert", "rule": "in/out"}, clock.now + 0.5)
    assert [clock.run(1)[topic] for _ in range(2)] == ["ON", "OFF"]


def test_each_entity_has_the_keys_that_its_kind_needs_and_an_id_of_its_own():
    clock = Clockwork(["van", "count", "van count"])
    clock.rules = {"van": {"active": False}}
    configs = {topic: json.loads(payload) for topic, payload in clock.run(5).items() if topic.endswith("/config")}
    assert len({config["unique_id"] for config in configs.values()}) == 3 * 6 + 2
    for topic, config in configs.items():
        assert ("image_topic" in config) == ("/image/" in topic) != ("state_topic" in config)
        assert config.get("device_class") != "timestamp" or "state_class" not in config


def test_awkward_labels_stay_text_and_stay_distinct():
    labels = ["a/#", "a/+", "a b", "a_b", "../x", "<b>x</b>", "猫", "犬", "status"]
    messages = Clockwork(labels).run(5)
    configs = {topic: json.loads(payload) for topic, payload in messages.items() if "/binary_sensor/" in topic}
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


def test_entities_outlast_renaming_joining_and_undoing_it():
    def entities(**ids):
        clock.ids, clock.objects = ids, sorted(set(ids.values()))
        messages = clock.run(1)
        configs = [json.loads(config) for topic, config in messages.items() if topic.endswith("/config")]
        sensors = [one for one in configs if one.get("device_class") == "occupancy" and " in " not in one["name"]]
        return {one["unique_id"]: (one["name"], messages[one["state_topic"]]) for one in sensors}

    clock = Clockwork(("bin", "van"), off_delay=60)
    clock.run(10, [])
    before = entities(bin="bin", van="van")
    bin_id, van_id = before
    assert before == {bin_id: ("bin", "OFF"), van_id: ("van", "ON")}
    assert entities(bin="van", van="bin") == {bin_id: ("van", "OFF"), van_id: ("bin", "ON")}
    assert entities(van="bin", bin="bin") == {bin_id: ("bin", "ON"), van_id: ("bin", "ON")}
    assert entities(bin="bin", van="van").keys() == before.keys()
