"""After any renaming, joining or undoing, all that names a thing means what it meant, also after a restart."""

import itertools
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from keepsight.engine import KeepsightError, Model
from keepsight.stream.monitoring.editing import NamedLine, NamedRule, Zone, with_area, with_rule
from keepsight.stream.monitoring.monitor import Monitor
from keepsight.stream.monitoring.settings import MonitorSettings, Rule
from keepsight.stream.monitoring.setup import Drawn, Setup
from keepsight.stream.store.drawn import read_drawn, update_drawn
from keepsight.stream.store.journal import Journal
from keepsight.stream.store.visits import read_history
from keepsight.stream.wire.requests import VisitFilter
from support.tracking import Scenario, mug

SAMPLES = Path(__file__).parents[2] / "samples"
ALL = (0, 0), (1, 0), (1, 1), (0, 1)
UPRIGHT = (0.5, 0), (0.5, 1)
SETTINGS = MonitorSettings(
    sources={"door": {"objects": ["robot"], "thresholds": {"robot": 0.7}, "zones": {"step": ALL}}},
    thresholds={"clock": 0.9},
    rules={"gone": {"when": "absent", "object": "robot", "zone": "step"}},
)


def restarted(setup, objects=None):
    return Setup(setup.settings, Drawn.model_validate_json(setup.drawn.model_dump_json()), objects or setup.objects)


def changed(setup, change, *arguments):
    return restarted(Setup(setup.settings, change(setup, *arguments), setup.objects))


def meaning(setup):
    assignment = setup.assignments["door"]
    return assignment.labels, assignment.thresholds.own, setup.shown("gone").object, assignment.rules["gone"].object


def test_a_models_ids_outlast_renaming_joining_removing_and_saving(demo_model, tmp_path):
    model = Model.load(demo_model).remove("cassette").remove("juice")
    model.rename("robot", "droid").rename("clock", "robot").save(tmp_path / "model")
    swapped = Model.load(tmp_path / "model")
    assert swapped._objects == {"robot": "droid", "clock": "robot"}
    assert list(swapped.rename("droid", "robot")._objects.items()) == [("clock", "robot"), ("robot", "robot")]
    view = model.views[0]
    again = [type(view)(view.image, label, view.box, view.mask) for label in ("clock", "droid")]
    assert swapped.remove("droid").add(again)._objects == {"clock": "robot", "clock#2": "clock", "robot": "droid"}


def test_the_settings_keep_their_meaning():
    setup = Setup(SETTINGS, Drawn(), {"robot": "robot", "clock": "clock"})
    first = meaning(setup)
    assert first == (("robot",), {"robot": 0.7, "clock": 0.9}, "robot", "robot")
    setup = restarted(setup, {"robot": "clock", "clock": "robot"})
    assert meaning(setup) == (("clock",), {"clock": 0.7, "robot": 0.9}, "clock", "robot")
    setup = restarted(setup, {"clock": "clock", "robot": "clock"})
    assert meaning(setup) == (("clock",), {"clock": 0.9}, "clock", "robot")
    assert meaning(restarted(setup, {"robot": "robot", "clock": "clock"})) == first


def test_a_name_that_is_written_anew_means_what_has_it_now():
    objects = {"robot": "droid", "robot#2": "robot"}
    setup = restarted(Setup(SETTINGS, Drawn(), {"robot": "robot"}), objects)
    more = SETTINGS.model_copy(
        update={"sources": {"door": SETTINGS.sources["door"].model_copy(update={"objects": None})}}
    )
    setup = changed(
        Setup(more, setup.drawn, objects),
        with_rule,
        None,
        NamedRule(name="new", rule=Rule(when="present", object="robot")),
    )
    assert {id: rule.object for id, rule in setup.assignments["door"].rules.items()} == {
        "new": "robot#2",
        "gone": "robot",
    }


def test_a_model_that_is_taught_afresh_takes_over_by_name():
    setup = restarted(Setup(SETTINGS, Drawn(), {"robot": "robot"}), {"robot": "droid"})
    setup = restarted(restarted(setup, {"droid": "droid"}), {"droid": "android"})
    assert meaning(setup)[::2] == (("android",), "android") and setup.names.ids("object", "android")[1:] == [
        "droid",
        "robot",
    ]


def test_a_join_and_its_undoing_keep_tracks_and_alerts_with_their_objects():
    rules = {"mug here": {"when": "present", "object": "mug"}}
    scenario = Scenario(settings={"rules": rules}).show(1, mug(), mug(400, label="van"))
    scenario.change({"van": "van", "mug": "van"}).show(1, mug(label="van"), mug(400, label="van"))
    scenario.change({"mug": "mug", "van": "van"}).show(1, mug(), mug(400, label="van"))
    told = [
        (one["type"], one["track"], one["label"]) for one in scenario.events("new", "update", "end", "alert", "clear")
    ]
    assert told == [
        ("new", 1, "mug"),
        ("new", 2, "van"),
        ("alert", 1, "mug"),
        ("update", 1, "van"),
        ("update", 1, "mug"),
    ]


