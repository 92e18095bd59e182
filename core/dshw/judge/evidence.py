"""A session as a judge sees it: the task, what was called and what came back, and the files that changed."""

import json
from collections import deque
from itertools import chain, takewhile
from pathlib import Path
from textwrap import indent

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.changes.edits import FileChange, changes_in
from dshw.base.cutting import Cut, cut
from dshw.base.errors import DshwError, Problem, problem, unreadable
from dshw.base.text import encodable, one_line
from dshw.judge.prompts import step_heading
from dshw.judge.verdict import Candidate
from dshw.redaction import Redactor
from dshw.sessions import events as ev
from dshw.sessions import problems
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.dsh.tools import parse_arguments

_ENTRY_CHARS = 8_000  # so that one long output cannot push out the rest of the run
_DIFF_CHARS, _DIFFED_FILES = 20_000, 8
_SHOWN = ("text", "image")
REQUEST_SOURCES = ("user", "team-message")  # of the messages that set a task
_OUR_TOOLS = "verifier_"  # an earlier verdict is no evidence for the next
_OUR_DENIALS = "DSHW_"  # nor is what a gate said
_GAPS = {
    "damaged_log": "{name}: part of its log is unreadable, and was not judged.",
    "images_unseen": "{name}: the session has images, which the judge does not see.",
}
_IMAGE = "[an image, which is not shown here]"


class Extent(Struct, frozen=True):
    """The part of a session that counts."""

    from_seq: int = 0
    to_seq: int | None = None
    assistant_text: bool = True
    latest_task: bool = False  # each request starts afresh, unless it comes while the agent is at work

    def reaches(self, event: ev.Event) -> bool:
        return self.to_seq is None or event.seq <= self.to_seq


class Evidence(Struct, frozen=True):
    task: str  # redacted, and not yet cut
    run: Candidate
    warnings: tuple[Problem, ...]


class _Entry(Struct, frozen=True):
    step: str | None
    heading: str
    body: str


def read_evidence(source: Path, redactor: Redactor, budget: int, extent: Extent) -> Evidence:
    """Read the evidence from a session's folder or log. A long run keeps its end, where the proof is."""
    log = current_log(str(source)) if source.is_dir() else None
    reader, transcript = LogReader(Path(log.path) if log else source), EvidenceBuilder(redactor, budget, extent)
    try:
        for event in takewhile(extent.reaches, chain.from_iterable(reader.read())):
            transcript.see(event)
    except OSError as error:
        raise unreadable(source, error) from error
    return transcript.evidence(reader)


