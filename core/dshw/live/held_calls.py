"""Helps the user to read and to change a call that is held."""

import json
from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.limits import MIB
from dshw.live.runs import RunCall
from dshw.sessions.dsh import tools

_COMPARED_BYTES = 4 * MIB


def overwrite_by(call: RunCall, cwd: str | None) -> tools.Edit | None:
    """Return what a call that writes a whole file would do to the text that is there now, if there is any."""
    arguments = tools.parse_arguments(call.arguments) or {}
    edit = tools.requested_edit(arguments, call.tool)
    if edit and cwd and arguments.get(tools.TOOLS[call.tool].content) == edit.new:
        with suppress(DshwError):
            return tools.Edit(edit.path, read_text(Path(cwd, edit.path), _COMPARED_BYTES), edit.new)
    return None


def as_line(call: RunCall) -> str:
    """Return a call's arguments for editing on one line: a plain command by itself, and anything else as JSON."""
    arguments = tools.parse_arguments(call.arguments)
    if name := _command_name(call):
        return str((arguments or {})[name])
    line = json.dumps(arguments, ensure_ascii=False) if arguments is not None else call.arguments
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)


def from_line(call: RunCall, line: str) -> str:
    """Return the arguments that an edited `as_line` stands for."""
    if name := _command_name(call):
        return json.dumps((tools.parse_arguments(call.arguments) or {}) | {name: line}, ensure_ascii=False)
    return line


def as_page(call: RunCall) -> str:
    """Return a call's arguments for an editor."""
    arguments = tools.parse_arguments(call.arguments)
    return call.arguments if arguments is None else json.dumps(arguments, ensure_ascii=False, indent=2) + "\n"


def _command_name(call: RunCall) -> str | None:
    command = tools.command_of(call.tool, tools.parse_arguments(call.arguments) or {})
    return tools.TOOLS[call.tool].runs if command and command.text.isprintable() else None
