"""Follows the tests, builds and linters that an agent runs, and says how each came out."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dshw.base.text import clean
from dshw.insight.commands import Part, parts_of
from dshw.sessions import events as ev
from dshw.sessions import tools

Outcome = Literal["passed", "failed", "unclear", "running", "not_run"]

_KEPT_CHARACTERS = 20_000  # from the end of the output, where a runner sums up
_NOT_FOUND = (126, 127)  # the shell could not start the program
_FAILED = re.compile(
    r"""^[=\ ]*(?:\d+\ \w+,\ ){0,6}[1-9]\d*\ (?:failed|failing|errors?)(?:,|\ in\ |[=\ ]*$)  # pytest, mocha
    | ^\ *(?:Tests?|Test\ Suites|Test\ Files):?\ .{0,60}\b[1-9]\d*\ failed  # jest, vitest
    | ^\ ?(?:---\ )?FAIL(?:ED|URES)?\b | ^ERRORS! | ^Failed!  # go, unittest, phpunit, dotnet
    | ^test\ result:\ FAILED | ^error\[E\d+\] | ^error:\ (?:could\ not\ compile|test\ failed)  # cargo
    | ^[\#ℹ]\ fail\ [1-9]  # node
    | ^\d+\ (?:examples?|runs|tests?),\ .{0,40}\b[1-9]\d*\ failures?  # rspec, minitest, mix
    | \b[1-9]\d*\ tests?\ failed\ out\ of | \bBUILD\ FAIL(?:ED|URE)\b | ^Build\ FAILED
    | ^g?make(?:\[\d+\])?:\ \*\*\* | ^npm\ (?:ERR!|error)\ | \bELIFECYCLE\b
    | \berror\ TS\d+ | :\d+:\ (?:fatal\ )?error:
    | ^Found\ [1-9]\d*\ errors?(?!.*\b0\ remaining) | \ problems?\ \([1-9]\d*\ errors?  # mypy, ruff, eslint
    """,
    re.MULTILINE | re.VERBOSE,
)
_PASSED = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|^(?:OK|ok|PASS)\b|^All checks passed|^Success:", re.MULTILINE)
_MISSING = re.compile(r": (?:command )?not found$|: No module named \w+$|is not recognized as ", re.MULTILINE)


class CheckRun(Struct):
    """One call that ran checks. If it goes on as a background job, its outcome changes when that ends."""

    command: str
    parts: Sequence[Part]
    in_terminal: bool
    outcome: Outcome = "running"
    exit_code: int | None = None
    output: str = ""

    def add_output(self, text: str) -> None:
        self.output = (self.output + clean(text[-_KEPT_CHARACTERS:]) + "\n")[-_KEPT_CHARACTERS:]

    def end(self, ended: tools.Exit | None) -> None:
        self.exit_code = ended.code if ended else None
        self.outcome = outcome_of(self.parts, ended, self.output, self.in_terminal)


def outcome_of(parts: Sequence[Part], ended: tools.Exit | None, output: str, in_terminal: bool = False) -> Outcome:
    """The exit code is that of the last command, which after `| tail` or `|| true` is not the check.

    A shell is silent about an exit code of 0, and a terminal about any.
    """
    if _FAILED.search(output) or (ended and ended.reason):
        return "failed"
    has_passed = _PASSED.search(output)
    if not has_passed and ((ended and ended.code in _NOT_FOUND) or _MISSING.search(output)):
        return "not_run"
    last = next(part for part in reversed(parts) if part.name not in (">", ">>"))
    if not (ended and ended.code):
        return "passed" if has_passed or (last.is_check and not in_terminal) else "unclear"
    # After `&&` the code may be the check's or a later command's. `grep` exits with 1 when it finds no failure.
    is_anothers = not last.is_check and (has_passed or (ended.code == 1 and last.name in ("grep", "rg")))
    return ("passed" if has_passed else "unclear") if is_anothers else "failed"


class CheckRuns:
    """Show it each result, and each event that may tell of a job's end."""

    def __init__(self) -> None:
        self._jobs: dict[str, CheckRun] = {}  # and terminals, by id

    def see_result(self, tool: str, arguments: dict[str, object], result: ev.ToolResult) -> CheckRun | None:
        """The run that this call began, if it began one."""
        if result.is_error:
            return None
        if run := self._jobs.get(tools.awaited_job(tool, arguments) or ""):
            run.add_output(result.text)
            if tool == "terminal_read":
                run.end(None)
            elif state := tools.job_state(result):
                _end_job(run, state)
            return None
        program = tools.command_of(tool, arguments)
        parts = parts_of(program.text, program.language) if program else ()
        terminal = str(arguments.get("sessionId")) if tool == "terminal_send" else None
        self._jobs.pop(terminal or "", None)
        if not (program and any(part.is_check for part in parts)):
            return None
        run = CheckRun(program.text, parts, terminal is not None)
        run.add_output(result.text)
        if not (job := tools.started_job(result)):
            run.end(tools.exit_of(tool, result))
        if key := job or terminal:
            self._jobs[key] = run
        return run

    def see(self, event: ev.Event) -> None:
        if isinstance(event, ev.JobEnded) and (run := self._jobs.get(event.job_id)):
            _end_job(run, tools.JobState(event.status, event.detail))
        elif isinstance(event, ev.Message) and event.source == "tool-jobs":
            notice = tools.job_notice(ev.text_of(event.blocks))
            if notice and (run := self._jobs.get(notice[0])):
                _end_job(run, notice[1])


def _end_job(run: CheckRun, state: tools.JobState) -> None:
    if state.status == "killed":  # as a watcher is, whatever it found
        run.outcome = "failed" if _FAILED.search(run.output) else "passed" if _PASSED.search(run.output) else "not_run"
    elif state.has_ended:
        run.end(tools.Exit(state.exit_code, "" if state.status == "completed" else state.status))
