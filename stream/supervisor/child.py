"""One supervised process, across its restarts."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from keepsight.engine import KeepsightError

from ..logs import log
from ..service import Plan, Service
from . import entry
from .liveness import LIVENESS_SECONDS

_FROZEN_CHECKS = 12  # missed in a row
_FIRST_DELAY_SECONDS = 0.1
_LONGEST_DELAY_SECONDS = 3.0
_STEADY_SECONDS = 10.0  # a process that lived this long is restarted at once
_MOST_FALSE_STARTS = 3
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Child:
    """Starts a service in a fresh interpreter: a fork would inherit numba's and ZeroMQ's threads."""

    def __init__(self, service: Service, plan: Plan, liveness_file: Path, niceness: int = 0) -> None:
        self.service = service
        self.restarts = 0
        self.has_been_ready = False
        self._plan = plan
        self._liveness_file = liveness_file
        self._niceness = niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._started = self._restart_at = self._checked = 0.0
        self._delay = _FIRST_DELAY_SECONDS
        self._last_touched = self._missed_checks = 0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def is_ready(self) -> bool:
        return self._process is not None and self._last_message() == entry.READY

    def start(self) -> None:
        with suppress(OSError):
            self._liveness_file.write_bytes(b"")
        self._started, self._missed_checks = time.monotonic(), 0
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", entry.__name__, self.service.role],
            stdin=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            process_group=0 if os.name == "posix" else None,  # Ctrl-C reaches only the supervisor
        )
        assert self._process.stdin
        with suppress(OSError):  # it has died already, which `check` will find
            if self._niceness and os.name == "posix":
                os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + self._niceness)
            pickle.dump((os.getpid(), sys.path, self._liveness_file), self._process.stdin)
            pickle.dump((self._plan, self.service), self._process.stdin)
            self._process.stdin.flush()

    def check(self) -> str | None:
        """Restart the process if that is due, and kill it if it is frozen. If it has just died, say how."""
        if self._process is None:
            if time.monotonic() >= self._restart_at:
                self.restarts += 1
                self.start()
            return None
        self.has_been_ready = self.has_been_ready or self.is_ready
        if self._is_frozen():
            log.warning("The %s process (%d) is frozen; killing it", self.service.role, self._process.pid)
            self._process.kill()
        status = self._process.poll()
        return None if status is None else self._handle_exit(status)

    def request_stop(self) -> None:
        """Ask the process to finish."""
        if self._process and self._process.stdin and not self._process.stdin.closed:
            with suppress(OSError), self._process.stdin as instructions:
                instructions.write(entry.STOP_REQUEST)

    def join(self, deadline: float = 0.0) -> bool:
        """Wait until a monotonic time, then kill the process and its own children. Return whether it ended well."""
        if self._process is None:
            return False
        self.request_stop()
        process, self._process = self._process, None
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        if os.name == "posix":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        return process.wait() == 0

    def _handle_exit(self, status: int) -> str:
        self.join()
        cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        if status == entry.REFUSED:
            if not self.has_been_ready:
                raise KeepsightError(self._last_message())
            cause = f"gave up: {self._last_message()}"
        if not self.has_been_ready and self.restarts + 1 >= _MOST_FALSE_STARTS:
            raise KeepsightError(f"the {self.service.role} process cannot start: it {cause}; see the log above")
        steady = time.monotonic() - self._started > _STEADY_SECONDS
        self._delay = _FIRST_DELAY_SECONDS if steady else min(2 * self._delay, _LONGEST_DELAY_SECONDS)
        self._restart_at = time.monotonic() + self._delay
        return cause

    def _last_message(self) -> str:
        with suppress(OSError):
            return self._liveness_file.read_text("utf-8", "replace")
        return ""

    def _is_frozen(self) -> bool:
        """Counts looks instead of seconds, so that a suspended machine kills nothing when it wakes."""
        if time.monotonic() - self._checked >= LIVENESS_SECONDS:
            self._checked = time.monotonic()
            with suppress(OSError):
                liveness_file = self._liveness_file.stat().st_mtime_ns
                self._missed_checks = self._missed_checks + 1 if liveness_file == self._last_touched else 0
                self._last_touched = liveness_file
        return self._missed_checks >= _FROZEN_CHECKS
