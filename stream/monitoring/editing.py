"""Changes to zones, ignored areas, lines and rules.

A change gives one of them as its maker last saw it (`before`) and as it should be (`after`); either may be None. So it
touches no other, it is refused if that one has been changed meanwhile, and the same with the two swapped undoes it.
"""

from collections.abc import Collection, Mapping
from typing import Literal, TypeVar

from keepsight.engine import KeepsightError
from keepsight.engine.names import id_of, renamed

from ..records import Message, Name
from .names import Kind, Names
from .settings import Areas, Line, Polygon, Rule
from .setup import Drawn, Setup

_Item = TypeVar("_Item")


class Zone(Message):
    kind: Literal["zone"] = "zone"
    name: Name
    points: Polygon


class IgnoredArea(Message):
    kind: Literal["ignored"] = "ignored"
    points: Polygon


class NamedLine(Message):
    kind: Literal["line"] = "line"
    name: Name
    points: Line


class NamedRule(Message):
    name: Name
    rule: Rule


Area = Zone | IgnoredArea | NamedLine


def with_area(setup: Setup, source: str, before: Area | None, after: Area | None) -> Drawn:
    """A zone may become an ignored area, and the other way round."""
    drawn, areas = setup.drawn, setup.areas[source]

    def pairs(kind: type[Zone | NamedLine]) -> list[tuple[str, Polygon] | None]:
        return [(area.name, area.points) if isinstance(area, kind) else None for area in (before, after)]

    if len({area.kind == "line" for area in (before, after) if area}) != 1:
        raise KeepsightError("give a zone or a line, as it was and as it should be")
    if isinstance(before or after, NamedLine):
        fixed = setup.settings.sources[source].lines
        names, id = _renaming(setup.names, "line", source, areas.lines, fixed, *pairs(NamedLine))
        lines = _replaced(drawn.lines.get(source, {}), id, after.points if isinstance(after, NamedLine) else None)
        update: dict[str, object] = {"lines": drawn.lines | {source: lines}}
    else:
        names, id = _renaming(setup.names, "zone", source, areas.zones, (), *pairs(Zone))
        zones = _replaced(areas.zones, id, after.points if isinstance(after, Zone) else None)
        update = {"sources": drawn.sources | {source: Areas(zones=zones, ignore=_ignored(areas, before, after))}}
    changed = Setup(setup.settings, drawn.model_copy(update=update | {"names": names}), setup.objects)
    for id in changed.problems.keys() - setup.problems.keys():
        raise KeepsightError(f"the rule {names.rules[id]!r} needs that as it is; change or remove the rule first")
    return changed.drawn


def with_rule(setup: Setup, before: NamedRule | None, after: NamedRule | None) -> Drawn:
    """What the change leaves as it was shown stays as it was written, and so keeps its meaning."""
    shown = {id: setup.shown(id) for id in setup.rules}
    old, new = ((one.name, one.rule) if one else None for one in (before, after))
    names, id = _renaming(setup.names, "rule", "", shown, setup.settings.rules, old, new)
    rule, kept = after.rule if after else None, []
    if before and not rule and id == setup.default_rule:
        rule = before.rule.model_copy(update={"off": True})
    elif before and rule:
        kept = [key for key, value in rule if value == getattr(before.rule, key)]
        rule = rule.model_copy(update={key: getattr(setup.rules[id], key) for key in kept})
    meanings = [(one, meant) for one, meant in setup.drawn.meanings if one.rule != id or one.kind in kept]
    update = {"rules": _replaced(setup.drawn.rules, id, rule), "names": names, "meanings": meanings}
    changed = Setup(setup.settings, setup.drawn.model_copy(update=update), setup.objects)
    if id in changed.problems:
        raise KeepsightError(f"rule {names.rules[id]!r}: {changed.problems[id]}")
    return changed.drawn


def _renaming(
    names: Names,
    kind: Kind,
    source: str,
    items: Mapping[str, _Item],
    fixed: Collection[str],
    before: tuple[str, _Item] | None,
    after: tuple[str, _Item] | None,
) -> tuple[Names, str]:
    """Check a change of one of the `items`. Return the names after it, and the id of what is changed."""
    table, mentioned = names.table(kind, source), [name for name, _ in filter(None, (before, after))]
    if not mentioned:
        return names, ""
    id = id_of(table, mentioned[0])
    for name in set(mentioned) & set(fixed):
        raise KeepsightError(f"the {kind} {name!r} is set in the settings file; change it there")
    if before and items.get(id) != before[1]:
        raise KeepsightError(f"the {kind} {before[0]!r} has been changed or removed meanwhile; look at it again")
    if after and (not before or before[0] != after[0]) and id_of(table, after[0]) in items:
        raise KeepsightError(f"there is already a {kind} {after[0]!r}; choose another name")
    return names.replaced(kind, source, renamed(table, [id], mentioned[-1])), id


def _replaced(items: Mapping[str, _Item], id: str, item: _Item | None) -> dict[str, _Item]:
    return {key: value for key, value in {**items, id: item}.items() if value is not None}


def _ignored(areas: Areas, before: Area | None, after: Area | None) -> tuple[Polygon, ...]:
    ignored = list(areas.ignore)
    if isinstance(before, IgnoredArea):
        if before.points not in ignored:
            raise KeepsightError("that ignored area has been changed or removed meanwhile; look at it again")
        ignored.remove(before.points)
    return (*ignored, after.points) if isinstance(after, IgnoredArea) else tuple(ignored)
