"""`keepsight keys`."""

from pathlib import Path
from typing import Annotated

import typer


def keys(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to give to `run --keys`.")],
    peers: Annotated[
        list[str] | None, typer.Argument(metavar="PEER...", help="A name for each host.  [default: peer]")
    ] = None,
) -> None:
    """Make the keys with which workers and subscribers on other hosts reach a pipeline.

    It prints each peer's file. Copy that to the peer's host, and give it to --key there. To shut a peer out, delete
    its file from DIR. Keys that exist already are kept.

    Example: keepsight keys ./keys attic garage
    """
    from keepsight.stream.wire.keys import KeyFolder

    for name in peers or ["peer"]:
        print(KeyFolder(folder).add_peer(name))
