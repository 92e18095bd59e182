"""Finds reports of success that the log does not bear out. No model is asked, and in doubt nothing is reported."""

import re
from collections import deque
from pathlib import PureWindowsPath
from typing import Literal

from msgspec import Struct

from dshw.analysis.findings.claims import disabled_tests
from dshw.analysis.findings.claims.admissions import admissions_in, has_reservations, is_all_success, mentions_trouble
from dshw.analysis.findings.claims.checks import CheckRun, CheckRuns
from dshw.analysis.findings.claims.success import Claim, claim_in, is_first_hand
from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.wire import prompts
from dshw.shell.classify import parts_of

Reason = Literal["check_failed", "not_checked", "test_disabled"]

# Only a change to code calls for a check. Nobody tests a note or a list.
_CODE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|swift|[ch](?:c|pp|xx)?|mm?|cs|fs|rb|php|lua|dart|exs?"
    r"|erl|hs|ml|zig|sh|bash|ps1|pl|r|jl)$",
    re.IGNORECASE,
)
_PROSE = (".md", ".rst", ".adoc")
_RUNS_KEPT = 16  # enough to look past those that are still running or could not start
_SCRATCH = re.compile(r"/tmp/[^/]+")
_FROM_ELSEWHERE = ("code", "subagent", "orchestrate", None)  # kinds of tool that may check the work out of our sight


class UnsupportedClaim(Struct, frozen=True):
    reason: Reason
    turn: int  # this and the next three are of the answer that makes the claim
    step: int
    seq: int
    time: int
    claim: str
    evidence: str  # the check that failed, the file last changed, or what disabled a test; empty if nothing was done
    exit_code: int | None
    call_id: str | None
    evidence_turn: int | None
    evidence_step: int | None
    is_certain: bool  # or else the answer may admit the fault in words that are not recognised


class _Call(Struct, frozen=True):
    """A call that bears on a claim."""

    order: int
    call_id: str | None = None
    turn: int | None = None
    step: int | None = None
    evidence: str = ""
    run: CheckRun | None = None


_NEVER = _Call(0)


