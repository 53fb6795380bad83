"""Rules, from made-up tracks and times."""

import json
from datetime import datetime

import pytest
from pydantic import ValidationError

from keepsight.stream.monitoring.lines import Crossing, LineMap
from keepsight.stream.monitoring.names import Names
from keepsight.stream.monitoring.rules.judging import RuleJudge, Sighting
from keepsight.stream.monitoring.rules.wording import duration
from keepsight.stream.monitoring.settings import MonitorSettings, Rule
from keepsight.stream.monitoring.setup import Drawn, Setup

UPRIGHT = ((0.5, 0.2), (0.5, 0.8))


def bin_(track=1, zones=(), label="bin", **more):
    return Sighting({"track": track, "label": label, "box": [1, 2, 3, 4], "zones": list(zones)}, 0.0, **more)


class Story:
    """One rule, and a frame each second."""

    def __init__(self, time=0, source="yard", **keys):
        self.rules = {"rule": Rule(object="bin", source=source, **keys)}
        self.monitor = RuleJudge("yard", 2.5)
        self.monitor.set_rules(self.rules, Names())
        self.time, self.began, self.events = time, time, []

    def show(self, seconds, *sightings):
        for _ in range(seconds):
            self.time += 1
            seen = [one._replace(last_seen=self.time) for one in sightings]
            self.events += [event | {"time": self.time} for event in self.monitor.advance(seen, 1, self.time)]
        return self

    def restart(self, after):
        saved = json.dumps(self.monitor.save())
        self.monitor, self.time = RuleJudge("yard", 2.5), self.time + after
        self.monitor.restore(json.loads(saved))
        self.events += self.monitor.set_rules(self.rules, Names())
        return self

    def told(self):
        return [(event["type"], event["time"] - self.began) for event in self.events]


def test_an_absence_alerts_once_and_clears_when_the_object_is_back():
    story = Story(when="absent", seconds=10).show(5, bin_()).show(9).show(1, bin_(2)).show(100).show(5, bin_(3))
    assert story.told() == [("alert", 25), ("clear", 116)]
    alert, clear = story.events
    assert (alert["track"], alert["last_seen"], alert["seconds"], alert["box"]) == (2, 15, 10, [1, 2, 3, 4])
    assert (alert["message"], clear["message"]) == ("bin has been gone from yard for 10 s", "bin is back at yard")


def test_an_absence_between_two_stills_says_when_the_object_was_last_seen():
    story = Story(when="absent", seconds=60).show(5, bin_())
    (alert,) = story.monitor.advance([], 3600, 3605)
    assert alert["message"] == "bin is gone from yard, and was last seen 1 h ago"


def test_an_absence_counts_from_the_first_miss_but_waits_for_the_track_to_end():
    assert Story(when="absent", seconds=5).show(5, bin_()).show(2, bin_(missing=True)).show(9).told() == [("alert", 10)]
    assert Story(when="absent").show(5, bin_()).show(2, bin_(missing=True)).show(5, bin_()).told() == []


def test_an_object_that_is_there_from_the_start_is_never_absent():
    assert Story(when="absent").show(2).show(10, bin_()).told() == []


def test_an_object_that_was_never_seen_is_missed_only_by_a_rule_for_that_one_source():
    (alert,) = Story(when="absent", seconds=60).show(100).events
    assert alert["message"] == "bin has not been seen at yard for 1 min" and "box" not in alert
    assert Story(when="absent", seconds=5, source=None).show(50).show(1, bin_()).show(9).told() == [("alert", 56)]


def test_presence_is_that_of_one_object_and_not_of_a_procession():
    story = Story(when="present", seconds=10).show(6, bin_(1)).show(2, bin_(1), bin_(2)).show(6, bin_(2))
    assert story.told() == []
    assert story.show(20, bin_(2), bin_(3)).show(1).told() == [("alert", 17), ("clear", 35)]
    assert story.events[0]["track"] == 2


def test_an_object_that_has_just_gone_does_not_alert_while_its_track_lingers():
    assert Story(when="present", seconds=10).show(9, bin_()).show(3, bin_(missing=True)).show(5).told() == []


def test_other_objects_and_other_zones_do_not_count():
    story = Story(when="present", zone="gate").show(5, bin_(), bin_(2, ["gate"], "van")).show(1, bin_(1, ["gate"]))
    assert story.told() == [("alert", 6)] and story.events[0]["message"] == "bin is at gate (yard)"


@pytest.mark.parametrize(
    ("limit", "told"),
    [({"above": 1}, [("alert", 8), ("clear", 11)]), ({"below": 2}, [("alert", 3), ("clear", 6), ("alert", 13)])],
)
def test_counts(limit, told):
    story = Story(when="count", seconds=3, **limit).show(5, bin_()).show(5, bin_(), bin_(2)).show(5, bin_())
    assert story.told() == told


def test_a_cooldown_holds_an_alert_back_for_as_long_as_it_lasts():
    story = Story(when="present", cooldown=20).show(3, bin_()).show(2).show(3, bin_(2)).show(2).show(30, bin_(3))
    assert story.told() == [("alert", 1), ("clear", 4), ("alert", 21)]


