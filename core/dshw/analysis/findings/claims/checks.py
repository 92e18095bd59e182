"""Follows the tests, builds and linters that an agent runs, and says how each came out."""

import re
from collections.abc import Sequence
from typing import Literal

from dshw.base.lazy_pattern import lazy_pattern
from dshw.base.text import clean
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.shell.classify import ClassifiedCommand, parts_of

Outcome = Literal["passed", "failed", "unclear", "running", "not_run"]

_KEPT_CHARACTERS = 20_000  # from the end of the output, where a runner sums up
_NOT_FOUND = (126, 127)  # the shell could not start the program
_FAILED = lazy_pattern(
    r"""^[=\ ]*(?:\d+\ \w+,\ ){0,6}[1-9]\d*\ (?:failed|failing|errors?)(?:,|\ in\ |[=\ ]*$)  # pytest, mocha
    | ^\ *(?:Tests?|Test\ Suites|Test\ Files):?\ .{0,60}\b[1-9]\d*\ failed  # jest, vitest
    | ^\ ?(?:---\ )?FAIL(?:ED|URES)?\b | ^ERRORS! | ^Failed!  # go, unittest, phpunit, dotnet
    | ^test\ result:\ FAILED | ^error\[E\d+\] | ^error:\ (?:could\ not\ compile|test\ failed)  # cargo
    | ^[\#ℹ]\ fail\ [1-9] | ^\ *[1-9]\d*\ fail$  # node, bun
    | \btests?\ run:\ .{0,40}\b[1-9]\d*\ failed | \btests?,\ with\ .{0,30}\b[1-9]\d*\ failures?  # nextest, swift
    | :\ Some\ tests\ failed | \b[1-9]\d*\ fails?\ (?:locally|remotely|to\ build)  # dart, bazel
    | ^AssertionError\b.*\s*\Z  # a plain script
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
_NOTHING_TO_RUN = lazy_pattern(
    r"^[= ]*no tests ran in |^Ran 0 tests|^No tests? (?:files )?found|Missing script: |Error: no test specified"
    r"|No rule to make target [`'][\w-]+'\.|No targets specified and no makefile",
    re.MULTILINE,
)
_ECHOES_CODE = re.compile(r"[;\n] *echo [^;|&\n$]{0,80}\$\?\"?\s*\Z")
_ECHOED_CODE = re.compile(r"(?:^|\D)(\d{1,3})\s*\Z")


class CheckRun:
    """One call that ran checks. If it goes on as a background job, its outcome changes when that ends."""

    def __init__(self, command: str, parts: Sequence[ClassifiedCommand], in_terminal: bool) -> None:
        self.command, self._parts, self._in_terminal = command, parts, in_terminal
        self._output = ""
        self._state: Literal["running", "ended", "killed"] = "running"
        self._exit: tools.Exit | None = None
        self._outcome: Outcome | None = None

    @property
    def output(self) -> str:
        return clean(self._output)

    @property
    def exit_code(self) -> int | None:
        return self._exit.code if self._exit else None

    @property
    def outcome(self) -> Outcome:
        """Worked out on demand, since reading the output is slow and only a session's last runs are asked about."""
        if self._state == "running":
            return "running"
        if self._outcome is None:
            is_killed = self._state == "killed"  # as a watcher is, whatever it found
            parts, ended = self._parts, self._exit
            if not (ended and ended.code) and (code := self._echoed_code()):
                parts, ended = parts[:-1], tools.Exit(code, "")
            outcome = outcome_of(parts, ended, self.output, no_code=self._in_terminal or is_killed)
            self._outcome = "not_run" if is_killed and outcome == "unclear" else outcome
        return self._outcome

    def _echoed_code(self) -> int | None:
        """Return the exit code that a closing `echo $?` printed, and so hid from the shell."""
        if self._in_terminal or not _ECHOES_CODE.search(self.command):
            return None
        return int(echoed[1]) if (echoed := _ECHOED_CODE.search(self.output)) else None

    def add_output(self, text: str) -> None:
        self._output, self._outcome = f"{self._output}{text}\n"[-_KEPT_CHARACTERS:], None

    def end(self, ended: tools.Exit | None) -> None:
        self._state, self._exit, self._outcome = "ended", ended, None

    def end_as_job(self, job: tools.JobState) -> None:
        if job.status == "killed":
            self._state, self._outcome = "killed", None
        elif job.has_ended:
            self.end(tools.Exit(job.exit_code, "" if job.status == "completed" else job.status))


def outcome_of(
    parts: Sequence[ClassifiedCommand], ended: tools.Exit | None, output: str, no_code: bool = False
) -> Outcome:
    """Return how a check came out.

    The exit code is that of the last command, which after `| tail` or `|| true` is not the check.
    A shell is silent about an exit code of 0. With `no_code`, as in a terminal, silence says nothing.
    """
    has_passed = _PASSED.search(output)
    if not has_passed and _NOTHING_TO_RUN.search(output):
        return "not_run"
    if _FAILED.search(output) or (ended and ended.reason):
        return "failed"
    if not has_passed and ((ended and ended.code in _NOT_FOUND) or _MISSING.search(output)):
        return "not_run"
    last = next(part for part in reversed(parts) if part.name not in (">", ">>"))
    if not (ended and ended.code):
        return "passed" if has_passed or (last.is_check and not no_code) else "unclear"
    # After `&&` the code may be the check's or a later command's. `grep` exits with 1 when it finds no failure.
    is_anothers = not last.is_check and (has_passed or (ended.code == 1 and last.name in ("grep", "rg")))
    return ("passed" if has_passed else "unclear") if is_anothers else "failed"


class CheckRuns:
    """Tracks check runs. Give it each tool result, and each event that may tell of a job's end."""

    def __init__(self) -> None:
        self._jobs: dict[str, CheckRun] = {}  # and terminals, by id

    def see_result(self, tool: str, arguments: dict[str, object], result: ev.ToolResult) -> CheckRun | None:
        """Return the run that this call began, if it began one."""
        if result.is_error:
            return None
        if run := self._jobs.get(tools.awaited_job(tool, arguments) or ""):
            run.add_output(result.text)
            if tool == "terminal_read":
                run.end(None)
            elif state := tools.job_state(result):
                run.end_as_job(state)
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
            run.end_as_job(tools.JobState(event.status, event.detail))
        elif isinstance(event, ev.Message) and event.source == "tool-jobs":
            notice = tools.job_notice(ev.text_of(event.blocks))
            if notice and (run := self._jobs.get(notice[0])):
                run.end_as_job(notice[1])
