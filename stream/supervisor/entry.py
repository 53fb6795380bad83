"""The first code of every child process. Its instructions come on stdin, so that no secret is an argument."""

import ctypes
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .liveness import Liveness

REFUSED = 3
"""The exit status after a `KeepsightError`, whose message is then in the liveness file."""
READY = "ready"
STOP_REQUEST = b"."

_PR_SET_PDEATHSIG = 1
_FINISHING_SECONDS = 60.0


def _die_with(parent: int) -> None:
    """Have Linux kill this process with its parent, which works even if it is frozen at the time."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            sys.exit(1)


def _await_stop_request(instructions: BinaryIO, stopping: threading.Event) -> None:
    """A pipe that closes without a stop request means that the supervisor has died, and then this process ends at once.

    Linux closes the pipe a moment before it kills the children, so an orderly stop would be cut off half-way: a track
    would be stored as stopped, and nobody told.
    """
    if instructions.read(len(STOP_REQUEST)) == STOP_REQUEST:
        stopping.set()
        time.sleep(_FINISHING_SECONDS)
    os._exit(1)


def _report(liveness_file: Path, text: str) -> None:
    with suppress(OSError):
        liveness_file.write_text(text, "utf-8", "replace")


def main() -> int:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)  # systemd signals every process, but the order of stopping matters
    instructions = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
    parent, sys.path[:], liveness_file = pickle.load(instructions)
    _die_with(parent)
    liveness = Liveness()
    threading.Thread(target=liveness.keep_touching, args=(liveness_file,), daemon=True).start()

    from keepsight.engine import KeepsightError

    from ..logs import flush_log, log, start_logging
    from ..service import Context

    plan, service = pickle.load(instructions)
    start_logging(plan.settings)
    context = Context(plan, lambda: _report(liveness_file, READY), liveness.beat)
    threading.Thread(target=_await_stop_request, args=(instructions, context.stopping), daemon=True).start()
    try:
        pkgutil.resolve_name(service.function)(*service.arguments, context)
    except KeepsightError as error:
        _report(liveness_file, str(error))
        return REFUSED
    except Exception:
        log.exception("The %s process failed", service.role)
        return 1
    finally:
        flush_log()
    return 0


if __name__ == "__main__":
    status = main()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # a camera's thread may be inside FFmpeg, where finalising Python would crash it
