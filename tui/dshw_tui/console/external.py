"""Runs the user's editor and pager. click would look for them in the current folder too."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from dshw.base.errors import DshwError, reason
from dshw.base.programs import find_program

_WINDOWS = sys.platform == "win32"


def editor_command() -> list[str]:
    usual = ["notepad"] if _WINDOWS else ["sensible-editor", "vim", "nano", "vi"]
    return _command(os.environ.get("VISUAL") or os.environ.get("EDITOR", ""), usual, "EDITOR")


def pager_command() -> list[str]:
    return _command(os.environ.get("PAGER", ""), ["less", "more"], "PAGER")


def page(command: Sequence[str], text: str) -> None:
    """Show `text` in the pager, and wait until the user leaves it."""
    try:
        pager = subprocess.Popen(command, stdin=subprocess.PIPE, errors="replace")
    except OSError as error:
        raise DshwError("cannot_start", "Cannot start {name}: {why}", name=command[0], why=reason(error)) from error
    with suppress(KeyboardInterrupt):
        pager.communicate(text)
    if pager.returncode is None and pager.stdin:
        with suppress(OSError):
            pager.stdin.close()
    while pager.returncode is None:
        with suppress(KeyboardInterrupt):  # it was meant for the pager, which still has the terminal
            pager.wait()


def _command(written: str, usual: list[str], variable: str) -> list[str]:
    """Split a variable's value into a program's absolute path and its arguments."""
    name, *arguments = _split(written) or [next(filter(find_program, usual), usual[0])]
    if program := find_program(name):
        return [program, *arguments]
    raise DshwError("no_program", "There is no program {name}. Set {variable}.", name=name, variable=variable)


def _split(written: str) -> list[str]:
    if not find_program(written):  # a path may have spaces and no quotes
        with suppress(ValueError):
            return shlex.split(written.replace("\\", "\\\\") if _WINDOWS else written)
    return [written]
