"""Which sources a rule applies to, or why it applies to none."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from keepsight.engine import KeepsightError

from ...settings import Line, Rule
from ..lines import directions_across


class Scope(NamedTuple):
    """What a rule can name on one source."""

    labels: Collection[str]
    zones: Collection[str]
    lines: Mapping[str, Line]


def place_rule(rule: Rule, scopes: Mapping[str, Scope]) -> dict[str, Rule]:
    """Return the rule for each source that has all that it names. If only one has, the rule then names that one."""
    scopes = _having("source", rule.source, scopes, lambda name, _: [name])
    scopes = _having("object", rule.object, scopes, lambda _, scope: scope.labels)
    scopes = _having("zone", rule.zone, scopes, lambda _, scope: scope.zones)
    scopes = _having("line", rule.line, scopes, lambda _, scope: scope.lines)
    if rule.when == "crossed":
        scopes = {name: scope for name, scope in scopes.items() if scope.lines}
        if not scopes:
            raise KeepsightError("there is no line to cross; add `lines.NAME` to the source, or draw one in the viewer")
        scopes = _having("direction", rule.direction, scopes, lambda _, scope: _directions(rule, scope))
    return {name: rule.model_copy(update={"source": name}) if len(scopes) == 1 else rule for name in scopes}


def _directions(rule: Rule, scope: Scope) -> list[str]:
    return [way for name, ends in scope.lines.items() if rule.line in (None, name) for way in directions_across(ends)]


def _having(
    key: str, wanted: str | None, scopes: Mapping[str, Scope], choices: Callable[[str, Scope], Collection[str]]
) -> Mapping[str, Scope]:
    if wanted is None:
        return scopes
    if kept := {name: scope for name, scope in scopes.items() if wanted in choices(name, scope)}:
        return kept
    others = sorted({choice for name, scope in scopes.items() for choice in choices(name, scope)})
    remedy = f"choose from {', '.join(map(repr, others))}" if others else "add it first"
    raise KeepsightError(f"there is no {key} {wanted!r}; {remedy}")