def test_a_renamed_zone_line_or_rule_disturbs_no_visit_and_no_alert():
    scenario = Scenario(zones={"step": ALL})
    rule = NamedRule(name="here", rule=Rule(when="present", object="mug", zone="step"))
    scenario.change(drawn=with_rule(scenario.setup, None, rule)).show(1, mug())
    scenario.change(
        drawn=with_area(scenario.setup, "door", Zone(name="step", points=ALL), Zone(name="porch", points=ALL))
    )
    shown = NamedRule(name="here", rule=scenario.setup.shown("here"))
    assert shown.rule.zone == "porch"
    scenario.change(drawn=with_rule(scenario.setup, shown, shown.model_copy(update={"name": "there"}))).show(1, mug())
    assert [event["type"] for event in scenario.events("update", "alert", "clear")] == ["alert"]
    (end,), (clear,) = scenario.show(4).events("end"), scenario.events("clear")
    assert end["zone_seconds"] == {"porch": pytest.approx(2, abs=0.2)}
    assert (clear["rule"], clear["zones"], clear["message"]) == ("there", ["porch"], "mug has left porch (door)")


def test_a_zone_that_takes_a_freed_name_is_another_zone():
    setup = Setup(SETTINGS, Drawn(), {"robot": "robot"})
    setup = changed(setup, with_area, "door", Zone(name="step", points=ALL), Zone(name="porch", points=ALL))
    setup = changed(setup, with_area, "door", None, Zone(name="step", points=ALL[:3]))
    assert setup.names.zones == {"door": {"step": "porch", "step#2": "step"}} and setup.shown("gone").zone == "porch"
    with pytest.raises(KeepsightError, match="already a zone 'step'"):
        with_area(setup, "door", Zone(name="porch", points=ALL), Zone(name="step", points=ALL))
    with pytest.raises(KeepsightError, match="the rule 'gone' needs"):
        with_area(setup, "door", Zone(name="porch", points=ALL), None)


def test_a_line_that_a_rule_names_can_be_renamed():
    gate, barrier = (NamedLine(name=name, points=UPRIGHT) for name in ("gate", "barrier"))
    setup = changed(Setup(SETTINGS, Drawn(), {"robot": "robot"}), with_area, "door", None, gate)
    setup = changed(
        setup, with_rule, None, NamedRule(name="in", rule=Rule(when="crossed", object="robot", line="gate"))
    )
    setup = changed(setup, with_area, "door", gate, barrier)
    assert setup.shown("in").line == "barrier" and not setup.problems
    assert changed(setup, with_area, "door", barrier, gate).shown("in").line == "gate"


@pytest.mark.parametrize(
    ("version", "source", "zone"), [(1, "walk.mp4", "left"), (2, "desk", "right"), (3, "desk", "shelf")]
)
def test_each_releases_history_follows_a_renaming(tmp_path, version, source, zone):
    folder = shutil.copytree(SAMPLES / f"data-v{version}", tmp_path / "data")
    Journal(folder, durable=False).close()

    def rename(drawn):
        setup = Setup(MonitorSettings(sources={source: {}}), drawn, {"robot": "android"})
        points = setup.names.by_name("zone", source, setup.areas[source].zones)[zone]
        return with_area(setup, source, Zone(name=zone, points=points), Zone(name="there", points=points))

    update_drawn(folder / "zones.json", rename)
    with read_history(folder) as history:
        (visit,) = history.latest(VisitFilter(label="android", zone="there"))
    assert (visit["track"], visit["label"], list(visit["zone_seconds"])) == (1, "android", ["there"])


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_alert_goes_on_for_a_renamed_object(tmp_path, version):
    folder = shutil.copytree(SAMPLES / f"data-v{version}", tmp_path / "data")
    settings = MonitorSettings(sources={"desk": {}})
    monitor = Monitor("desk", settings.tracking, itertools.count(1).__next__)
    with closing(Journal(folder, durable=False)) as journal:
        monitor.judge.restore(journal.rule_states("desk"))
    monitor.assign(Setup(settings, read_drawn(folder / "zones.json"), {"robot": "android"}).assignments["desk"])
    assert monitor.take_events() == []
    assert monitor.judge.describe() == {
        "missing": {"id": "missing", "active": True, "when": "absent", "object": "android"}
        | {"unknown": False, "missed": 1}
    }


def test_a_renaming_that_the_second_release_noted_still_holds(tmp_path):
    (tmp_path / "zones.json").write_text(json.dumps({"version": 2, "renamed": {"robot": "droid"}}))
    setup = Setup(SETTINGS, read_drawn(tmp_path / "zones.json"), {"droid": "droid"})
    assert meaning(setup)[:3] == (("droid",), {"droid": 0.7, "clock": 0.9}, "droid")