class EvidenceBuilder:
    """Builds the evidence from a log's events, given in order. It keeps only the end that fits the budget."""

    def __init__(self, redactor: Redactor, budget: int, extent: Extent) -> None:
        self._redactor, self._budget, self._extent = redactor, budget, extent
        self._entry_chars = min(_ENTRY_CHARS, budget // 4)
        self._task = self._title = ""
        self._step: str | None = None
        self._is_at_work = False
        self._begin()

    def _begin(self) -> None:
        self._gaps: set[str] = set()
        self._entries: deque[_Entry] = deque()
        self._held = self._dropped = 0
        self._task_settled = False
        self._open_calls: dict[str, ev.ToolCall] = {}
        self._changes: list[FileChange] = []

    def see(self, event: ev.Event) -> None:
        within = event.seq >= self._extent.from_seq
        asks = isinstance(event, ev.Message) and is_request(event)
        self._is_at_work = is_at_work_after(event, self._is_at_work)
        if asks and self._extent.latest_task and not self._is_at_work:
            self._begin()
        if isinstance(event, ev.Title):
            self._title = event.title
        elif isinstance(event, ev.StepStart):
            self._step = f"{event.turn}.{event.step}"
        elif isinstance(event, ev.Damage) and event.problem.code in problems.LOSSY:
            self._gaps.add("damaged_log")
        elif isinstance(event, ev.Message) and asks and not self._task_settled:
            self._task, self._task_settled = self._shown(event.blocks), within
        elif within:
            self._note(event)

    def evidence(self, log: LogReader) -> Evidence:
        """Return the evidence up to the last event seen."""
        redactor, header = self._redactor, log.header
        if header is None or not self._task.strip():
            said = "{path} holds no prompt, so there is no task to judge it by."
            raise DshwError("no_task", said, path=str(log.lines.path))
        task = encodable(redactor.text(self._task))
        label = one_line(redactor.text(self._title) or task, 80)
        diffs = _diffs(self._changes, header.cwd, redactor, min(_DIFF_CHARS, self._budget // 4))
        steps = self._written(self._budget - len(diffs.text))
        run = Candidate(label, encodable(steps.text + diffs.text), header.id, steps.omitted + diffs.omitted)
        return Evidence(task, run, tuple(problem(code, _GAPS[code], name=label) for code in sorted(self._gaps)))

    def _note(self, event: ev.Event) -> None:
        match event:
            case ev.Message() if is_request(event):
                self._add("user", self._shown(event.blocks))
            case ev.Message(source="subagent-settled", replaces=None):
                self._add("a subagent reports", ev.text_of(event.blocks))
            case ev.Answer() if self._extent.assistant_text and (said := ev.text_of(event.blocks)):
                self._add("the agent says", said)
            case ev.ToolCall() if not event.name.startswith(_OUR_TOOLS):
                self._open_calls[event.call_id] = event
                self._add(f"call to {one_line(event.name, 80)}", event.arguments)
            case ev.ToolResult() if call := self._open_calls.pop(event.call_id, None):
                self._changes += changes_in([call, event])
                held = (event.error_code or "").startswith(_OUR_DENIALS)
                said = "The call was held back for review." if held else self._shown(event.blocks)
                self._add(f"{'error' if event.is_error else 'output'} from {one_line(call.name, 80)}", said)
            case ev.TurnEnd() if event.outcome not in ("completed", "forked"):
                self._add("the turn ended early", event.failure.message if event.failure else event.outcome)

    def _shown(self, blocks: list[ev.Block]) -> str:
        """Return the blocks as text. An image leaves a mark, so that the judge knows the agent saw one."""
        if any(block.type == "image" for block in blocks):
            self._gaps.add("images_unseen")
        return "\n".join(_IMAGE if block.type == "image" else block.text for block in blocks if block.type in _SHOWN)

    def _add(self, heading: str, body: str) -> None:
        self._entries.append(_Entry(self._step, heading, body))
        self._held += self._size(self._entries[-1])
        while self._held - self._size(self._entries[0]) > self._budget:
            self._held -= self._size(self._entries[0])
            self._dropped += len(self._entries.popleft().body)

    def _size(self, entry: _Entry) -> int:
        return len(entry.heading) + min(len(entry.body), self._entry_chars)

    def _written(self, budget: int) -> Cut:
        """Write the entries out. Bodies are indented, so that the agent's text cannot pass for a heading."""
        lines, step, trimmed = [], None, 0
        for entry in self._entries:
            if entry.step != step and (step := entry.step):
                lines.append(step_heading(step))
            body = cut(self._redacted(entry), self._entry_chars, "ends")
            lines += [f"[{entry.heading}]", indent(body.text.strip("\n"), "  ")]
            trimmed += body.omitted
        whole = cut("\n".join(lines), budget, "tail", lost=self._dropped)
        return Cut(whole.text, whole.omitted + trimmed)

    def _redacted(self, entry: _Entry) -> str:
        arguments = parse_arguments(entry.body) if entry.heading.startswith("call") else None
        if arguments is None:
            return self._redactor.text(entry.body)
        return "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in self._redactor.value(arguments).items()
        )


def is_request(message: ev.Message) -> bool:
    return message.role == "user" and message.source in REQUEST_SOURCES and not message.replaces


def is_at_work_after(event: ev.Event, was_at_work: bool) -> bool:
    """Whether the agent has begun to answer in this turn. A request that comes then adds to its task."""
    return isinstance(event, ev.Answer) or (was_at_work and not isinstance(event, ev.TurnStart | ev.TurnEnd))


def _diffs(changes: list[FileChange], cwd: str | None, redactor: Redactor, budget: int) -> Cut:
    """The files changed last, each with an equal share of the budget. The others are only named."""
    by_path: dict[str, list[FileChange]] = {}
    for change in changes:
        path = change.path_from(cwd)
        by_path[path] = by_path.pop(path, [])
        by_path[path].append(change)
    paths, parts, omitted = list(by_path), [], 0
    shown, named = paths[-_DIFFED_FILES:], paths[:-_DIFFED_FILES]
    sections = {f"changes to {one_line(path)}": _diff_of(by_path[path], redactor) for path in shown}
    for heading, text in (
        sections | ({"other changed files": redactor.text("\n".join(named))} if named else {})
    ).items():
        part = cut(f"\n[{redactor.text(heading)}]\n{indent(text, '  ')}", budget // (len(shown) + bool(named)), "ends")
        parts.append(part.text)
        omitted += part.omitted
    return Cut("".join(parts), omitted)


def _diff_of(changes: list[FileChange], redactor: Redactor) -> str:
    """Redacted first, since a diff's signs would break up a secret of several lines."""
    masked = (replace(change, old=redactor.text(change.old), new=redactor.text(change.new)) for change in changes)
    return "\n@@\n".join("\n".join(change.diff()) for change in masked)
