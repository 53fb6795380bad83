import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import keepsight
from support.commands import all_commands, command_lines, parse

COMMANDS = dict(all_commands())
PROMISED = Path(__file__).with_name("promised.txt")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def signature(words, command):
    arguments = [f"<{param.name}>" for param in command.params if param.param_type_name == "argument"]
    options = [param for param in command.params if param.param_type_name == "option" and not param.hidden]
    flags = sorted(flag for option in options for flag in [*option.opts, *option.secondary_opts])
    return " ".join(["keepsight", *words, *arguments, *flags])


def test_commands_and_flags_are_those_promised():
    """Scripts rely on these. Add to the list with care, and never take from it."""
    assert sorted(signature(*entry) for entry in COMMANDS.items()) == sorted(PROMISED.read_text().splitlines())


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_gives_an_example_that_parses(words):
    assert "Example" in keepsight(*words, "--help").out
    examples = list(command_lines(COMMANDS[words].help.partition("Example")[2].lstrip("s:")))
    assert examples and all(tuple(arguments[: len(words)]) == words for arguments in examples)
    for arguments in examples:
        parse(arguments)


def test_help_loads_nothing_heavy():
    loaded = python("import sys; from keepsight.tools.cli import run; run(['--help']); print(*sys.modules)").stdout
    heavy = {"numpy", "cv2", "av", "numba", "zmq", "pydantic", "aiohttp", "scipy", "sklearn", "matplotlib", "PIL"}
    assert "typer" in loaded.split() and heavy.isdisjoint(loaded.split())


def test_a_missing_system_library_is_one_line_that_names_its_package(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    done = python(
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from keepsight.tools.cli import main; "
        "sys.argv = ['keepsight', 'detect', 'model', 'video.mp4']; main()"
    )
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "apt install libgl1" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["detcet"], "Did you mean 'detect'"),
        (["detect"], "MODEL"),
        (["detect", "model", "video.mp4", "--every", "0"], "--every"),
        (["detect", "model", "video.mp4", "--min-score", "50"], "--min-score"),
        (["detect", "model", "video.mp4", "--min-score", "mug=nan"], "mug=nan is no score"),
        (["run", "model", "video.mp4", "--min-score", "=0.4"], "=0.4 is no score"),
        (["detect", "model", "video.mp4", "--min-size", "90", "--max-size", "50"], "above max_size"),
        (["teach", "photos"], "--output"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_line(arguments, cause):
    assert cause in keepsight(*arguments).complaint


def test_version():
    assert keepsight("--version").out.startswith("keepsight 0.")
