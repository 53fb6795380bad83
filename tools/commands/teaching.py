"""`teach`, `edit`, `learn` and `info`: making a model, changing it, and seeing what it holds."""

import itertools
import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from keepsight.engine import KeepsightError

from . import options
from .options import argument, option, parse_box, seconds_in

_log = logging.getLogger(__name__)


def teach(
    output: Annotated[Path, option("MODEL", "The model file to write.", "--output", "-o")],
    inputs: Annotated[
        list[Path] | None,
        argument(
            "INPUT",
            "A COCO, YOLO, Pascal VOC or LabelMe export; a folder with a subfolder of crops for each object; "
            "or, with --label, whole photos or one video.",
        ),
    ] = None,
    label: Annotated[str | None, option("NAME", "The inputs are whole photos, or a video, of this one object.")] = None,
    box: Annotated[str | None, option("X,Y,W,H", "With --label: where the object is, in place of a guess.")] = None,
    at: Annotated[
        float | None, option("TIME", "With --label: the moment of a video, as 90 or 1:30.", parser=seconds_in)
    ] = None,
    background: Annotated[
        list[Path] | None, option("PATH", "A photo, video or folder of the scene, to learn what to ignore. Repeatable.")
    ] = None,
    rotation: Annotated[
        float | None, option("DEGREES", "How far objects may turn either way; 180 is any angle.", min=0, max=180)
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
    from ..teaching.material import SHEET_SUFFIX, LabelledMaterial, WholePhotos, background_pictures, check_limits

    if not inputs and not (add and label is None and (background or rotation is not None)):
        raise KeepsightError("there is nothing to teach from; name photos or a folder, as in `teach --help`")
    if box is not None and label is None:
        raise KeepsightError("--box needs --label NAME, which says what is in the box")
    if at is not None and label is None:
        raise KeepsightError("--at needs --label NAME, which says what is seen at that moment")
    check_model_name(output)  # before the teaching, not after it
    if add and not output.exists():
        raise KeepsightError(f"{output} does not exist, so nothing can be added to it; leave out --add")
    material: LabelledMaterial | WholePhotos | None = None

    def taught(old: engine.Model | None) -> engine.Model:
        nonlocal material
        if label is None:
            material = LabelledMaterial(inputs or [])
        else:
            place = None if box is None else parse_box(box)
            material = WholePhotos(inputs or [], label, place, len(old.views) if old else 0, at)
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


def edit(
    model: options.ModelFile,
    remove: Annotated[list[str] | None, option("NAME", "Forget an object. Repeatable.")] = None,
    rename: Annotated[tuple[str, str] | None, option("OLD NEW", "Rename an object.")] = None,
    remove_view: Annotated[list[int] | None, option("N", "Forget a view, as `info --parts` numbers it.", min=1)] = None,
    remove_negative: Annotated[
        list[int] | None, option("N", "Forget a negative example, numbered likewise.", min=1)
    ] = None,
    not_this: Annotated[
        Path | None, option("FILE", "What is detected in this photo or video frame is wrong: learn that.")
    ] = None,
    at: Annotated[float, option("SECONDS", "With --not-this: the video's frame.", min=0)] = 0.0,
    label: Annotated[str | None, option("NAME", "With --not-this: only this object's detections are wrong.")] = None,
    box: Annotated[str | None, option("X,Y,W,H", "With --not-this and --label: only this place is wrong.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Study all the clutter seen so far, and learn every view again.")
    ] = False,
) -> None:
    """Remove or rename objects, remove views, or add negative examples.

    To add objects and views, use `keepsight teach --add`. If a change fails, MODEL stays as it was.

    Example: keepsight edit things.keepsight --not-this video.mp4 --at 1.5 --label mug
    """
    from keepsight.engine import Model, update_model

    from ..datasets.labelled import clean_label
    from ..progress import progress_bar
    from ..searching import known_label
    from ..teaching.description import print_report
    from ..teaching.editing import indexes, reject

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


def learn(
    model: options.ModelFile,
    footage: Annotated[list[Path] | None, argument("FOOTAGE...", "Videos, photos, and folders of them.")] = None,
    output: Annotated[Path | None, option("OUT", "Save here, and leave MODEL as it is.", "--output", "-o")] = None,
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
    from ..learning.command import learn_from, undo_learning

    if undo and footage:
        raise KeepsightError("--undo takes no footage; undo first, then learn again")
    if undo:
        undo_learning(model, output or model)
    elif not footage:
        raise KeepsightError("name the videos or photos to learn from: keepsight learn MODEL FOOTAGE...")
    elif not learn_from(model, footage, output or model, with_tutor=not no_tutor):
        raise typer.Exit(1)


def info(
    model: options.ModelFile,
    parts: Annotated[Path | None, option("PICTURE", "Draw each view, numbered, with the parts chosen on it.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a model's objects, their strength and their views.

    Example: keepsight info things.keepsight --parts parts.jpg
    """
    from keepsight.engine import Model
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
