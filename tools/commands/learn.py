"""`keepsight learn`: more views and clutter, from footage that has no labels."""

from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


def learn(
    model: options.ModelFile,
    footage: Annotated[
        list[Path] | None, typer.Argument(metavar="FOOTAGE...", help="Videos, photos, and folders of them.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Save here, and leave MODEL as it is.")
    ] = None,
    no_tutor: Annotated[
        bool, typer.Option("--no-tutor", help="Use no neural network: only follow objects through videos.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Forget all that the last learning added.")] = False,
) -> None:
    """Learn more views of the objects, and the scene's clutter, from unlabelled footage.

    Each view is tried on the footage before it is kept. A sheet of what was learned is saved beside the model. A file
    that cannot be read is reported and passed over, and the status is then 1.

    Example: keepsight learn things.keepsight recordings
    """
    from keepsight.engine import KeepsightError

    from ..learning.command import learn_from, undo_learning

    if undo and footage:
        raise KeepsightError("--undo takes no footage; undo first, then learn again")
    if undo:
        undo_learning(model, output or model)
    elif not footage:
        raise KeepsightError("name the videos or photos to learn from: keepsight learn MODEL FOOTAGE...")
    elif not learn_from(model, footage, output or model, with_tutor=not no_tutor):
        raise typer.Exit(1)
