"""Reads a call's arguments: what to show for it, what it runs and what it changes."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.text import one_line
from dshw.sessions.dsh.tools.table import TOOLS, Kind, Language

Arguments = Mapping[str, object]

_SHORT = 400  # characters
# For a plugin's tool, which the table cannot know.
_TELLING_ARGUMENTS = ("command", "pattern", "file_path", "query", "url", "name", "description", "path")
# What names a to-do, a question, a presented file and a workflow.
_TELLING_FIELDS = ("content", "question", "path", "name")


class Program(Struct, frozen=True):
    """The command line or code that a call runs."""

    text: str
    language: Language
    directory: str = ""  # as the call gives it, if it does


class Edit(Struct, frozen=True):
    path: str
    old: str
    new: str


def parse_arguments(arguments: str) -> dict[str, object] | None:
    """Parse a call's arguments. Return None if the model wrote something other than a JSON object."""
    try:
        # `decode` is quicker, but only `loads` limits nesting. A short text cannot nest deeply.
        parsed = jsontext.decode(arguments, object) if len(arguments) < _SHORT else jsontext.loads(arguments)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


@lru_cache(maxsize=256)  # several readers of one log ask about each call
def gist(arguments: str, tool: str = "") -> str:
    """Sum up a call in one line, with the arguments that best tell it from other calls of the tool."""
    parsed = parse_arguments(arguments)
    if parsed is None:
        return one_line(arguments)
    if (known := TOOLS.get(tool)) and (shown := [_words(parsed[name]) for name in known.shows if name in parsed]):
        return one_line(" ".join(filter(None, shown)))
    for value in (*map(parsed.get, _TELLING_ARGUMENTS), *parsed.values()):
        if isinstance(value, str) and value:
            return one_line(value)
    lists = (_words(value) for value in parsed.values() if isinstance(value, list))
    return one_line(next(filter(None, lists), arguments if parsed else ""))


def _words(value: object) -> str:
    if isinstance(value, str):
        return value
    items = value if isinstance(value, list) else [value]
    named = (
        next(filter(None, map(item.get, _TELLING_FIELDS)), None) if isinstance(item, dict) else item for item in items
    )
    return "; ".join(str(item) for item in named if isinstance(item, str | int))


def kind_of(tool: str, arguments: Arguments) -> Kind | None:
    """Return what this call does, or None for a tool that the harness does not ship."""
    if known := TOOLS.get(tool):
        return "read" if arguments.get(known.action) in known.reading_actions else known.kind
    return "subagent" if delegates(tool) else None


def delegates(tool: str) -> bool:
    """Whether it starts one subagent. A profile adds such a tool for each provider, as `subagent_<provider>`."""
    return tool.startswith("subagent")


def program_of(tool: str, arguments: Arguments) -> Program | None:
    known = TOOLS.get(tool)
    if known and known.language and (text := _text(arguments, known.runs)) is not None:
        return Program(text, known.language, _text(arguments, known.directory) or "")
    return None


def command_of(tool: str, arguments: Arguments) -> Program | None:
    """Return the command that a call gives to a shell or types into a terminal."""
    return program_of(tool, arguments) if kind_of(tool, arguments) in ("shell", "terminal") else None


def written_path(tool: str, arguments: Arguments) -> str | None:
    """Return the file that a call of a file tool would change."""
    return _text(arguments, TOOLS[tool].path) if kind_of(tool, arguments) == "write" else None


def requested_edit(arguments: Arguments, tool: str) -> Edit | None:
    """Return the change that a call asks for. A call that writes a whole file does not hold its old text."""
    if (path := written_path(tool, arguments)) is None:
        return None
    known = TOOLS[tool]
    content, old, new = (_text(arguments, name) for name in (known.content, known.old, known.new))
    action = _text(arguments, known.action)  # a model may fill in the arguments of the other actions too
    if action == "insert":
        return None if new is None else Edit(path, "", new + "\n")
    if content is not None and action != "str_replace":
        return Edit(path, "", content)
    return None if old is None else Edit(path, old, new or "")


def waits(tool: str, arguments: Arguments) -> bool:
    """Whether the call blocks until other work ends or its time is up. Without that, a `wait` tool only polls."""
    return tool == "wait_agent" or (tool == "job_output" and arguments.get("wait") is True)


def awaited_job(tool: str, arguments: Arguments) -> str | None:
    """Return the id of the job or terminal whose output the call reads."""
    return _text(arguments, TOOLS[tool].job) if tool in TOOLS else None


def _text(arguments: Arguments, name: str) -> str | None:
    value = arguments.get(name) if name else None
    return value if isinstance(value, str) else None
