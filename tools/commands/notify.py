"""`keepsight notify`."""

from pathlib import Path
from typing import Annotated

import typer

from keepsight.engine import KeepsightError


def notify(
    config: Annotated[Path, typer.Option(metavar="FILE.toml", help="The settings file, with a [notify] table.")],
) -> None:
    """Send a test message, with a picture, to each phone and chat service in the settings.

    Example: keepsight notify --config driveway.toml
    """
    from keepsight.engine.pictures.pixels import encode_jpeg

    from ..bridges.notify import recipients
    from ..demo.scene import image_at
    from ..launch.settings import read_settings

    settings = read_settings(config, {"model": config}).notify  # the model plays no part, and need not be named
    if settings is None:
        raise KeepsightError(f"{config} has no [notify] table; add one with `urls`, as in docs/alerts.md")
    jpeg, failed = encode_jpeg(image_at(0)), []
    for recipient in recipients(settings):
        if recipient.send("Keepsight", "This is a test. Alerts will come like this, with a picture.", jpeg):
            print(f"Sent to {recipient.name}")
        else:
            failed.append(recipient.name)
    if failed:
        raise KeepsightError(f"could not send to {', '.join(failed)}; check the URL and the network")