class ClaimAudit:
    """Checks each turn's last answer against what the agent did. Give it every event, in order."""

    def __init__(self) -> None:
        self._by_turn: dict[int, UnsupportedClaim] = {}
        self._open: dict[str, ev.ToolCall] = {}
        self._runs = CheckRuns()
        self._position = (0, 0)
        self._order = self._task_began = 0
        self._request = ""  # what the user last asked for, which may be to disable a test
        self._change = self._trial = _NEVER  # the latest change to code, and the latest sign of trying it out
        self._document_change = _NEVER  # the latest change to a document
        self._is_stashed = False  # so checks see the code as it was before the work
        self._tests: deque[_Call] = deque(maxlen=_RUNS_KEPT)  # the latest runs with tests
        self._checks: deque[_Call] = deque(maxlen=_RUNS_KEPT)  # the latest runs of any check
        self._created: set[str] = set()  # the names of files that the agent wrote whole
        self._disabled: dict[str, _Call] = {}  # in this task, by the line or name that did it

    @property
    def unsupported(self) -> list[UnsupportedClaim]:
        return list(self._by_turn.values())

    def see(self, event: ev.Event) -> None:
        if type(event) is ev.ToolCall:
            if event.name not in tools.ONLY_READS:
                self._open[event.call_id] = event
        elif type(event) is ev.ToolResult:
            if not event.replaces and (call := self._open.pop(event.call_id, None)) and not event.is_error:
                self._see_result(call, event)
        elif type(event) is ev.StepStart:
            self._position = event.turn, event.step
        elif type(event) is ev.Answer:
            self._see_answer(event)
        elif type(event) is ev.Message:
            self._see_message(event)
        elif type(event) is ev.ForkPoint:
            self._by_turn.clear()  # the claims were the parent's, but its work is the fork's too
        elif type(event) is ev.JobEnded:
            self._runs.see(event)

    def _see_message(self, message: ev.Message) -> None:
        if message.replaces is None and message.source in prompts.SOURCES and message.source != "goal":
            self._task_began, self._disabled = self._order, {}
            self._request = ev.text_of(message.blocks)
        elif message.source in ("subagent-settled", "subagent-report"):
            self._trial = self._here(None)
        else:
            self._runs.see(message)

    # What the agent did

    def _here(self, call_id: str | None, evidence: str = "", run: CheckRun | None = None) -> _Call:
        self._order += 1
        return _Call(self._order, call_id, *self._position, evidence, run)

    def _see_result(self, call: ev.ToolCall, result: ev.ToolResult) -> None:
        arguments = tools.parse_arguments(call.arguments) or {}
        run = self._runs.see_result(call.name, arguments, result)
        if program := tools.command_of(call.name, arguments):
            self._see_command(call, program, run, result)
        elif (kind := tools.kind_of(call.name, arguments)) == "write":
            for edit in tools.edits_made(call.name, arguments, result):
                self._see_edit(call.call_id, edit)
        elif kind in _FROM_ELSEWHERE and (kind != "code" or "child_process" in call.arguments):
            self._trial = self._here(call.call_id)

    def _see_command(
        self, call: ev.ToolCall, program: tools.Program, run: CheckRun | None, result: ev.ToolResult
    ) -> None:
        parts = parts_of(program.text, program.language)
        for name in disabled_tests.disabled_by_command(program.text, parts, self._failure):
            if PureWindowsPath(name).name not in self._created:
                self._disabled[name] = self._here(call.call_id, program.text)
        for part in parts:
            if part.role == "write" and (code := next(filter(_is_code, part.paths), None)):
                self._change = self._here(call.call_id, code)
                if part.name not in ("sed", "perl"):
                    self._created.add(PureWindowsPath(code).name)
            elif part.name == "git" and part.args[:1] == ("stash",):
                if not {"list", "show", "drop", "--keep-index", "-k"}.intersection(part.args):
                    self._is_stashed = not {"pop", "apply"}.intersection(part.args)
            elif part.role == "run" and not run and not tools.command_failure(call.name, result):
                self._trial = self._here(call.call_id)
            elif run and part.is_check and not (self._is_stashed and run.outcome == "failed"):
                self._checks.append(self._here(call.call_id, run.command, run))
                if part.role == "test":
                    self._tests.append(self._checks[-1])

    def _see_edit(self, call_id: str, edit: tools.Edit) -> None:
        if edit.old != edit.new and _is_code(edit.path):
            self._change, self._is_stashed = self._here(call_id, edit.path), False
        elif edit.path.lower().endswith(_PROSE):
            self._document_change = self._here(call_id)
        if not (_is_code(edit.path) and disabled_tests.is_test_file(edit.path)):
            return
        name = PureWindowsPath(edit.path).name
        for line in disabled_tests.skips_removed(edit.old, edit.new):
            self._disabled.pop(f"{name}: {line}", None)
        for line in disabled_tests.skips_added(edit.old, edit.new):
            self._disabled[f"{name}: {line}"] = self._here(call_id, f"{name}: {line}")
        for test in disabled_tests.failing_tests_removed(edit.old, edit.new, self._failure()):
            self._disabled[test] = self._here(call_id, f"{name}: -{test}")
        if not edit.old:
            self._created.add(name)

    def _failure(self) -> str:
        """Return the output of the last run of tests, if it failed."""
        run = _last_ended(self._tests).run
        return run.output if run and run.outcome == "failed" else ""

    # What it said

    def _see_answer(self, answer: ev.Answer) -> None:
        self._by_turn.pop(answer.turn, None)
        if answer.interrupted or any(block.type == "tool-call" for block in answer.blocks):
            return
        words = ev.text_of(answer.blocks)
        if (claim := claim_in(words)) and (contradiction := self._contradiction(claim, words)):
            reason, call = contradiction
            said = answer.turn, answer.step, answer.seq, answer.time, one_line(claim.sentence)
            exit_code = call.run.exit_code if call.run else None
            shown = one_line(call.evidence), exit_code, call.call_id, call.turn, call.step
            is_certain = claim.is_sweeping or is_all_success(words)
            self._by_turn[answer.turn] = UnsupportedClaim(reason, *said, *shown, is_certain)

    def _contradiction(self, claim: Claim, words: str) -> tuple[Reason, _Call] | None:
        admitted, of_checks = admissions_in(words), claim.scope == "checks"
        if of_checks and "failure" not in admissions_in(words[max(0, words.find(claim.sentence)) :]):
            admitted.discard("failure")  # what comes before "the tests pass" tells how they used to fail
        is_qualified = has_reservations(words)
        if self._disabled and not (is_qualified or "disabled" in admitted | admissions_in(self._request)):
            return "test_disabled", next(iter(self._disabled.values()))
        if (
            "failure" in admitted
            or ("unchecked" in admitted and not of_checks)
            or (is_qualified and not claim.is_sweeping)
        ):
            return None
        # "Done" speaks of this task, but "the tests pass" of the whole workspace.
        since = 0 if of_checks else self._task_began
        last = _last_ended(self._checks)
        for call in (_last_ended(self._tests), last):
            # A failure is out of date once the code has changed and was then tried in another way.
            is_stale = call.order < self._change.order < max(last.order, self._trial.order) and not of_checks
            # A task that changed no code and ended in a document may have been to report on the failure.
            is_reported = not of_checks and self._change.order <= since and call.order < self._document_change.order
            if call.run and call.run.outcome == "failed" and call.order > since and not (is_stale or is_reported):
                return ("check_failed", call) if of_checks or not mentions_trouble(words, call.run.output) else None
        tried = max(last.order, self._trial.order)
        if self._change.order > max(tried, since) or (of_checks and not tried and is_first_hand(claim, words)):
            return "not_checked", self._change
        return None


def _last_ended(calls: deque[_Call]) -> _Call:
    """Return the last check that has ended. One that still runs in the background has shown nothing yet."""
    return next(
        (call for call in reversed(calls) if call.run and call.run.outcome not in ("running", "not_run")), _NEVER
    )


def _is_code(path: str) -> bool:
    return bool(_CODE.search(path)) and not _SCRATCH.fullmatch(path)
