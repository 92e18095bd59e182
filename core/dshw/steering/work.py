"""Summarizes what the agent has done for its current task, from a session's events."""

import hashlib
import json
from collections import deque
from typing import Literal

import msgspec
from msgspec import Struct

from dshw.analysis.findings.claims.checks import CheckRun, CheckRuns
from dshw.analysis.findings.claims.questions import needs_an_answer
from dshw.analysis.findings.claims.success import claim_in
from dshw.base import jsontext
from dshw.judge.criteria import Stage
from dshw.judge.evidence import is_at_work_after, is_request
from dshw.judge.verdict import Candidate
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import command_of, kind_of, parse_arguments
from dshw.steering.effects import changes_state

ADDED = "\n\nAdded during the work:\n"  # joins a later message to its task
GROUP_TOOLS = ("workflow", "job_output")  # a file that is read may hold a group too, and is nobody's result
_PROTOCOL = "dsh-verifier-candidates"
_GROUP_SIZES = range(2, 9)
_EARLIER_PROMPTS, _SNAPSHOTS, _EVIDENCE_ITEMS = 3, 6, 8
_REPORTS = ("subagent-settled", "subagent-report", "agent-message")

Position = tuple[int, int]  # turn and step


class _GroupMember(Struct):
    id: str
    content: str
    label: str = ""
    status: str = "completed"


class _Envelope(Struct, rename="camel"):
    protocol: Literal["dsh-verifier-candidates"]
    version: Literal[1, 2]
    group_id: str
    candidates: list[_GroupMember]
    review_stage: Stage | None = None
    scope: str = ""


class CandidateGroup(Struct, frozen=True):
    """Alternatives that a workflow handed back, to be chosen among."""

    id: str
    candidates: tuple[Candidate, ...]
    stage: Stage = "artifact"
    scope: str = ""


class TodoSnapshot(Struct, frozen=True):
    """The to-do list at one time, with the latest real output before the next."""

    todos: tuple[tuple[str, str], ...]  # status and text
    output: str = ""


class EvidenceItem(Struct, frozen=True):
    """A piece of evidence that the semantic route may pick."""

    source: str
    text: str
    delegated: bool  # from a subagent or a workflow, or a plan


