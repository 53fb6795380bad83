"""Runs the real program in processes of its own, and waits on conditions."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import msgpack
import zmq

from keepsight.stream import subscribe
from keepsight.stream.client.control import Control

PROGRAM = [sys.executable, "-P", "-c", "from keepsight.tools.cli import main; main()"]
PATIENCE = 60  # seconds; too few to compile the kernels in, which the fixture `demo_model` does beforehand

# Each test process has ports of its own, below those that the system hands to whoever asks next.
_FIRST_PORT = 20000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_ports = itertools.cycle(range(_FIRST_PORT, _FIRST_PORT + 500))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_ports))) as holder:
            return holder.getsockname()[1]


def wait_until(condition, seconds=PATIENCE, explain=str):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s\n{explain()}"
        time.sleep(0.03)
    return value


def read_lines(path):
    """Return the whole JSON lines that a file holds so far."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Program:
    """One command, with its stdout and stderr in files. Leaving the `with` block kills it."""

    def __init__(self, folder, *arguments, prefix=(), env=None, data_home=None):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        env = {**(env or os.environ), "XDG_DATA_HOME": str(data_home or self.folder)}
        with open(self.folder / "out", "wb") as out, open(self.folder / "log", "wb") as log:
            command = [*prefix, *PROGRAM, *map(str, arguments)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=log, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(subprocess.TimeoutExpired):
            self.process.terminate()
            self.process.wait(10)
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def output(self):
        return read_lines(self.folder / "out")

    def wait_for(self, condition, seconds=PATIENCE):
        """Like `wait_until`, but fails at once, with the log, if the program ends first."""

        def checked():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"ended with status {self.process.returncode}\n{self.log}"
            return value

        return wait_until(checked, seconds, lambda: self.log)

    def wait(self):
        """Return the exit status."""
        self.wait_for(lambda: self.process.poll() is not None)
        return self.process.returncode

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.wait()


class Run(Program):
    """`keepsight run` (or `demo`) on a free port, with record files, one worker and no viewer unless asked for."""

    def __init__(self, folder, *arguments, command="run", **options):
        arguments = [str(argument) for argument in arguments]
        self._files = Path(tempfile.mkdtemp(dir=folder))
        defaults = {
            "--publish": f"tcp://127.0.0.1:{free_port()}",
            "--frames": self._files / "frames",
            "--events": self._files / "events",
            "--workers": 1,
        }
        for name, value in defaults.items():
            arguments += [] if name in arguments else [name, str(value)]
        arguments += [] if "--viewer" in arguments else ["--no-viewer"]
        self.publish = arguments[arguments.index("--publish") + 1]
        self._control = None
        super().__init__(folder, command, *arguments, **options)

    def frames(self):
        return read_lines(self._files / "frames")

    def events(self, *types):
        return [event for event in read_lines(self._files / "events") if not types or event["type"] in types]

    def comparable(self, source=None):
        """Return the records by which two replays are equal."""
        records = [record for record in self.frames() + self.events() if source in (None, record["source"])]
        return [{key: value for key, value in record.items() if key not in ("run", "seq")} for record in records]

    def start_slowly(self, workers=1):
        """Release a replay that waits for a subscriber, in real time, so that a test can act half-way."""
        self.wait_for(lambda: len(self.status()["workers"]) >= workers)
        self.control.playback(self.source()["name"], speed=1)
        with subscribe(self.publish):
            self.wait_for(lambda: len(self.frames()) >= 5)

    def hurry(self):
        self.control.playback(self.source()["name"], speed=0)

    def status(self):
        """Return the heartbeat that greets a new subscriber."""
        with zmq.Context.instance().socket(zmq.SUB) as listener:
            listener.linger = 0
            listener.subscribe("status/")
            listener.connect(self.publish)
            self.wait_for(lambda: listener.poll(100))
            return msgpack.unpackb(listener.recv_multipart()[1])

    def pids(self, role=None):
        processes = self.wait_for(lambda: self.status()["processes"])
        return [process["pid"] for process in processes if role in (None, process["role"])]

    @property
    def control(self):
        """The private request socket, as a service has it. It is found among the results process's own sockets."""
        if self._control is None:
            results = Path(f"/proc/{self.pids('results')[0]}")
            links = {os.path.basename(os.path.realpath(fd)) for fd in (results / "fd").iterdir()}
            rows = [row.split() for row in (results / "net/unix").read_text().splitlines()]
            path = next(row[-1] for row in rows if f"socket:[{row[6]}]" in links and row[-1].endswith("/requests"))
            self._control = Control(f"ipc://{path}")
        return self._control

    def source(self, name=None):
        """Return a source's status, by default the first's."""
        return next(source for source in self.status()["sources"] if name in (None, source["name"]))
