"""The pieces that a search has finished, on disk until it ends, so that the same command takes it up again."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from .appearances import Findings

_HEADER = json.dumps({"format": "keepsight find journal", "version": 1}).encode()


class Journal:
    """JSON Lines: the header, then the findings of a piece on each line. Another version's journal is begun anew."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.finished: dict[str, Findings] = {}
        header, *lines = path.read_bytes().split(b"\n") if path.exists() else [b""]
        if header != _HEADER:
            path.write_bytes(_HEADER)
            return
        for line in lines:
            with suppress(ValidationError):  # the line that was being written when the search was killed
                findings = Findings.model_validate_json(line)
                self.finished[findings.key] = findings

    def add(self, findings: Findings) -> None:
        with self._path.open("ab") as file:
            file.write(b"\n" + findings.model_dump_json().encode())

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
