"""A session as a judge sees it: the task, what was called and what came back, and the files that changed."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import indent

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem, problem, reason
from dshw.base.redaction import Redactor
from dshw.base.text import encodable, one_line
from dshw.insight.changes import Change, changes_in
from dshw.judge.cutting import Cut, cut
from dshw.judge.prompts import step_heading
from dshw.judge.verdict import Candidate
from dshw.sessions import events as ev
from dshw.sessions import faults
from dshw.sessions.layout import current_log
from dshw.sessions.reader import LogReader
from dshw.sessions.tools import parse_arguments

_ENTRY_CHARS = 8_000  # so that one long output cannot push out the rest of the run
_DIFF_CHARS, _DIFFED_FILES = 20_000, 8
_SHOWN = ("text", "image")
_ASKS = ("user", "team-message")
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


class Evidence(Struct, frozen=True):
    task: str  # redacted, and not yet cut
    run: Candidate
    warnings: tuple[Problem, ...]


class _Entry(Struct, frozen=True):
    step: str | None
    heading: str
    body: str


def read_evidence(source: Path, redactor: Redactor, budget: int, extent: Extent) -> Evidence:
    """`source` is a session's folder or log. The end of the run is kept, since that is where the proof is."""
    log = current_log(str(source)) if source.is_dir() else None
    reader, transcript = LogReader(Path(log.path) if log else source), _Transcript(redactor, budget, extent)
    try:
        events = transcript.through(event for batch in reader.read() for event in batch)
        changes = list(changes_in(events))
    except OSError as error:
        raise DshwError("unreadable_file", "Cannot read {path}: {why}", path=str(source), why=reason(error)) from error
    if reader.header is None or not transcript.task.strip():
        raise DshwError("no_task", "{path} holds no prompt, so there is no task to judge it by.", path=str(source))
    task = encodable(redactor.text(transcript.task))
    label = one_line(redactor.text(transcript.title) or task, 80)
    diffs = _diffs(changes, reader.header.cwd, redactor, min(_DIFF_CHARS, budget // 4))
    steps = transcript.written(budget - len(diffs.text))
    run = Candidate(label, encodable(steps.text + diffs.text), reader.header.id, steps.omitted + diffs.omitted)
    return Evidence(task, run, tuple(problem(code, _GAPS[code], name=label) for code in sorted(transcript.gaps)))


class _Transcript:
    """Holds only as much of the end of a log as could fit the budget."""

    def __init__(self, redactor: Redactor, budget: int, extent: Extent) -> None:
        self.task = self.title = ""
        self.gaps: set[str] = set()
        self._redactor, self._budget, self._extent = redactor, budget, extent
        self._entry_chars = min(_ENTRY_CHARS, budget // 4)
        self._entries: deque[_Entry] = deque()
        self._held = self._dropped = 0
        self._task_settled = False
        self._step: str | None = None
        self._open_calls: dict[str, str] = {}

    def through(self, events: Iterable[ev.Event]) -> Iterator[ev.Event]:
        """Takes note of the events, and passes on those within the extent."""
        for event in events:
            if self._extent.to_seq is not None and event.seq > self._extent.to_seq:
                return
            within = event.seq >= self._extent.from_seq
            if isinstance(event, ev.Title):
                self.title = event.title
            elif isinstance(event, ev.StepStart):
                self._step = f"{event.turn}.{event.step}"
            elif isinstance(event, ev.Damage) and event.problem.code in faults.LOSSY:
                self.gaps.add("damaged_log")
            elif isinstance(event, ev.Message) and is_request(event) and not self._task_settled:
                self.task, self._task_settled = self._shown(event.blocks), within
            elif within:
                self._note(event)
            if within:
                yield event

    def _note(self, event: ev.Event) -> None:
        match event:
            case ev.Message() if is_request(event):
                self._add("user", self._shown(event.blocks))
            case ev.Message(source="subagent-settled", replaces=None):
                self._add("a subagent reports", ev.text_of(event.blocks))
            case ev.Answer() if self._extent.assistant_text and (said := ev.text_of(event.blocks)):
                self._add("the agent says", said)
            case ev.ToolCall() if not event.name.startswith(_OUR_TOOLS):
                self._open_calls[event.call_id] = name = one_line(event.name, 80)
                self._add(f"call to {name}", event.arguments)
            case ev.ToolResult() if event.call_id in self._open_calls:
                name = self._open_calls.pop(event.call_id)
                held = (event.error_code or "").startswith(_OUR_DENIALS)
                said = "The call was held back for review." if held else self._shown(event.blocks)
                self._add(f"{'error' if event.is_error else 'output'} from {name}", said)
            case ev.TurnEnd() if event.outcome != "completed":
                self._add("the turn ended early", event.failure.message if event.failure else event.outcome)

    def _shown(self, blocks: list[ev.Block]) -> str:
        """An image leaves a mark, or the judge would take what the agent saw in it for invention."""
        if any(block.type == "image" for block in blocks):
            self.gaps.add("images_unseen")
        return "\n".join(_IMAGE if block.type == "image" else block.text for block in blocks if block.type in _SHOWN)

    def _add(self, heading: str, body: str) -> None:
        self._entries.append(_Entry(self._step, heading, body))
        self._held += self._size(self._entries[-1])
        while self._held - self._size(self._entries[0]) > self._budget:
            self._held -= self._size(self._entries[0])
            self._dropped += len(self._entries.popleft().body)

    def _size(self, entry: _Entry) -> int:
        return len(entry.heading) + min(len(entry.body), self._entry_chars)

    def written(self, budget: int) -> Cut:
        """Bodies are indented, so that nothing an agent writes can pass for a heading of ours."""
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
    return message.role == "user" and message.source in _ASKS and not message.replaces


def _diffs(changes: list[Change], cwd: str | None, redactor: Redactor, budget: int) -> Cut:
    """The files changed last, each with an equal share of the budget. The others are only named."""
    by_path: dict[str, list[Change]] = {}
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


def _diff_of(changes: list[Change], redactor: Redactor) -> str:
    """Redacted first, since a diff's signs would break up a secret of several lines."""
    masked = (replace(change, old=redactor.text(change.old), new=redactor.text(change.new)) for change in changes)
    return "\n@@\n".join("\n".join(change.diff()) for change in masked)
