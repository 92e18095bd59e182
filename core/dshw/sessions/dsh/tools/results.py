"""Reads a call's result. The log's error flag is false for a command that failed: only its last lines tell."""

import re
from typing import Any

from msgspec import Raw, Struct

from dshw.base import jsontext
from dshw.base.lazy_pattern import lazy_pattern
from dshw.sessions.dsh.tools.calls import Arguments, Edit, requested_edit
from dshw.sessions.dsh.tools.table import SHELLS, TOOLS
from dshw.sessions.events import ToolResult

PRESUMED_DEAD = "TOOL_OUTCOME_UNKNOWN"  # the error code of a result that crash recovery made up
CANCELLED = ("ABORTED", "ABORTED_BEFORE_DISPATCH")  # the error codes of a call that was stopped from outside
TIMED_OUT = "timed out"

_NO_META = Raw(b"null")
_TAIL = 1_500  # characters, which hold any run of markers
# The harness adds these after the markers when it shortens a result.
_CUT_NOTICE = re.compile(r"\n+(?:\(Omitted \d+ bytes\. .*\)|\[output truncated\])\Z")
_MARKER = lazy_pattern(
    r"\[(?:(?:exit code:|Command finished with exit code|shell exited: code) (?P<code>-?\d{1,10}|null)"
    r"|(?:shell )?killed by signal: (?P<signal>\w+)"
    r"|(?P<timeout>timed out after [\d.]+ms|Command timed out or OOM)"
    r"|(?P<other>stopped|shell exited)(?:: .*)?)\]"
)
_SHELL_RESET = re.compile(r"The persistent \w+ shell was reset;")
_PERSISTENT_TIMEOUT = "Your command timed out after "  # PowerShell's has no marker at the end
_TERMINAL_EXIT = re.compile(r"\[session: exited code=(?P<code>-?\d{1,10}|null) signal=(?P<signal>\w+)\]")
_JOB_STARTED = lazy_pattern(
    r"\Astarted background (?:job|task) (\S+)\s*\Z"
    r"|^\[still running after [\d.]+ms; moved to background job (\S+)\]\n.*\Z",
    re.MULTILINE,
)
_LABELS = ("[stderr]", "(no output)", "(no new output)")
_JOB_STATE = re.compile(r"\[status: (\w+)(?:, (.*))?\]")
_JOB_NOTICE = re.compile(r"background (?:job|task) (\S+) ")
_JOB_EXIT = re.compile(r"exit code: (-?\d{1,10})")
_SUBAGENT = re.compile(r"started subagent (\S+)")


class Exit(Struct, frozen=True):
    """How a command ended."""

    code: int | None
    reason: str = ""  # if it did not end by itself: `timed out`, `stopped`, `shell exited` or a signal's name

    @property
    def failed(self) -> bool:
        return bool(self.code or self.reason)


class JobState(Struct, frozen=True):
    status: str  # running, stopping, completed, killed or failed
    detail: str

    @property
    def exit_code(self) -> int | None:
        return job_exit_code(self.detail)

    @property
    def has_ended(self) -> bool:
        return self.status not in ("running", "stopping")


def exit_of(tool: str, result: ToolResult) -> Exit | None:
    """Return how a command ended, or None if its result does not say.

    A plugin's tool may wrap a shell, so its markers count. What the harness's other tools return is someone's
    text, which may end in anything.
    """
    if tool in TOOLS and tool not in SHELLS and tool != "terminal_send":
        return None
    return exit_in(tool, result.blocks[-1].text) if result.blocks else None


def exit_in(tool: str, output: str) -> Exit | None:
    """Return how a command ended, from the text of a shell's or a terminal's result."""
    lines = _last_lines(output)
    if tool == "terminal_send":
        return _terminal_exit(lines)
    if lines and _SHELL_RESET.match(lines[-1]):
        if output.startswith(_PERSISTENT_TIMEOUT):
            return Exit(None, TIMED_OUT)
        lines.pop()
    if not (lines and (last := _MARKER.fullmatch(lines[-1]))):
        return None
    # A command that the harness ended has the cause on one line, and the signal or code on the next.
    before = _MARKER.fullmatch(lines[-2]) if len(lines) > 1 else None
    if last["timeout"] or (before and before["timeout"]):
        return Exit(None, TIMED_OUT)
    if before and before["other"] == "stopped":
        return Exit(None, "stopped")
    return Exit(_number(last["code"]), last["signal"] or last["other"] or "")


def without_markers(output: str) -> str:
    """Return what a command printed, without the lines that the harness adds to it."""
    lines = _CUT_NOTICE.sub("", output.rstrip()).split("\n")
    added = (_MARKER, _TERMINAL_EXIT, _JOB_STATE, _SHELL_RESET)
    while lines and any(pattern.match(lines[-1]) for pattern in added):
        lines.pop()
    return "\n".join(line for line in lines if line not in _LABELS)


