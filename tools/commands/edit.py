"""`keepsight edit`: removes, renames and corrects what a model has learned."""

from pathlib import Path
from typing import Annotated

import typer

from .. import search_options as options


def edit(
    model: options.ModelFile,
    remove: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Forget an object. Repeatable.")] = None,
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename an object.")] = None,
    remove_view: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="Forget a view, as `info --parts` numbers it.")
    ] = None,
    remove_negative: Annotated[
        list[int] | None, typer.Option(min=1, metavar="N", help="Forget a negative example, numbered likewise.")
    ] = None,
    not_this: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What is detected in this photo or video frame is wrong: learn that."),
    ] = None,
    at: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="With --not-this: the video's frame.")] = 0.0,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --not-this: only this object's detections are wrong.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="With --not-this and --label: only this place is wrong.")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Study all the clutter seen so far, and learn every view again.")
    ] = False,
) -> None:
    """Remove or rename objects, remove views, or add negative examples.

    To add objects and views, use `keepsight teach --add`. If a change fails, MODEL stays as it was.

    Example: keepsight edit things.keepsight --not-this video.mp4 --at 1.5 --label mug
    """
    from keepsight.engine import KeepsightError, Model, update_model

    from ..datasets.labelled import clean_label
    from ..progress import progress_bar
    from ..searching import known_label
    from ..teaching.description import print_report
    from ..teaching.editing import indexes, reject
    from ..teaching.material import parse_box

    if not_this is None and (label or box or at):
        raise KeepsightError("--label, --box and --at say what is wrong in a picture; name that with --not-this FILE")
    if box and not label:
        raise KeepsightError("--box needs --label NAME, which says what the box is not")
    if not (remove or rename or remove_view or remove_negative or not_this or refit):
        raise KeepsightError("there is nothing to change; see `keepsight edit --help`")

    def change(edited: Model) -> Model:
        views = indexes(remove_view or [], len(edited.views), "view")
        negatives = indexes(remove_negative or [], len(edited.negatives), "negative example")
        names = {known_label(edited, name) for name in remove or []}
        with progress_bar() as report:
            for index in negatives:
                edited = edited.remove_negative(index, progress=report)
            for index in views:
                edited = edited.remove_view(index, progress=report)
            for name in sorted(names.intersection(edited.labels)):
                edited = edited.remove(name, progress=report)
            if not_this is not None:
                wrong = known_label(edited, label) if label else None
                edited = reject(edited, not_this, at, wrong, parse_box(box) if box else None, report)
            if rename is not None:
                edited = edited.rename(known_label(edited, rename[0]), clean_label(rename[1]), progress=report)
            return edited.refit(progress=report) if refit else edited

    print_report(update_model(model, change))