def test_each_crossing_in_the_right_direction_alerts():
    def going(track, direction, line="gate"):
        return bin_(track, crossings=[Crossing(line, direction)])

    frame = going(1, "left"), going(2, "right"), going(3, "left"), going(4, "left", "door")
    story = Story(when="crossed", line="gate", direction="left").show(1, *frame).show(5)
    assert [(event["type"], event["track"]) for event in story.events] == [("alert", 1), ("alert", 3)]
    assert Story(when="crossed", cooldown=3).show(5, *frame).told() == [("alert", 1), ("alert", 4)]


def test_hours_may_span_midnight_and_do_not_limit_a_recording():
    story = Story(datetime(2026, 1, 10, 23, 58).timestamp(), when="present", hours="23:59-0:01").show(300, bin_())
    assert story.told() == [("alert", 60), ("clear", 180)] and story.events[1]["reason"] == "hours"
    assert Story(when="present", hours="12:00-12:01").show(1, bin_()).told() == [("alert", 1)]


def test_a_restart_neither_repeats_an_alert_nor_loses_time_nor_counts_the_outage():
    absent = Story(when="absent", seconds=10).show(5, bin_()).show(6).restart(1000).show(10).restart(0).show(50)
    assert absent.told() == [("alert", 1015)] and absent.events[0]["last_seen"] == 5
    present = Story(when="present", seconds=10).show(7, bin_()).restart(1000).show(1).show(9, bin_(2))
    assert present.restart(0).show(2).show(50, bin_(3)).told() == [("alert", 1013)]
    assert present.restart(0).show(5).told()[1:] == [("clear", 1072)]
    crowd = Story(when="count", above=1).show(5, bin_(), bin_(2)).restart(0).show(1, bin_(3)).show(9, bin_(3), bin_(4))
    assert crowd.told() == [("alert", 1)]


def test_a_changed_rule_clears_and_a_renamed_object_does_not():
    story = Story(when="present").show(5, bin_())
    assert story.monitor.set_rules(story.rules, Names(objects={"bin": "tub"})) == []
    assert story.show(5, bin_()).told() == [("alert", 1)]
    assert [event["reason"] for event in story.monitor.set_rules({}, Names())] == ["removed"]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"when": "count"}, "either `above` or `below`"),
        ({"when": "absent", "line": "gate"}, "goes only with"),
        ({"when": "crossed", "seconds": 5}, "takes no time"),
        ({"when": "absent", "hours": "25:00-06:00"}, "times of day"),
        ({"when": "absent", "hours": "6:00-06:00"}, "times of day"),
        ({"when": "absent", "seconds": -1}, "greater than or equal"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Rule(object="bin", **keys)


SOURCES = {
    "yard": {"zones": {"kerb": [[0, 0], [1, 0], [1, 1]]}, "lines": {"gate": UPRIGHT}},
    "hall": {"objects": ["bin"]},
}


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({}, {"yard": None, "hall": None}),
        ({"zone": "kerb"}, {"yard": "yard"}),
        ({"when": "crossed", "direction": "left"}, {"yard": "yard"}),
        ({"source": "yrad"}, "no source 'yrad'; choose from 'hall', 'yard'"),
        ({"source": "hall", "object": "van"}, "no object 'van'; choose from 'bin'"),
        ({"source": "hall", "zone": "kerb"}, "no zone 'kerb'; add it first"),
        ({"source": "hall", "when": "crossed"}, "no line to cross"),
        ({"when": "crossed", "direction": "up"}, "no direction 'up'; choose from 'left', 'right'"),
    ],
)
def test_a_rule_applies_where_all_that_it_names_exists(keys, outcome):
    rule = Rule(**{"when": "absent", "object": "bin"} | keys)
    setup = Setup(MonitorSettings(sources=SOURCES, rules={"rule": rule}), Drawn(), {"bin": "bin", "van": "van"})
    if isinstance(outcome, str):
        assert outcome in setup.problems["rule"] and not setup.placed["rule"]
    else:
        assert {name: placed.source for name, placed in setup.placed["rule"].items()} == outcome


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    ("line", "feet", "directions"),
    [
        (UPRIGHT, [(20, 50), (80, 50), (20, 60)], ["right", "left"]),
        (((0, 0.4), (1, 0.6)), [(50, 20), (50, 90), (60, 20)], ["down", "up"]),
        (UPRIGHT, [(20, 50), *[(49, 50), (51, 50)] * 5, (80, 50)], ["right"]),
        (UPRIGHT, [(20, 50), (20, 90), (80, 90), (80, 50)], []),
        (((0.5, 0), (0.5, 1)), [(20, 120), (80, 120)], ["right"]),
    ],
)
def test_lines_are_crossed_between_their_ends_and_not_by_jitter(line, feet, directions, reverse):
    lines, sides = LineMap({"gate": line[::-1] if reverse else line}, 100, 100), {}
    crossed = [crossing.direction for x, y in feet for crossing in lines.follow((x - 10, y - 20, 20, 20), sides)]
    assert crossed == directions


def test_durations():
    assert [duration(s) for s in (0.2, 59.6, 3905, 86_460)] == ["0 s", "1 min", "1 h 5 min", "1 d"]