class TaskWork:
    """The agent's work on its current task. Pass every event to `see`; a request between turns resets it."""

    def __init__(self) -> None:
        self.task, self.position = "", (0, 0)
        self.earlier: deque[str] = deque(maxlen=_EARLIER_PROMPTS)
        self._is_at_work = False
        self._begin(0)

    def _begin(self, seq: int) -> None:
        self.from_seq = self.to_seq = seq
        self.calls = 0
        self.changed_at: Position | None = None
        self.reviewed = False  # this and the next are since the last change
        self._check: CheckRun | None = None
        self._runs = CheckRuns()
        self.awaits_answer = False
        self.last_words = ""
        self.groups: list[CandidateGroup] = []
        self.snapshots: deque[TodoSnapshot] = deque(maxlen=_SNAPSHOTS)
        self.evidence_items: deque[EvidenceItem] = deque(maxlen=_EVIDENCE_ITEMS)
        self._output = ""
        self._open: dict[str, ev.ToolCall] = {}

    @property
    def checked(self) -> bool:
        """Whether the latest check passed, with no change after it."""
        return self._check is not None and self._check.outcome == "passed"

    @property
    def asks_the_user(self) -> bool:
        return self.awaits_answer or needs_an_answer(self.last_words)

    @property
    def claims_success(self) -> bool:
        return claim_in(self.last_words) is not None

    def see(self, event: ev.Event) -> None:
        self.to_seq = max(self.to_seq, event.seq)
        self._runs.see(event)
        self._is_at_work = is_at_work_after(event, self._is_at_work)
        match event:
            case ev.StepStart():
                self.position = (event.turn, event.step)
            case ev.TurnStart():
                self.awaits_answer = False
            case ev.Message() if is_request(event) and self._is_at_work:
                self.task += ADDED + ev.text_of(event.blocks)
                self.reviewed = self.awaits_answer = False
            case ev.Message() if is_request(event):
                if self.task:
                    self.earlier.append(self.task)
                self.task = ev.text_of(event.blocks)
                self._begin(event.seq)
            case ev.Message(replaces=None) if event.source in _REPORTS:
                self.evidence_items.append(EvidenceItem("a subagent's report", ev.text_of(event.blocks), True))
                self._change()
            case ev.Answer():
                self.last_words = ev.text_of(event.blocks)
            case ev.ToolCall():
                self._open[event.call_id] = event
            case ev.ToolResult(replaces=None) if call := self._open.pop(event.call_id, None):
                self.calls += 1
                self._see_result(call.name, parse_arguments(call.arguments) or {}, event)

    def _see_result(self, tool: str, arguments: dict[str, object], result: ev.ToolResult) -> None:
        if tool == "exit_plan_mode":
            self.evidence_items.append(EvidenceItem("a plan", str(arguments.get("plan", "")), True))
        if result.is_error:
            return
        if changes_state(tool, arguments):
            self._change()
        if tool == "todo_write":
            self._see_todos(arguments.get("todos"))
        elif tool == "ask_user_question":
            self.awaits_answer = (parse_arguments(result.text) or {}).get("pending") is True
        elif tool == "verifier_current_session":
            self.reviewed = self._is_whole(arguments) and (parse_arguments(result.text) or {}).get("accepted") is True
        elif kind_of(tool, arguments) not in ("ask", "plan") and not tool.startswith("verifier_"):
            self._see_output(tool, arguments, result)

    def _see_output(self, tool: str, arguments: dict[str, object], result: ev.ToolResult) -> None:
        self._check = self._runs.see_result(tool, arguments, result) or self._check
        if tool in GROUP_TOOLS and (group := group_in(result.text)):
            self.groups.append(group)
        command = command_of(tool, arguments)
        self._output = f"{command.text if command else ''}\n{result.text}".strip()
        delegated = kind_of(tool, arguments) in ("subagent", "orchestrate")
        self.evidence_items.append(EvidenceItem(f"output from {tool}", self._output, delegated))
        if self.snapshots:
            self.snapshots[-1] = TodoSnapshot(self.snapshots[-1].todos, self._output)

    def _see_todos(self, todos: object) -> None:
        items = [item for item in todos if isinstance(item, dict)] if isinstance(todos, list) else []
        now = tuple((str(item.get("status")), str(item.get("content"))) for item in items)
        if now and not (self.snapshots and self.snapshots[-1].todos == now):
            self.snapshots.append(TodoSnapshot(now, self._output))

    def _is_whole(self, extent: dict[str, object]) -> bool:
        start = extent.get("from_seq") or 0
        return extent.get("to_seq") is None and isinstance(start, int) and start <= self.from_seq

    def _change(self) -> None:
        self.changed_at, self._check, self.reviewed = self.position, None, False


def group_in(output: str) -> CandidateGroup | None:
    """Return the group of candidates in a workflow's output, if it has a valid one."""
    if _PROTOCOL not in output:
        return None
    returned = output.partition("Return value:\n")[2] or output
    try:
        envelope = msgspec.convert(json.JSONDecoder().raw_decode(returned.lstrip())[0], _Envelope)
    except (ValueError, RecursionError):
        return None
    usable = [each for each in envelope.candidates if each.status == "completed" and each.content.strip()]
    ids = {each.id for each in usable}
    if len(ids) != len(usable) or len(ids) not in _GROUP_SIZES or (envelope.version == 2 and not envelope.review_stage):
        return None
    candidates = (Candidate(f"{each.id} ({each.label})" if each.label else each.id, each.content) for each in usable)
    return CandidateGroup(envelope.group_id, tuple(candidates), envelope.review_stage or "artifact", envelope.scope)


def fingerprint(*evidence: object) -> str:
    return hashlib.sha256(jsontext.dumps(evidence)).hexdigest()[:24]
