"""`keepsight identify`: which one is it?"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from .. import search_options as options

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
        typer.Argument(
            metavar="PAIRS.csv",
            help="A CSV file with the columns left,right,same. Or a data folder of `run`, to learn from its tracks; "
            "or a folder with a subfolder of crops for each name.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The identifier file to write.")],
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
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `identify train`.")],
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.csv", help="A CSV file with the columns left,right.")],
    patches: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use only the N most informative patches; 20 is enough.")
    ] = None,
) -> None:
    """Score pairs of crops, a JSON line for each. Above 0.5 means the same object.

    Example: keepsight identify compare vans.identifier pairs.csv --patches 20
    """
    from ..identification import comparing

    for record in comparing.compare(model, pairs, patches):
        print(json.dumps(record), flush=True)


@app.command()
def enroll(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A subfolder of crops for each name.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="GALLERY", help="The gallery file to write.")],
    add: Annotated[bool, typer.Option("--add", help="Add to GALLERY, without fitting its distance again.")] = False,
) -> None:
    """Make a gallery of names. One photo of one name is enough to begin with.

    Example: keepsight identify enroll vans -o vans.gallery
    """
    from ..identification import naming

    naming.enroll_folder(folder, output, add)


@app.command()
def match(
    gallery: Annotated[Path, typer.Argument(metavar="GALLERY", help="A file from `identify enroll`.")],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Crops, or folders of them.")],
    min_score: Annotated[
        float, typer.Option(metavar="S", min=0, max=1, help='Below this, answer "unknown". 0 always gives a name.')
    ] = 0.5,
    search: Annotated[
        options.Search, typer.Option(help="Rank the tree's short list, or every enrolled photo.")
    ] = options.Search.TREE,
) -> None:
    """Name each crop, or answer "unknown", a JSON line for each.

    Example: keepsight identify match vans.gallery crop.jpg
    """
    from ..identification import naming

    for record in naming.match(gallery, inputs, min_score, exact=search is options.Search.EXACT):
        print(json.dumps(record), flush=True)


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="An identifier, or a gallery.")],
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="For an identifier, a CSV file of pairs. For a gallery, a folder with a subfolder for each name; "
            "names that are not enrolled count as strangers.",
        ),
    ],
    patches: Annotated[int, typer.Option(metavar="N", min=1, help="The few patches to set beside all.")] = 20,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a plot, as PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Measure an identifier or a gallery.

    Use crops that it did not learn from.

    Example: keepsight identify evaluate vans.identifier test-pairs.csv --plot curves.png
    """
    from ..identification import report

    report.evaluate(model, data, patches, plot, as_json)
