"""Progress on stderr: a bar with the time left on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from keepsight.engine.progress import Progress

_SECONDS_BETWEEN_LINES = 2.0


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a function to report progress to. The bar is gone when the block ends."""
    if not sys.stderr.isatty():
        yield _PlainLines()
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)  # rows that pass above the bar are not broken into lines
    with Bar(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=1.0)

        def report(stage: str, fraction: float) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage, completed=0)
            bar.update(task, completed=fraction)

        yield report


class _PlainLines:
    """Prints a line every few seconds, so work that is soon over prints none.

    The time left leaves out a stage's first step, in which kernels may be compiled.
    """

    def __init__(self) -> None:
        self._stage: str | None = None
        self._began = self._printed = time.monotonic()
        self._first_fraction = 0.0
        self._under_way = False

    def __call__(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if stage != self._stage or not self._under_way:
            self._under_way = stage == self._stage and fraction > self._first_fraction
            self._stage, self._began, self._first_fraction = stage, now, fraction
        if now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._printed = now
        line = f"{stage}: {fraction:.0%}"
        if fraction > self._first_fraction:
            left = (now - self._began) * max(1 - fraction, 0) / (fraction - self._first_fraction)
            line += f", {timedelta(seconds=round(left))} left"
        print(line, file=sys.stderr, flush=True)
