"""The `keepsight` program: gathers the commands, and turns a user's mistake into one line."""

import gc
import io
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from keepsight.engine import KeepsightError

from .commands import events, identify, measuring, peers, running, searching, teaching

_COMMANDS: list[Callable[..., None]] = [
    *(teaching.teach, teaching.edit, teaching.learn, teaching.info),
    *(running.run, running.demo, running.notify, events.events),
    *(searching.detect, searching.find),
    *(measuring.evaluate, measuring.bench, measuring.experiments),
    *(peers.worker, peers.view, peers.subscribe, peers.keys),
]
_FAILED = 1
_MISUSED = 2
_SYSTEM_LIBRARIES = {"libGL.so": "libgl1", "libglib": "libglib2.0-0", "libgthread": "libglib2.0-0", "libxcb": "libxcb1"}
"""What OpenCV needs and a slim server lacks, with the Debian package that holds it."""


def _program(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Find your own objects in live or recorded video, in real time, on a CPU.

    Example: keepsight demo
    """
    if version:
        from importlib import metadata

        print(f"keepsight {metadata.version('keepsight')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def build_app() -> typer.Typer:
    """Return the program, whose help lists the commands by subject."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(_program)
    for command in _COMMANDS:
        app.command()(command)
    app.add_typer(identify.app, name="identify")
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        return build_app()(arguments, prog_name="keepsight", standalone_mode=False) or 0
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "keepsight"
        _complain(f"{error.format_message().rstrip('.')}. See `{command} --help`.")
        return _MISUSED
    except ImportError as error:
        package = next((name for library, name in _SYSTEM_LIBRARIES.items() if library in str(error)), None)
        if package is None:
            raise
        _complain(f"OpenCV cannot start ({error}); install the system package {package} (apt install {package})")
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeepsightError as error:
        _complain(str(error))
    return _FAILED


def _complain(message: str) -> None:
    print("keepsight:", " ".join(message.splitlines()), file=sys.stderr)


class _LogLines(logging.Handler):
    """Prints to whatever stderr is now, so that a line goes above a progress bar and not through it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def main() -> None:
    """Run the command line, with plain logs on stderr."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name or a label need not suit the locale
    logging.basicConfig(format="%(levelname)s %(message)s", handlers=[_LogLines()])
    logging.getLogger("keepsight").setLevel(logging.INFO)
    status = run()
    gc.freeze()  # or Python would spend a third of a second on collecting numba's objects as it exits
    sys.exit(status)
