"""What the plots of both evaluations share. They need the `plots` extra."""

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError

_DOTS_PER_INCH = 110


def require_matplotlib(option: str) -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise KeepsightError(f"{option} needs matplotlib; install it with `pip install matplotlib`")


@contextmanager
def chart(path: Path, inches: tuple[float, float], **labels: object) -> Iterator[Any]:
    """Yield axes to draw on, and then save them."""
    from matplotlib.figure import Figure

    figure = Figure(inches, _DOTS_PER_INCH, layout="constrained")
    axes = figure.add_subplot(**labels)
    axes.grid(alpha=0.3)
    yield axes
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # one for each letter that its font lacks
        figure.savefig(path)
