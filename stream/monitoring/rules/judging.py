"""One source's rules: from its tracks and its time to `alert` and `clear` events. No I/O and no clock of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ...records import Record, is_unix_time
from ..lines import Crossing
from ..names import Names
from ..settings import Rule, minutes_in
from .wording import alert_message, clear_message

_ROUNDING = 1e-6  # seconds lost in adding up the times of frames
_TIME_DIGITS = 3


class Sighting(NamedTuple):
    """An open track, as rules see it."""

    fields: Record
    """What its events say: `track`, `label`, `box`, `zones` and so on."""
    last_seen: float | None
    """None for one that is known only from before a restart."""
    missing: bool = False
    """It is neither seen nor covered, so it may be about to end."""
    crossings: Sequence[Crossing] = ()
    """In this frame."""
    conjectured: bool = False
    """It has been hidden for longer than it was seen. That is enough to hold an alert back, but not to raise one."""
    bystander: bool = False
    """It is a doubtful one that stood beside the object, so it does not make up for that one's absence."""


@dataclass
class _State:
    """What a rule remembers, through a restart too."""

    active: bool = False
    held: float = 0.0
    """Seconds for which it has been true."""
    alerted: float | None = None
    """The source's time at its last alert."""
    last: Record = field(default_factory=dict)
    """The object, when it was last there."""


