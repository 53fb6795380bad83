"""Keeping an object's history with it when it is renamed.

A model file does not say what its objects were once called, and it may be edited while no pipeline runs. So the store
remembers the label of each view, by a fingerprint of its picture, and sees from that which object is which.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

_LABELS = (
    ("events", "label", None),
    ("views", "label", None),
    ("open_tracks", "ending", "$.label"),
    ("rule_states", "state", "$.rule.object"),
)
"""Where labels stand: the table, the column, and the path within it if it holds JSON."""


def find_renames(connection: sqlite3.Connection, fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Return the new label of each object whose views, as far as they remain, all go by another one now."""
    now_called: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with suppress(sqlite3.OperationalError):  # a full disk has kept the store from being migrated
        for fingerprint, label in connection.execute("SELECT fingerprint, label FROM views"):
            if fingerprint in fingerprints:
                now_called[label][fingerprints[fingerprint]] += 1
    return {old: labels.most_common(1)[0][0] for old, labels in now_called.items() if old not in labels}


def follow_labels(
    connection: sqlite3.Connection, renamed: Mapping[str, str], fingerprints: Mapping[str, str] | None
) -> None:
    """Rename objects throughout the store, and remember the model's views if they are given."""
    if renamed:
        for table, column, path in _LABELS:
            label = column if path is None else f"json_extract({column}, '{path}')"
            new = f"(SELECT value FROM json_each(:renamed) WHERE key = {label})"
            value = new if path is None else f"json_set({column}, '{path}', {new})"
            query = f"UPDATE {table} SET {column} = {value} WHERE {new} IS NOT NULL"
            connection.execute(query, {"renamed": json.dumps(renamed)})
    if fingerprints is not None:
        connection.execute("DELETE FROM views")
        connection.executemany("INSERT INTO views VALUES (?, ?)", fingerprints.items())
