"""What a session and its subagents changed and ran, and who allowed it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from dshw.analysis.changes.attribution import attribute
from dshw.analysis.changes.calls import Approval, CommandRun, EditCall, GuardAction, LoggedCall, Ruling, RulingOn
from dshw.analysis.changes.edits import changes_in
from dshw.analysis.changes.observed import FileHistory
from dshw.analysis.family import is_partial
from dshw.base.diffs import APPROXIMATE
from dshw.base.errors import DshwError, Problem
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.entries import read_events
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace

__all__ = [
    "ChangedFile",
    "Changes",
    "CommandRun",
    "GuardAction",
    "Ruling",
    "RulingOn",
    "changes_record",
    "collect_changes",
]

_APPROVALS: dict[str, Approval] = {"ok": "approved", "open": "waiting"}
_CALLS_AT_ONCE = 500


class ChangedFile(Struct, frozen=True):
    """A file, with every edit that a run made to it."""

    path: str  # relative to the workspace, if it lies inside
    edits: list[EditCall]

    @property
    def added(self) -> int:
        """The number of lines added, over all its edits."""
        return self.count("+")

    @property
    def removed(self) -> int:
        return self.count("-")

    def count(self, sign: Literal["+", "-"]) -> int:
        return sum(line.startswith(sign) for edit in self.edits for line in edit.lines)

    @property
    def is_approximate(self) -> bool:
        """Whether the counts may be too high."""
        return any(edit.lines[-1:] == [APPROXIMATE] for edit in self.edits)


class Changes(Struct, frozen=True):
    """What a run changed and ran. The part that a fork copied is its parent's work, and is left out."""

    session: Session
    files: list[ChangedFile]
    commands: list[CommandRun]
    partial: bool  # a log was damaged, or a subagent's is missing
    observed_commands: int = 0  # how many of the commands ran between snapshots, so that what they changed is known
    problem: Problem | None = None  # why the snapshots could not be read


def collect_changes(
    family: Sequence[Trace], rulings: Sequence[RulingOn] = (), histories: Sequence[FileHistory] = ()
) -> Changes:
    """`family` is a session's trace and then its subagents'. Of several rulings on a call, the first counts."""

    def ruling_on(session: Session, span: Span) -> Ruling | None:
        return next(filter(None, (find(session, span) for find in rulings)), None)

    root = family[0]
    calls = sorted(
        (call for trace in family for call in _calls_in(trace, ruling_on)), key=lambda call: call.span.start_ms
    )
    try:
        intervals = [each for history in histories for each in history([trace.session for trace in family])]
        problem = None
    except DshwError as error:  # what the logs say still stands
        intervals, problem = [], error.problem
    edits, observed_commands = attribute(family, calls, intervals)
    commands = [call for call in calls if isinstance(call, CommandRun)]
    return Changes(
        root.session, _by_file(edits, root.session.cwd), commands, is_partial(family), observed_commands, problem
    )


def logged_edits(family: Sequence[Trace], events: Mapping[ev.LogPosition, ev.Event]) -> list[ChangedFile]:
    """Return what the file tools changed. `events` are those of the first session's calls of them, by place."""
    root, *subagents = family
    calls = [
        *_calls_in(root, _no_ruling, events),
        *(call for each in subagents for call in _calls_in(each, _no_ruling)),
    ]
    edits = sorted((call for call in calls if isinstance(call, EditCall)), key=lambda edit: edit.span.start_ms)
    return _by_file(edits, root.session.cwd)


def _no_ruling(session: Session, span: Span) -> None:
    return None


def _by_file(edits: Iterable[EditCall], cwd: str | None) -> list[ChangedFile]:
    files: dict[str, ChangedFile] = {}
    for edit in edits:
        path = edit.change.path_from(cwd)
        files.setdefault(path, ChangedFile(path, [])).edits.append(edit)
    return [files[path] for path in sorted(files)]


