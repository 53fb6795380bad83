"""The present names of objects, zones, lines and rules. Monitoring and the store know them only by their ids."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from pydantic import Field

from keepsight.engine.names import Table, id_of

from ..records import Record, Section

Kind = Literal["object", "zone", "line", "rule"]

_Item = TypeVar("_Item")
_KINDS: dict[str, Kind] = {"label": "object", "object": "object", "rule": "rule", "line": "line"}
_KINDS |= dict.fromkeys(["zone", "zones", "entered", "exited", "zone_seconds", "zone_stays", "zone_snapshots"], "zone")
"""The fields of records and rules that hold an id, a list of ids, or a map by id."""


class Names(Section):
    """A table for each kind, and for zones and lines one for each source. An id that is in none is its own name."""

    objects: Table = Field(default_factory=dict)
    rules: Table = Field(default_factory=dict)
    zones: dict[str, Table] = Field(default_factory=dict)
    lines: dict[str, Table] = Field(default_factory=dict)

    def table(self, kind: Kind, source: str) -> Table:
        tables = getattr(self, f"{kind}s")
        return tables if kind in ("object", "rule") else tables.get(source, {})

    def replaced(self, kind: Kind, source: str, table: Table) -> "Names":
        field = f"{kind}s"
        value = table if kind in ("object", "rule") else getattr(self, field) | {source: table}
        return self.model_copy(update={field: value})

    def with_objects(self, objects: Mapping[str, str]) -> "Names":
        """Take up a model's. An object of an earlier model stays one with the object that had its name."""
        successors = {name: objects.get(id_of(self.objects, name), name) for name in self.objects.values()}
        earlier = {id: successors[name] for id, name in self.objects.items() if id not in objects}
        return self.replaced("object", "", {**objects, **earlier})

    def name(self, kind: Kind, source: str, id: str) -> str:
        return self.table(kind, source).get(id, id)

    def by_name(self, kind: Kind, source: str, by_id: Mapping[str, _Item]) -> dict[str, _Item]:
        return {self.name(kind, source, id): item for id, item in by_id.items()}

    def named(self, record: Record, source: str | None = None) -> Record:
        """Return a record with names in place of its ids."""
        named = dict(record)
        for key in record.keys() & _KINDS.keys():
            table = self.table(_KINDS[key], source or record["source"])
            match record[key]:
                case str(id):
                    named[key] = table.get(id, id)
                case list(ids):
                    named[key] = sorted(table.get(id, id) for id in ids)
                case dict(values):
                    named[key] = {table.get(id, id): value for id, value in values.items()}
        return named

    def ids(self, kind: Kind, name: str) -> list[str]:
        """Return every id that may go by a name, on any source."""
        tables = (self.table(kind, source) for source in ["", *self.zones, *self.lines])
        return sorted({name, *(id for table in tables for id, present in table.items() if present == name)})
