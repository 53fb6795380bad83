"""`keepsight teach`: from photos to a model file."""

import itertools
import logging
from pathlib import Path
from typing import Annotated

import typer

from ..launch.options import seconds_in

_log = logging.getLogger(__name__)


def teach(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="INPUT",
            help="A COCO, YOLO, Pascal VOC or LabelMe export; a folder with a subfolder of crops for each object; "
            "or, with --label, whole photos or one video.",
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="The inputs are whole photos, or a video, of this one object.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="With --label: where the object is, in place of a guess.")
    ] = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="TIME", parser=seconds_in, help="With --label: the moment of a video, as 90 or 1:30."),
    ] = None,
    background: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="A photo, video or folder of the scene, to learn what to ignore. Repeatable."
        ),
    ] = None,
    rotation: Annotated[
        float | None,
        typer.Option(min=0, max=180, metavar="DEGREES", help="How far objects may turn either way; 180 is any angle."),
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Extend MODEL in place of replacing it.")] = False,
) -> None:
    """Learn objects from a few views of each.

    Reports each object's strength, and what to do about a weak one. If teaching fails, MODEL stays as it was.

    Example: keepsight teach mug1.jpg mug2.jpg --label mug -o mug.keepsight

    Example: keepsight teach door.mp4 --at 1:30 --label van --box 40,30,200,120 -o van.keepsight
    """
    from keepsight import engine
    from keepsight.engine.pictures.photos import write_photo

    from ..inputs import gather
    from ..progress import progress_bar
    from ..sheet import sheet
    from ..teaching.description import print_report
    from ..teaching.editing import check_model_name
    from ..teaching.material import (
        SHEET_SUFFIX,
        LabelledMaterial,
        WholePhotos,
        background_pictures,
        check_limits,
        parse_box,
    )

    if not inputs and not (add and label is None and (background or rotation is not None)):
        raise engine.KeepsightError("there is nothing to teach from; name photos or a folder, as in `teach --help`")
    if box is not None and label is None:
        raise engine.KeepsightError("--box needs --label NAME, which says what is in the box")
    if at is not None and label is None:
        raise engine.KeepsightError("--at needs --label NAME, which says what is seen at that moment")
    check_model_name(output)  # before the teaching, not after it
    if add and not output.exists():
        raise engine.KeepsightError(f"{output} does not exist, so nothing can be added to it; leave out --add")
    material: LabelledMaterial | WholePhotos | None = None

    def taught(old: engine.Model | None) -> engine.Model:
        nonlocal material
        if label is None:
            material = LabelledMaterial(inputs or [])
        else:
            material = WholePhotos(
                inputs or [], label, None if box is None else parse_box(box), len(old.views) if old else 0, at
            )
        check_limits(old, material.labels)
        clutter = itertools.chain(background_pictures(gather(background or [])), material.background())
        with progress_bar() as report:
            if old is None:
                return engine.teach(material.views(report), clutter, rotation or 0, progress=report)
            return old.add(material.views(report), clutter, rotation, progress=report)

    if add:
        model = engine.update_model(output, taught)
    else:
        model = taught(None)
        model.save(output)
    print_report(model)
    _log.info("saved %s", output)
    if isinstance(material, WholePhotos):
        boxes = output.with_name(output.name + SHEET_SUFFIX)
        write_photo(boxes, sheet(material.tiles))
        _log.info("check %s; drop a wrong view with `edit --remove-view N`, and --add it again with --box", boxes)
