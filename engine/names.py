"""Lasting ids for things that users name and rename.

A table maps each id to its present name. An id is the name that the thing first had, made unique if need be, so what
was stored under a name before any renaming is stored under its id too. Two ids with one name are one thing, which goes
by the first of them. A removed thing stays in the table, and whatever is next given its name takes its place.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping

Table = dict[str, str]


def id_of(table: Mapping[str, str], name: str) -> str:
    """Return the id of the thing with this name, or else one that nothing has had."""
    known = (id for id, present in table.items() if present == name)
    spellings = itertools.chain([name], (f"{name}#{number}" for number in itertools.count(2)))
    return next(itertools.chain(known, (id for id in spellings if id not in table)))


def including(table: Mapping[str, str], names: Iterable[str]) -> Table:
    """Return a table in which each of these names has an id."""
    longer = dict(table)
    for name in sorted(set(names) - set(table.values())):
        longer[id_of(longer, name)] = name
    return longer


def renamed(table: Mapping[str, str], ids: Collection[str], name: str, joining: bool = False) -> Table:
    """Give these ids a name. If others have it too, these come first, unless they are `joining` them."""
    moved = dict.fromkeys(ids, name)
    others = {id: present for id, present in table.items() if id not in moved}
    return others | moved if joining else moved | others