def _terminal_exit(lines: list[str]) -> Exit | None:
    """Return how the terminal's own shell ended. A terminal reports no other exit."""
    if not (lines and (match := _TERMINAL_EXIT.fullmatch(lines[-1]))):
        return None
    return Exit(_number(match["code"]), "" if match["signal"] == "null" else match["signal"])


def _last_lines(output: str) -> list[str]:
    tail = output[-_TAIL:].rstrip()
    if not tail.endswith(("]", ")", ".")):
        return []
    if "(Omitted " in tail or "[output truncated]" in tail:  # far quicker than the pattern, which tries every line
        tail = _CUT_NOTICE.sub("", tail)
    return tail.rsplit("\n", 3)[-3:]


def _number(code: str | None) -> int | None:
    return None if code in (None, "null") else int(code)


def command_failure(tool: str, result: ToolResult) -> tuple[int | None, str] | None:
    """Return the exit code and reason of a command that failed, or None for any other result."""
    ended = exit_of(tool, result)
    return (ended.code, ended.reason) if ended and ended.failed else None


def timed_out(tool: str, result: ToolResult) -> bool:
    if result.is_error:
        return "TIMEOUT" in (result.error_code or "")
    return exit_of(tool, result) == Exit(None, TIMED_OUT)


def started_job(result: ToolResult) -> str | None:
    """Return the id of the background job that a call started, or became when it outlasted its timeout."""
    tail = result.blocks[-1].text[-_TAIL:] if result.blocks else ""
    match = _JOB_STARTED.search(tail) if "background " in tail else None
    return (match[1] or match[2]) if match else None


def job_state(result: ToolResult) -> JobState | None:
    """Return the state of a job, from a result of `job_output`."""
    lines = _last_lines(result.text)
    match = _JOB_STATE.fullmatch(lines[-1]) if lines else None
    return JobState(match[1], match[2] or "") if match else None


def job_notice(text: str) -> tuple[str, JobState] | None:
    """Return the id and state of the job that a message from `tool-jobs` reports."""
    job, state = _JOB_NOTICE.match(text), _JOB_STATE.match(text, max(0, text.rfind("[status: ")))
    return (job[1], JobState(state[1], state[2] or "")) if job and state else None


def silent_on_success(offered: list[dict[str, Any]]) -> frozenset[str]:
    """Return the shells, among a request's tools, whose result lacks a marker only if the exit code is 0.

    A persistent shell, which takes a command and nothing else, is also silent while its command waits for input.
    """
    schemas = {name: each.get("parameters") for each in offered if (name := str(each.get("name"))) in SHELLS}
    arguments = {name: schema.get("properties") for name, schema in schemas.items() if isinstance(schema, dict)}
    return SHELLS - {name for name, each in arguments.items() if isinstance(each, dict) and set(each) == {"command"}}


def job_exit_code(detail: str) -> int | None:
    match = _JOB_EXIT.match(detail)
    return int(match[1]) if match else None


def started_subagent(result: ToolResult) -> str | None:
    match = _SUBAGENT.match(result.text)
    return match[1] if match else None


def applied_edits(result: ToolResult) -> list[Edit]:
    """Return the changes that the harness says it made, with the lines around them."""
    return _diffs(_meta(result))


def edits_made(tool: str, arguments: Arguments, result: ToolResult) -> list[Edit]:
    """Return what a call changed. The harness logs no diff for a new file, nor for any call of the editor."""
    if result.is_error:
        return []
    meta = _meta(result)
    if applied := _diffs(meta):
        return applied
    if not (asked := requested_edit(arguments, tool)):
        return []
    path = meta["path"] if isinstance(meta.get("path"), str) else asked.path
    # An update with no diff wrote the text that was there already, or replaced a file that was no text.
    return [Edit(path, "", "") if meta.get("operation") == "update" else Edit(path, asked.old, asked.new)]


def _meta(result: ToolResult) -> dict[str, Any]:
    if result.meta == _NO_META:
        return {}
    try:
        meta = jsontext.loads(str(result.meta, "utf-8", "replace"))
    except ValueError:
        return {}
    return meta if isinstance(meta, dict) else {}


def _diffs(meta: dict[str, Any]) -> list[Edit]:
    diffs = meta.get("diffs")
    return [
        Edit(str(diff.get("path", "")), str(diff.get("oldText") or ""), str(diff.get("newText") or ""))
        for diff in (diffs if isinstance(diffs, list) else [])
        if isinstance(diff, dict)
    ]
