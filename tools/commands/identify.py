"""`keepsight identify`: which one is it?"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from . import options
from .options import argument, option

app = typer.Typer()

Method = Literal["discriminative", "generative"]


@app.callback(invoke_without_command=True)
def identify(context: typer.Context) -> None:
    """Tell which one it is: the same as before, or an enrolled name.

    It makes mistakes and is easy to fool, so never use it for access control.

    Example: keepsight identify enroll vans -o vans.gallery
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def train(
    examples: Annotated[
        Path,
        argument(
            "PAIRS.csv",
            "A CSV file with the columns left,right,same. Or a data folder of `run`, to learn from its tracks; "
            "or a folder with a subfolder of crops for each name.",
        ),
    ],
    output: Annotated[Path, option("MODEL", "The identifier file to write.", "--output", "-o")],
    method: Annotated[Method, typer.Option(help="Logistic regression, or gamma models.")] = "discriminative",
    label: Annotated[str | None, typer.Option(help="In a data folder, use only the tracks with this label.")] = None,
) -> None:
    """Learn "same or different" for one kind of object.

    Example: keepsight identify train pairs.csv -o vans.identifier
    """
    from ..identification import comparing

    comparing.train(examples, output, method, label)


@app.command()
def compare(
    model: Annotated[Path, argument("MODEL", "A file from `identify train`.")],
    pairs: Annotated[Path, argument("PAIRS.csv", "A CSV file with the columns left,right.")],
    patches: Annotated[int | None, option("N", "Use only the N most informative patches; 20 is enough.", min=1)] = None,
) -> None:
    """Score pairs of crops, a JSON line for each. Above 0.5 means the same object.

    Example: keepsight identify compare vans.identifier pairs.csv --patches 20
    """
    from ..identification import comparing

    for record in comparing.compare(model, pairs, patches):
        print(json.dumps(record), flush=True)


@app.command()
def enroll(
    folder: Annotated[Path, argument("FOLDER", "A subfolder of crops for each name.")],
    output: Annotated[Path, option("GALLERY", "The gallery file to write.", "--output", "-o")],
    add: Annotated[bool, typer.Option("--add", help="Add to GALLERY, without fitting its distance again.")] = False,
) -> None:
    """Make a gallery of names. One photo of one name is enough to begin with.

    Example: keepsight identify enroll vans -o vans.gallery
    """
    from ..identification import naming

    naming.enroll_folder(folder, output, add)


@app.command()
def match(
    gallery: Annotated[Path, argument("GALLERY", "A file from `identify enroll`.")],
    inputs: Annotated[list[Path], argument("INPUT...", "Crops, or folders of them.")],
    min_score: Annotated[
        float, option("S", 'Below this, answer "unknown". 0 always gives a name.', min=0, max=1)
    ] = 0.5,
    search: Annotated[
        options.Search, typer.Option(help="Rank the tree's short list, or every enrolled photo.")
    ] = "tree",
) -> None:
    """Name each crop, or answer "unknown", a JSON line for each.

    Example: keepsight identify match vans.gallery crop.jpg
    """
    from ..identification import naming

    for record in naming.match(gallery, inputs, min_score, exact=search == "exact"):
        print(json.dumps(record), flush=True)


@app.command()
def evaluate(
    model: Annotated[Path, argument("MODEL", "An identifier, or a gallery.")],
    data: Annotated[
        Path,
        argument(
            "DATA",
            "For an identifier, a CSV file of pairs. For a gallery, a folder with a subfolder for each name; "
            "names that are not enrolled count as strangers.",
        ),
    ],
    patches: Annotated[int, option("N", "The few patches to set beside all.", min=1)] = 20,
    plot: Annotated[Path | None, option("FILE", "Save a plot, as PNG, SVG or PDF.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure an identifier or a gallery.

    Use crops that it did not learn from.

    Example: keepsight identify evaluate vans.identifier test-pairs.csv --plot curves.png
    """
    from ..identification import report

    report.evaluate(model, data, patches, plot, as_json)