class RuleJudge:
    """`settle_seconds` is how long tracking needs to find what is there. No absence is believed before that."""

    def __init__(self, source: str, settle_seconds: float) -> None:
        self.rules: dict[str, Rule] = {}
        self._names = Names()
        self._source = source
        self._settle_seconds = settle_seconds
        self._watched = 0.0
        self._states: dict[str, _State] = {}
        self._stays: dict[str, dict[int, float]] = {}  # of a `present` rule: the seconds of each track
        self._sightings: Sequence[Sighting] | None = None  # the last; None until a frame has shown anything

    def set_rules(self, rules: Mapping[str, Rule], names: Names) -> list[Record]:
        """A rule that is new or changed starts afresh. Return the `clear` events of those that end while true."""
        self._names, events = names, []
        for id, rule in self.rules.items():
            if rules.get(id) != rule:
                self._stays.pop(id, None)
                if self._states.pop(id).active:
                    events.append(self._clear(id, {"reason": "removed"}))
        self.rules = dict(rules)
        self._states = {id: self._states.get(id, _State()) for id in rules}
        return events

    def save(self) -> dict[str, Record]:
        """Return each rule's state, as JSON, for `restore`."""
        return {id: asdict(self._states[id]) | {"rule": rule.model_dump()} for id, rule in self.rules.items()}

    def restore(self, saved: Mapping[str, Record]) -> None:
        """Go on from an earlier process. Follow this with `set_rules`, which clears what has changed since."""
        for id, state in saved.items():
            self.rules[id] = Rule.model_validate(state["rule"])
            self._states[id] = _State(**{key: value for key, value in state.items() if key != "rule"})

    def restart(self) -> None:
        """Forget the times, as after a jump within a file."""
        self._watched = 0.0
        self._stays.clear()
        for state in self._states.values():
            state.held, state.alerted = 0.0, None

    def describe(self) -> dict[str, Record]:
        """Return each rule's entry in the status, by name."""
        return {
            self._names.rules.get(id, id): {"id": id}
            | self._standing(id)
            | self._named(id).model_dump(include={"when", "object"})
            for id in self.rules
        }

    def subjects(self, id: str, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Return the tracks that a rule is about."""
        rule, label = self.rules[id], partial(self._names.name, "object", self._source)
        about = (one for one in sightings if rule.object and label(one.fields["label"]) == label(rule.object))
        return [
            one
            for one in about
            if rule.zone in (None, *one.fields["zones"]) and not (one.bystander and rule.when == "absent")
        ]

    def advance(self, sightings: Sequence[Sighting], seconds: float, time: float) -> list[Record]:
        """Take in a frame at `time`, after `seconds` more of watching, which leave out any time offline."""
        self._watched += seconds
        self._sightings = sightings
        events = []
        for id, rule in self.rules.items():
            subjects = self.subjects(id, sightings)
            if rule.when == "crossed":
                events += self._cross(id, subjects, time)
            elif rule.when != "blind" and (event := self._judge(id, subjects, seconds, time)):
                events.append(event)
        return events

    @property
    def watches_sight(self) -> bool:
        return any(rule.when == "blind" for rule in self.rules.values())

    def watch_sight(self, cause: str | None, seconds: float, time: float, at_least: float = 0.0) -> list[Record]:
        """Take in that the source has been blind for so many more `seconds`, or with no `cause`, that it sees."""
        events = []
        for id, rule in self.rules.items():
            if rule.when != "blind":
                continue
            state = self._states[id]
            state.held = 0.0 if cause is None else max(state.held + seconds, at_least)
            if state.active and not (cause and _is_within_hours(rule, time)):
                state.active = False
                events.append(self._clear(id, {"reason": "hours" if cause else "ended"}))
            elif cause and not state.active and state.held + _ROUNDING >= rule.seconds and self._may_alert(id, time):
                state.active = True
                events.append(self._alert(id, {"cause": cause, "seconds": round(state.held, _TIME_DIGITS)}, time))
        return events

    def _standing(self, id: str) -> Record:
        """A rule that is not `active` is `unknown` while all its objects are. `missed` is the track of an absence."""
        state, subjects = self._states[id], self.subjects(id, self._sightings or ())
        all_hidden = bool(subjects) and all(one.fields.get("hidden") for one in subjects)
        return {
            "active": state.active,
            "unknown": not state.active and self.rules[id].when != "blind" and (all_hidden or self._sightings is None),
            "missed": state.last.get("track") if state.active and self.rules[id].when == "absent" else None,
        }

    def _cross(self, id: str, subjects: list[Sighting], time: float) -> list[Record]:
        rule = self.rules[id]
        return [
            self._alert(id, one.fields | crossing._asdict(), time)
            for one in subjects
            for crossing in one.crossings
            if rule.line in (None, crossing.line)
            and rule.direction in (None, crossing.direction)
            and self._may_alert(id, time)
        ]

    def _judge(self, id: str, subjects: list[Sighting], seconds: float, time: float) -> Record | None:
        """A missing track may or may not be there. Time counts if either makes the rule true; an alert needs both."""
        rule, state = self.rules[id], self._states[id]
        sure = [one for one in subjects if not one.missing and (_wants_fewer(rule) or not one.conjectured)]
        if seen := [one for one in sure if one.last_seen is not None]:
            latest = max(seen, key=lambda one: one.last_seen or 0.0)
            state.last = latest.fields | {"last_seen": latest.last_seen}
        settled = self._watched + _ROUNDING >= self._settle_seconds
        if not (settled or subjects) and not _wants_fewer(rule):
            return None  # what was there before a restart has yet to be found
        truths = [_is_true(rule, len(tracks), known=bool(state.last)) for tracks in (subjects, sure)]
        if rule.when == "present":
            state.held = self._longest_stay(id, subjects, seconds)
        elif any(truths):
            state.held += seconds
        elif settled or _wants_fewer(rule):
            state.held = 0.0
        if state.active:
            in_view = [one for one in subjects if not one.fields.get("hidden")]
            stays_true = _wants_fewer(rule) and _is_true(rule, len(in_view), known=True)
            over = not any(truths) and not stays_true and (settled or _wants_fewer(rule))
            if over or not _is_within_hours(rule, time):
                state.active = False
                return self._clear(id, {"reason": "ended" if over else "hours", "count": len(subjects)})
        elif all(truths) and (settled or not _wants_fewer(rule)) and self._may_alert(id, time):
            facts = self._facts(id, sure)
            if facts["seconds"] + _ROUNDING >= rule.seconds:
                state.active = True
                return self._alert(id, facts | {"seconds": round(facts["seconds"], _TIME_DIGITS)}, time)
        return None

    def _longest_stay(self, id: str, subjects: list[Sighting], seconds: float) -> float:
        """Objects that pass one after another do not add up. The first after a restart goes on from before it."""
        before = self._stays.get(id)
        carried = self._states[id].held if before is None else 0.0
        tracks = [one.fields["track"] for one in subjects]
        self._stays[id] = {
            track: before[track] + seconds if before and track in before else carried for track in tracks
        }
        return max(self._stays[id].values(), default=0.0)

    def _facts(self, id: str, sure: list[Sighting]) -> Record:
        rule, state = self.rules[id], self._states[id]
        facts = {"seconds": state.held, "count": len(sure)}
        if rule.when == "present":
            stays = self._stays[id]
            longest = max(sure, key=lambda one: stays[one.fields["track"]]).fields
            return longest | facts | {"seconds": stays[longest["track"]]}
        if rule.when == "absent":
            return {key: state.last[key] for key in ("track", "box", "last_seen") if state.last} | facts
        return facts

    def _may_alert(self, id: str, time: float) -> bool:
        rule, alerted = self.rules[id], self._states[id].alerted
        return _is_within_hours(rule, time) and (alerted is None or abs(time - alerted) + _ROUNDING >= rule.cooldown)

    def _alert(self, id: str, facts: Record, time: float) -> Record:
        self._states[id].alerted = time
        message = alert_message(self._named(id), self._source, self._names.named(facts, self._source))
        return self._event("alert", id) | facts | {"message": message}

    def _clear(self, id: str, facts: Record) -> Record:
        return self._event("clear", id) | facts | {"message": clear_message(self._named(id), self._source, facts)}

    def _named(self, id: str) -> Rule:
        return self.rules[id].model_copy(update=self._names.named(dict(self.rules[id]), self._source))

    def _event(self, kind: str, id: str) -> Record:
        rule = self.rules[id]
        zones = [] if rule.zone is None else [rule.zone]
        about = {"label": rule.object, "zones": zones} if rule.object else {}
        return {"type": kind, "rule": id, "when": rule.when} | about


def _wants_fewer(rule: Rule) -> bool:
    return rule.when == "absent" or rule.below is not None


def _is_true(rule: Rule, count: int, known: bool) -> bool:
    """A rule for several sources misses an object only on those where it is `known` to have been."""
    if _wants_fewer(rule):
        return count < (rule.below or 1) and (known or rule.source is not None)
    return count > (rule.above or 0)


def _is_within_hours(rule: Rule, time: float) -> bool:
    if rule.hours is None or not is_unix_time(time):
        return True
    start, stop = minutes_in(rule.hours)
    moment = datetime.fromtimestamp(time)
    minute = moment.hour * 60 + moment.minute
    return start <= minute < stop if start < stop else not stop <= minute < start
