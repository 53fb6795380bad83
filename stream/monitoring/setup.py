"""What is in force: the settings and what was made in the viewer, tied to a model's objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field

from keepsight.engine import KeepsightError
from keepsight.engine.names import id_of, including
from keepsight.engine.options import Thresholds

from ..records import Section
from .lines import directions_across
from .names import Kind, Names
from .settings import Areas, Line, MonitorSettings, Rule

_Item = TypeVar("_Item")
_DEFAULT_NAME, _DEFAULT_RULE = "blind", Rule(when="blind", seconds=60)
_NAMED_BY_RULES: tuple[Kind, ...] = "object", "zone", "line"


class Mention(NamedTuple):
    """A name as it is written in one place: in a rule, or else in the `objects` or `thresholds` of a source."""

    kind: Kind
    source: str
    rule: str
    name: str


class Drawn(Section):
    """What was made in the viewer, by id, and what the names that are written anywhere have come to mean."""

    version: Literal[3] = 3
    sources: dict[str, Areas] = Field(default_factory=dict)
    """For each source named here, these zones and ignored areas take the place of those in the settings."""
    lines: dict[str, dict[str, Line]] = Field(default_factory=dict)
    """By source. They join those in the settings, as the rules do."""
    rules: dict[str, Rule] = Field(default_factory=dict)
    names: Names = Field(default_factory=Names)
    meanings: list[tuple[Mention, str]] = Field(default_factory=list)
    """The id that each mention meant when it was first read. It holds for as long as the mention stays as written."""


@dataclass(frozen=True)
class Assignment:
    """What one source is watched for. Areas and rules go by id, and the rules hold ids."""

    labels: tuple[str, ...] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)
    areas: Areas = field(default_factory=Areas)
    rules: dict[str, Rule] = field(default_factory=dict)
    names: Names = field(default_factory=Names)


class Setup:
    """`objects` holds the model's labels by id. A rule or line of the settings wins over the viewer's of its name."""

    def __init__(self, settings: MonitorSettings, drawn: Drawn, objects: Mapping[str, str]) -> None:
        self.settings, self.objects = settings, objects
        self.names = drawn.names.with_objects(objects)
        self._earlier = dict(drawn.meanings)
        self.meanings = {mention: id for mention, id in drawn.meanings if mention.kind != "object"}
        self.rules = self._joined("rule", "", drawn.rules, settings.rules)
        """As they are written."""
        self.areas = {source: self._areas(source, drawn) for source in settings.sources}
        self.problems: dict[str, str] = {}
        """By rule, why it applies to no source."""
        self._labels = {source: self._reported(source) for source in settings.sources}
        self.placed = {id: self._place(id) for id in self.rules}
        """By rule, what it means on each source that it applies to."""
        self.default_rule = self._add_default_rule()
        """The id of the `blind` rule that live sources with rules have unless another is set, if any has it."""
        self.assignments = {source: self._assignment(source) for source in settings.sources}
        self.drawn = drawn.model_copy(update={"names": self.names, "meanings": sorted(self.meanings.items())})

    def shown(self, id: str) -> Rule:
        """Return a rule as it would be written now."""
        source = next(iter(self.placed[id] or self.areas), "")
        meant = {key: value for key, value in self._meant(id, source).items() if value}
        return self.rules[id].model_copy(update=self.names.named(meant, source or "any"))

    def _add_default_rule(self) -> str | None:
        kinds = {source: {own[source].when for own in self.placed.values() if source in own} for source in self.areas}
        sources = [name for name, own in kinds.items() if own and "blind" not in own and self.settings.is_live(name)]
        if not sources:
            return None
        name = id_of({self.names.rules[id]: "" for id in self.rules}, _DEFAULT_NAME)
        ((id, rule),) = self._joined("rule", "", {}, {name: _DEFAULT_RULE}).items()
        self.rules[id], self.placed[id] = rule, dict.fromkeys(sources, rule)
        return id

    def _joined(
        self, kind: Kind, source: str, by_id: Mapping[str, _Item], by_name: Mapping[str, _Item]
    ) -> dict[str, _Item]:
        table = self.names.table(kind, source)
        table = including(table | {id: id for id in by_id if id not in table}, by_name)
        self.names = self.names.replaced(kind, source, table)
        return {**by_id, **{id_of(table, name): item for name, item in by_name.items()}}

    def _areas(self, source: str, drawn: Drawn) -> Areas:
        written, own = self.settings.sources[source], drawn.sources.get(source)
        zones = self._joined("zone", source, own.zones if own else {}, {} if own else written.zones)
        lines = self._joined("line", source, drawn.lines.get(source, {}), written.lines)
        return Areas(zones=zones, ignore=(own or written).ignore, lines=lines)

    def _meaning(self, mention: Mention) -> str | None:
        """Return the id that a mention has meant so far, or else the one that has its name."""
        table = self.names.table(mention.kind, mention.source)
        id = self._earlier.get(mention) or id_of(table, mention.name)
        if id not in table and mention.kind == "object":
            id = mention.name  # it may have been renamed before this was first read
        if id not in table:
            return None
        self.meanings[mention] = id
        return id if mention.kind == "object" else id_of(table, table[id])

    def label(self, source: str, name: str) -> str:
        """Return the present label of an object that a source's settings name."""
        return self.names.objects.get(self._meaning(Mention("object", source, "", name)) or "", name)

    def _reported(self, source: str) -> tuple[str, ...]:
        labels, wanted = set(self.objects.values()), self.settings.sources[source].objects
        return tuple(sorted(labels if wanted is None else labels & {self.label(source, name) for name in wanted}))

    def _assignment(self, source: str) -> Assignment:
        written = self.settings.thresholds_of(source)
        labels = {name: self.label(source, name) for name in written.own}
        # Of two objects that were joined, the threshold of the one that kept its name holds.
        own = {labels[name]: written.own[name] for name in sorted(labels, key=lambda name: labels[name] == name)}
        rules = {
            id: placed[source] for id, placed in self.placed.items() if source in placed and not placed[source].off
        }
        return Assignment(self._labels[source], Thresholds(written.general, own), self.areas[source], rules, self.names)

    def _meant(self, id: str, source: str) -> dict[str, str | None]:
        written = ((kind, getattr(self.rules[id], kind)) for kind in _NAMED_BY_RULES)
        return {kind: self._meaning(Mention(kind, source, id, name)) for kind, name in written if name}

    def _place(self, id: str) -> dict[str, Rule]:
        """Return a rule for each source that has all that it names. If only one has, the rule then names that one."""
        placed = {source: self.rules[id].model_copy(update=self._meant(id, source)) for source in self.areas}
        try:
            for key in "source", *_NAMED_BY_RULES, "direction":
                placed = self._having(key, self.rules[id], placed)
        except KeepsightError as error:
            self.problems[id] = str(error)
            return {}
        only = {"source": next(iter(placed))} if len(placed) == 1 else {}
        return {source: rule.model_copy(update=only) for source, rule in placed.items()}

    def _having(self, key: str, written: Rule, placed: dict[str, Rule]) -> dict[str, Rule]:
        choices = {source: self._choices(key, source, rule) for source, rule in placed.items()}
        if (wanted := getattr(written, key)) is not None:
            if kept := {source: rule for source, rule in placed.items() if getattr(rule, key) in choices[source]}:
                return kept
            others = sorted({name for own in choices.values() for name in own.values()})
            remedy = f"choose from {', '.join(map(repr, others))}" if others else "add it first"
            raise KeepsightError(f"there is no {key} {wanted!r}; {remedy}")
        if key == "line" and written.when == "crossed":
            if kept := {source: rule for source, rule in placed.items() if choices[source]}:
                return kept
            raise KeepsightError("there is no line to cross; add `lines.NAME` to the source, or draw one in the viewer")
        return placed

    def _choices(self, key: str, source: str, rule: Rule) -> dict[str, str]:
        """Return what a rule's key can be on a source: names by id."""
        areas = self.areas[source]
        match key:
            case "object":
                return {id: name for id, name in self.names.objects.items() if name in self._labels[source]}
            case "zone" | "line":
                return {id: self.names.name(key, source, id) for id in getattr(areas, f"{key}s")}
            case "direction":
                lines = (ends for id, ends in areas.lines.items() if rule.line in (None, id))
                return {way: way for ends in lines for way in directions_across(ends)}
        return {source: source}
