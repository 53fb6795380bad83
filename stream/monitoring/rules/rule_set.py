"""The rules, zones and lines that are in force: those of the settings, with those made in the viewer."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from keepsight.engine import KeepsightError

from ...settings import Areas, Line, PipelineSettings, Rule
from ...store.drawn import Drawn, drawn_file, read_drawn, update_drawn
from .scope import Scope, place_rule

_Item = TypeVar("_Item")


class RuleSet:
    """A rule or line of the settings wins over one of the same name from the viewer, and cannot be changed there."""

    def __init__(self, settings: PipelineSettings, drawn: Drawn, labels: Collection[str]) -> None:
        self.settings = settings.with_labels({old: new for old, new in drawn.renamed.items() if old not in labels})
        """With the present labels of the objects that have been renamed."""
        self.areas: dict[str, Areas] = {}
        self.rules = drawn.rules | self.settings.rules
        self.placed: dict[str, dict[str, Rule]] = {source: {} for source in settings.sources}
        """By source, the rules that apply to it."""
        self.problems: dict[str, str] = {}
        """By rule, why it applies to no source."""
        self._settings, self._labels = settings, labels
        scopes = {}
        for name, source in self.settings.sources.items():
            own = drawn.sources.get(name, source)
            areas = Areas(zones=own.zones, ignore=own.ignore, lines=drawn.lines.get(name, {}) | source.lines)
            reported = [label for label in labels if source.objects is None or label in source.objects]
            self.areas[name], scopes[name] = areas, Scope(reported, areas.zones, areas.lines)
        for name, rule in self.rules.items():
            try:
                for source_name, placed in place_rule(rule, scopes).items():
                    self.placed[source_name][name] = placed
            except KeepsightError as error:
                self.problems[name] = str(error)

    def with_areas(self, drawn: Drawn, source: str, areas: Areas) -> Drawn:
        return self._harmless(drawn.model_copy(update={"sources": drawn.sources | {source: areas}}))

    def with_line(self, drawn: Drawn, source: str, name: str, line: Line | None, before: Line | None) -> Drawn:
        lines = _replaced("line", drawn.lines.get(source, {}), self._settings.sources[source].lines, name, line, before)
        return self._harmless(drawn.model_copy(update={"lines": drawn.lines | {source: lines}}))

    def with_rule(self, drawn: Drawn, name: str, rule: Rule | None, before: Rule | None) -> Drawn:
        rules = _replaced("rule", drawn.rules, self._settings.rules, name, rule, before)
        changed = drawn.model_copy(update={"rules": rules})
        if problem := RuleSet(self._settings, changed, self._labels).problems.get(name):
            raise KeepsightError(f"rule {name!r}: {problem}")
        return changed

    def _harmless(self, changed: Drawn) -> Drawn:
        """Refuse to take away a zone or a line that a rule needs."""
        for name in RuleSet(self._settings, changed, self._labels).problems.keys() - self.problems.keys():
            raise KeepsightError(f"the rule {name!r} needs that as it is; change or remove the rule first")
        return changed


def rename_in_rules(settings: PipelineSettings, renamed: Mapping[str, str]) -> Drawn:
    """Have the rules and settings follow objects to their new labels, in later runs too. Return what is then stored."""

    def follow(drawn: Drawn) -> Drawn:
        so_far = {label: drawn.renamed.get(label, label) for label in sorted(settings.labels())}
        present = {label: renamed.get(last, last) for label, last in so_far.items()}
        rules = {name: rule.with_labels(renamed) for name, rule in drawn.rules.items()}
        changes = {old: new for old, new in present.items() if old != new}
        return drawn.model_copy(update={"rules": rules, "renamed": changes})

    drawn = read_drawn(drawn_file(settings))
    return update_drawn(drawn_file(settings), follow) if renamed and follow(drawn) != drawn else drawn


def _replaced(
    kind: str, items: Mapping[str, _Item], fixed: Collection[str], name: str, item: _Item | None, before: _Item | None
) -> dict[str, _Item]:
    if name in fixed:
        raise KeepsightError(f"the {kind} {name!r} is set in the settings file; change it there")
    if before is None and name in items:
        raise KeepsightError(f"there is already a {kind} {name!r}; choose another name")
    if items.get(name) != before:
        raise KeepsightError(f"the {kind} {name!r} has been changed or removed meanwhile; look at it again")
    return {key: value for key, value in {**items, name: item}.items() if value is not None}
