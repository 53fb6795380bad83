"""The program's commands as data: listing them, and checking a command line without running it."""

import shlex
from contextlib import suppress

import typer

from keepsight.tools.cli import build_app


def program():
    return typer.main.get_command(build_app())


def all_commands(command=None, words=()):
    """Yield (words, command) for the program, its groups and its commands."""
    command = command or program()
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from all_commands(inner, (*words, name))


def command_lines(script):
    """Yield the arguments of each `keepsight` command in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line.replace(" 2>", " >"), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if set(word) - set("();<>|&"):
                words.append(word)
                continue
            while words and "=" in words[0]:  # a variable for the command
                del words[0]
            if words and words[0].rpartition("/")[2] == "keepsight":
                yield words[1:]
            words = []


def parse(arguments):
    """Raise what the program would for an unknown command or flag, or for a missing or malformed value."""
    command, arguments = program(), list(arguments)
    while arguments and arguments[0] in getattr(command, "commands", {}):
        command = command.commands[arguments.pop(0)]
    assert not hasattr(command, "commands") or not arguments or arguments[0].startswith("-"), arguments
    with suppress(typer.Exit):
        command.make_context("keepsight", arguments).close()
