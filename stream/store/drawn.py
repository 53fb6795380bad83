"""Zones, lines and rules that were made in the viewer, kept for later runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from keepsight.engine import KeepsightError
from keepsight.engine.files.archive import write_atomically
from keepsight.engine.files.locking import locked

from ..settings import Areas, Line, Name, PipelineSettings, Rule, Section


class Drawn(Section):
    version: Literal[1, 2] = 2
    sources: dict[str, Areas] = Field(default_factory=dict)
    """For each source named here, these zones and ignored areas take the place of those in the settings."""
    lines: dict[str, dict[Name, Line]] = Field(default_factory=dict)
    """By source. They join those in the settings, as the rules do."""
    rules: dict[Name, Rule] = Field(default_factory=dict)
    renamed: dict[str, str] = Field(default_factory=dict)
    """The present labels of objects that the settings name by an earlier one."""


def drawn_file(settings: PipelineSettings) -> Path:
    if settings.data:
        return settings.data / "zones.json"
    return settings.model.with_name(f"{settings.model.name}.zones.json")


def read_drawn(path: Path) -> Drawn:
    try:
        return Drawn.model_validate_json(path.read_text("utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return Drawn()
    except (OSError, UnicodeError, ValidationError):
        raise KeepsightError(
            f"the zones, lines and rules in {path} cannot be read; delete it and make them again"
        ) from None


def update_drawn(path: Path, change: Callable[[Drawn], Drawn]) -> Drawn:
    """Pipelines that share a model and have no data folder share this file too."""
    with locked(path):
        drawn = change(read_drawn(path)).model_copy(update={"version": Drawn().version})
        write_atomically(path, drawn.model_dump_json().encode())
    return drawn
