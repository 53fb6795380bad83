"""The first code of every child process. Its instructions come on stdin, so that no secret is an argument."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

REFUSED = 3
"""The exit status after a `KeepsightError`, whose message is then in the pulse file."""
READY = "ready"
DISMISSAL = b"."
PULSE_SECONDS = 1.0

_PR_SET_PDEATHSIG = 1
_FINISHING_SECONDS = 60.0


def _die_with(parent: int) -> None:
    """Have Linux kill this process with its parent, which works even if it is frozen at the time."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            sys.exit(1)


def _beat(pulse: Path) -> None:
    while True:
        with suppress(OSError):
            os.utime(pulse)
        time.sleep(PULSE_SECONDS)


def _await_dismissal(instructions: BinaryIO, stopping: threading.Event) -> None:
    """A pipe that closes without a dismissal means that the supervisor has died, and then this process ends at once.

    Linux closes the pipe a moment before it kills the children, so an orderly stop would be cut off half-way: a track
    would be stored as stopped, and nobody told.
    """
    if instructions.read(len(DISMISSAL)) == DISMISSAL:
        stopping.set()
        time.sleep(_FINISHING_SECONDS)
    os._exit(1)


def _tell(pulse: Path, text: str) -> None:
    with suppress(OSError):
        pulse.write_text(text, "utf-8", "replace")


def main() -> int:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)  # systemd signals every process, but the order of stopping matters
    instructions = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
    parent, sys.path[:], pulse = pickle.load(instructions)
    _die_with(parent)
    threading.Thread(target=_beat, args=(pulse,), daemon=True).start()

    from keepsight.engine._errors import KeepsightError

    from .._logs import log, start_logging
    from .._secrets import secrets_in
    from .._service import Context

    plan, service = pickle.load(instructions)
    start_logging(secrets_in(plan.settings))
    context = Context(plan, lambda: _tell(pulse, READY))
    threading.Thread(target=_await_dismissal, args=(instructions, context.stopping), daemon=True).start()
    try:
        service.run(context)
    except KeepsightError as error:
        _tell(pulse, str(error))
        return REFUSED
    except Exception:
        log.exception("The %s process failed", service.role)
        return 1
    return 0


if __name__ == "__main__":
    status = main()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # a camera's thread may be inside FFmpeg, where finalising Python would crash it
