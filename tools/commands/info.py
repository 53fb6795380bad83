"""`keepsight info`: what a model holds."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


def info(
    model: options.ModelFile,
    parts: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Draw each view, numbered, with the parts chosen on it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Show a model's objects, their strength and their views.

    Example: keepsight info things.keepsight --parts parts.jpg
    """
    from keepsight.engine import KeepsightError, Model
    from keepsight.engine.pictures.photos import write_photo

    from ..teaching.description import describe, parts_sheet, print_report

    loaded = Model.load(model)
    if parts is not None:
        if not loaded.views:
            raise KeepsightError(f"{model} holds no views to draw; teach it an object first")
        write_photo(parts, parts_sheet(loaded))
    if as_json:
        print(json.dumps(describe(loaded)))
        return
    turning = f"objects may turn by {loaded.rotation:g} degrees" if loaded.rotation else "objects stand as taught"
    print(f"{model}: {model.stat().st_size / 1e6:.1f} MB; {turning}")
    print_report(loaded)