def _calls_in(
    trace: Trace, ruling_on: RulingOn, known: Mapping[ev.LogPosition, ev.Event] | None = None
) -> Iterator[LoggedCall]:
    """With `known`, the log is not read, and only the calls that are among those events are yielded."""
    inside = {(span.parent, span.kind): span for span in trace.spans if span.kind in ("approval", "job")}
    calls: list[tuple[Span, str | None]] = []  # with the requests that changed the tools on offer
    sandbox, silent_on_success = None, tools.SHELLS
    for span in trace.spans:
        if span.name == "sandbox/mode" and span.kind == "note":
            sandbox = str((tools.parse_arguments(span.detail) or {}).get("mode", "")) or None
        elif known is not None and known.keys().isdisjoint(span.places):
            continue
        elif span.name == "request/header" or (span.kind == "tool" and span.name not in tools.ONLY_READS):
            calls.append((span, sandbox))
    for start in range(0, len(calls), _CALLS_AT_ONCE):
        batch = calls[start : start + _CALLS_AT_ONCE]
        places = [place for span, _ in batch for place in span.places]
        by_place = {event.place: event for event in read_events(trace.session, places)} if known is None else known
        for span, sandbox in batch:
            asked, events = inside.get((span.id, "approval")), [by_place[p] for p in span.places if p in by_place]
            if events and isinstance(events[0], ev.RequestSettings):
                silent_on_success = tools.silent_on_success(events[0].tools)
            if span.kind != "tool":
                continue
            reason = asked.detail if asked else ""
            facts = (trace.session, span, _approval(asked), reason, sandbox, ruling_on(trace.session, span))
            if (tool := tools.TOOLS.get(span.name)) and tool.kind in ("shell", "terminal", "code"):
                ran = inside.get((span.id, "job"), span)
                implied = ran is span and span.status == "ok" and span.name in silent_on_success
                code = 0 if implied else ran.exit_code
                yield CommandRun(*facts, _command(span.name, events), tool.language, ran.status, code)
            elif tools.kind_of(span.name, {}) is None:  # a plugin's or an MCP server's, which may write anything
                yield LoggedCall(*facts)
            else:
                yield from (EditCall(*facts, change, change.diff()) for change in changes_in(events))


def _approval(asked: Span | None) -> Approval:
    if asked is None:
        return "not_asked"
    return "rejected" if asked.outcome == "rejected" else _APPROVALS.get(asked.status, "unanswered")


def _command(tool: str, events: Sequence[ev.Event]) -> str:
    arguments = next((event.arguments for event in events if isinstance(event, ev.ToolCall)), "")
    program = tools.program_of(tool, tools.parse_arguments(arguments) or {})
    return program.text if program else arguments


def _ruling(ruling: Ruling) -> dict[str, Any]:
    return {"action": ruling.action, "rule": ruling.rule, "reason": ruling.reason.message if ruling.reason else None}


def changes_record(activity: Changes) -> dict[str, Any]:
    """Return the JSON of `dshw changes`. Scripts depend on these names: add to them, never rename."""

    def where(call: LoggedCall) -> dict[str, Any]:
        place = {name: getattr(call.span, name) for name in ("seq", "turn", "step", "call_id")}
        allowed = {"approval": call.approval, "sandbox": call.sandbox, "guard": call.ruling and _ruling(call.ruling)}
        return {"session": call.session.id, **place, **allowed}

    def seen(edit: EditCall) -> dict[str, Any]:
        return {"snapshot": {"effect": edit.seen, "calls": edit.suspects}} if edit.seen else {}

    snapshots = {"commands": activity.observed_commands, "problem": activity.problem and activity.problem.to_json()}
    return {
        "files": [
            {
                "path": file.path,
                "added": file.added,
                "removed": file.removed,
                "approximate": file.is_approximate,
                "edits": [{"diff": "\n".join(edit.lines), **where(edit), **seen(edit)} for edit in file.edits],
            }
            for file in activity.files
        ],
        "commands": [
            {"command": each.text, "status": each.status, "exit_code": each.exit_code, **where(each)}
            for each in activity.commands
        ],
        "partial": activity.partial,
        **({"snapshots": snapshots} if any(snapshots.values()) else {}),
    }
