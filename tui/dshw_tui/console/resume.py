"""Spells out the commands that open a session in the harness, for whichever feature has just written one."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from dshw.launcher.resume import ResumeCommand
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

_HEADINGS = {
    "web": later("In the browser: start this, and pick the session from the list."),
    "headless": later("For one task: put yours in place of the last word."),
    "acp": later("In an editor: have it start this, and resume the session by its id."),
    "sdk": later("From Python:"),
}


def resume_lines(commands: Sequence[ResumeCommand]) -> Iterator[Line]:
    for command in commands:
        yield [(t(_HEADINGS[command.front_end]), "dim")]
        yield [("  " + shell_line(command), "accent")]


def shell_line(command: ResumeCommand) -> str:
    """Return the command as one line to paste: for PowerShell on Windows, and for a POSIX shell elsewhere."""
    enters = command.cwd is not None and (command.front_end != "web" or Path(command.cwd).is_dir())
    if sys.platform == "win32":
        steps = [f"Set-Location -LiteralPath {_powershell(str(command.cwd))}"] if enters else []
        steps += [f"$env:{name} = {_powershell(value)}" for name, value in command.env.items()]
        return "; ".join([*steps, "& " + " ".join(map(_powershell, command.argv))])
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in command.env.items())
    return (f"cd {shlex.quote(str(command.cwd))} && " if enters else "") + variables + shlex.join(command.argv)


def _powershell(word: str) -> str:
    doubled = "".join(2 * each if each in "'\u2018\u2019\u201a\u201b" else each for each in word)  # all end a string
    return f"'{doubled}'"
