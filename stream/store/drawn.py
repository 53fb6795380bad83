"""The file that keeps the viewer's zones, lines and rules, and all names, for later runs."""

import json
from collections.abc import Callable
from pathlib import Path

from keepsight.engine import KeepsightError
from keepsight.engine.files.locking import locked
from keepsight.engine.files.writing import write_atomically

from ..logs import log
from ..monitoring.setup import Drawn, Setup
from ..settings import PipelineSettings
from .layout import DRAWN


def drawn_file(settings: PipelineSettings) -> Path:
    """Without `--data` it lies beside the model, where replays and runs on other sources find it too."""
    return (
        settings.given_data / DRAWN
        if settings.given_data
        else settings.model.with_name(f"{settings.model.name}.{DRAWN}")
    )


def read_drawn(path: Path) -> Drawn:
    try:
        stored = json.loads(path.read_text("utf-8-sig"))
        if stored.get("version", 2) in (1, 2):  # they went by name, and noted what the settings' objects are now called
            stored |= {"version": 3, "names": {"objects": stored.pop("renamed", {})}}
        return Drawn.model_validate(stored)
    except (FileNotFoundError, NotADirectoryError):
        return Drawn()
    except (OSError, ValueError, AttributeError, RecursionError):
        raise KeepsightError(
            f"the zones, lines and rules in {path} cannot be read; delete it and make them again"
        ) from None


def update_drawn(path: Path, change: Callable[[Drawn], Drawn]) -> Drawn:
    """Pipelines that share a model and are given no data folder share this file too."""
    with locked(path):
        drawn = change(read_drawn(path))
        write_atomically(path, drawn.model_dump_json().encode())
    return drawn


def remember(settings: PipelineSettings, setup: Setup) -> None:
    """Store what names mean. Beside a model, no file is made for that until something has been renamed.

    A default data folder gets a copy, so that its history can be read without the model.
    """
    path, renamed = drawn_file(settings), any(id != name for id, name in setup.names.objects.items())
    try:
        if settings.data and not settings.given_data:
            write_atomically(settings.data / DRAWN, setup.drawn.model_dump_json().encode())
        needed = settings.given_data or path.exists() or (renamed and (setup.meanings or settings.data))
        if needed and read_drawn(path) != setup.drawn:
            update_drawn(path, lambda stored: Setup(settings, stored, setup.objects).drawn)
    except (KeepsightError, OSError) as error:
        log.warning("A later run may not know the objects' earlier names: %s", error)
