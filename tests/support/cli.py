"""Runs a command in this process, which spares the start-up of a new one."""

import io
import json
import logging
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from keepsight.tools.cli import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def complaint(self):
        """The one line with which the command failed."""
        lines = [line for line in self.err.splitlines() if line.startswith("keepsight: ")]
        assert self.status != 0 and len(lines) == 1 and self.err.endswith(lines[0] + "\n"), self
        return lines[0]


def keepsight(*arguments):
    out, err = io.StringIO(), io.StringIO()
    logger, handler = logging.getLogger("keepsight"), logging.StreamHandler(err)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            status = run([str(argument) for argument in arguments])
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return Outcome(status, out.getvalue(), err.getvalue())
