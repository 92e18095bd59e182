"""What we know about the harness's own tools: how to sum up a call, and how to read its result."""

import re

import msgspec
from msgspec import Struct

from dshw.base import jsontext
from dshw.base.text import one_line
from dshw.sessions.events import ToolResult

ASKS_THE_USER = frozenset({"ask_user_question", "exit_plan_mode"})
PRESUMED_DEAD = "TOOL_OUTCOME_UNKNOWN"  # the error code of a result that crash recovery made up
SHELLS = frozenset({"bash", "pwsh"})
# Their output is someone's file, which may end in anything, an exit marker included.
ONLY_READS = frozenset({"read", "grep", "glob", "skill", "web_fetch"})
_TELLING_ARGUMENTS = ("command", "pattern", "file_path", "query", "url", "name", "description", "path")
_MARKER = re.compile(r"\[(?:exit code: (-?\d+)|killed by signal: (\w+)|(timed out) after \d+ms)\]\s*$")
_JOB_EXIT = re.compile(r"exit code: (-?\d+)")
_SUBAGENT = re.compile(r"started subagent (\S+)")


class Edit(Struct, frozen=True):
    path: str
    old: str
    new: str


def parse_arguments(arguments: str) -> dict[str, object] | None:
    """None if the model wrote something other than a JSON object."""
    try:
        parsed = jsontext.loads(arguments) if len(arguments) >= 400 else _parse_short(arguments)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _parse_short(arguments: str) -> object:
    try:
        return msgspec.json.decode(arguments)
    except ValueError:  # perhaps only half a surrogate pair
        return jsontext.loads(arguments)


def gist(arguments: str) -> str:
    """The argument that best tells one call from another, on one line."""
    parsed = parse_arguments(arguments)
    if parsed is None:
        return one_line(arguments)
    for key in _TELLING_ARGUMENTS:
        if isinstance(value := parsed.get(key), str) and value:
            return one_line(value)
    if isinstance(todos := parsed.get("todos"), list):
        return one_line("; ".join(str(todo.get("content", "")) for todo in todos if isinstance(todo, dict)))
    return one_line(next((value for value in parsed.values() if isinstance(value, str)), arguments if parsed else ""))


def command_failure(tool: str, result: ToolResult) -> tuple[int | None, str] | None:
    """The exit code or other end of a command that failed. The log's error flag is false for these."""
    if tool in ONLY_READS or not result.blocks:
        return None
    ending = result.blocks[-1].text[-80:].rstrip()
    if not (ending.endswith("]") and (match := _MARKER.match(ending.rpartition("\n")[2]))):
        return None
    if match[1] is None:
        return None, match[2] or match[3]
    return (int(match[1]), "") if int(match[1]) else None


def timed_out(tool: str, result: ToolResult) -> bool:
    if result.is_error:
        return "TIMEOUT" in (result.error_code or "")
    return command_failure(tool, result) == (None, "timed out")


def job_exit_code(detail: str) -> int | None:
    match = _JOB_EXIT.match(detail[:40])
    return int(match[1]) if match else None


def delegates(tool: str) -> bool:
    return tool.startswith("subagent")


def started_subagent(result: ToolResult) -> str | None:
    match = _SUBAGENT.match(result.text)
    return match[1] if match else None


def applied_edits(result: ToolResult) -> list[Edit]:
    """The changes that the harness says it made, with the lines around them."""
    try:
        meta = jsontext.loads(str(result.meta, "utf-8", "replace"))
    except ValueError:
        return []
    diffs = meta.get("diffs") if isinstance(meta, dict) else None
    return [
        Edit(str(diff.get("path", "")), str(diff.get("oldText") or ""), str(diff.get("newText") or ""))
        for diff in (diffs if isinstance(diffs, list) else [])
        if isinstance(diff, dict)
    ]


def requested_edit(arguments: dict[str, object]) -> Edit | None:
    """The change that an `edit` call asks for."""
    path, old, new = (arguments.get(key) for key in ("file_path", "old_string", "new_string"))
    return Edit(path, old, new) if isinstance(path, str) and isinstance(old, str) and isinstance(new, str) else None
