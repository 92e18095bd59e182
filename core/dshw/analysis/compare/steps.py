"""A run as a list of steps that can be told equal or not. They keep checksums and places, never whole texts."""

from collections.abc import Callable, Iterable
from typing import Any
from zlib import crc32

from msgspec import Struct

from dshw.analysis.compare.noise import without_noise
from dshw.analysis.findings.loops.detector import canonical_arguments
from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef


class StepCall(Struct, gc=False):
    """A tool call, and what came of it."""

    tool: str
    detail: str
    request: int  # this and the next are checksums
    result: int | None = None
    failed: bool = False
    exit_code: int | None = None


class ComparedStep(Struct, gc=False):
    """A prompt, which has no `step` number, or one model call with its tool calls."""

    turn: int | None
    step: int | None
    seq: int
    start_ms: int
    end_ms: int
    text: str = ""  # the start of the prompt, the answer or the error
    words: int = 0  # a checksum of all of that
    failed: bool = False  # no answer came
    inherited: bool = False  # a fork copied it from its parent
    task: int | None = None  # its turn, or the earlier one that a fork cut short and its turn goes on with
    acts: list[StepCall] = []
    places: list[ev.LogPosition] = []

    @property
    def is_prompt(self) -> bool:
        return self.step is None

    def span_ref(self, session: Session) -> SpanRef:
        owner = session.parent if self.inherited and session.parent else session.id
        return SpanRef(owner, self.turn, self.step, kinds=("turn",) if self.is_prompt else ("model",))


class RequestSetup(Struct):
    """What the run's latest request was sent with."""

    config: dict[str, object] = {}
    tools: list[str] = []
    system: int = 0  # a checksum


def _digest(text: str) -> int:
    """Return a checksum that, unlike `hash`, is the same in every process."""
    return len(text) << 32 | crc32(text.encode(errors="surrogatepass"))


class Steps:
    """Folds events into steps, a fork's copied ones included."""

    def __init__(self, cwd: str | None) -> None:
        self.steps: list[ComparedStep] = []
        self.setup = RequestSetup()
        root = (cwd or "").rstrip("/\\")
        self._roots = {root, repr(root)[1:-1]} if root else set()  # in arguments, backslashes are doubled
        self._turn: int | None = None
        self._task: int | None = None
        self._goes_on = False  # the next turn goes on with this one's task
        self._open: ComparedStep | None = None
        self._calls: dict[str, tuple[ComparedStep, StepCall]] = {}

    def add(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            if handler := _HANDLERS.get(type(event)):
                handler(self, event)

    def _checksum(self, text: str) -> int:
        return _digest(self._without_workspace(text))

    def _without_workspace(self, text: str) -> str:
        """Replace the workspace's path, since two runs of one task are often given a folder each."""
        for root in self._roots:
            text = text.replace(root, ".")
        return text

    def _turn_start(self, event: ev.TurnStart) -> None:
        self._task = self._task if self._goes_on else event.turn
        self._turn, self._open, self._goes_on = event.turn, None, False

    def _step_start(self, event: ev.StepStart) -> None:
        self._open = ComparedStep(event.turn, event.step, event.seq, event.time, event.time, task=self._task)
        self.steps.append(self._open)

    def _copied(self, event: ev.Copied) -> None:
        self._goes_on |= (event.origin.step or 1) > 1

    def _fork_point(self, _: ev.ForkPoint) -> None:
        for step in self.steps:
            step.inherited = True

    def _settings(self, event: ev.RequestSettings) -> None:
        system = self._checksum(event.system) if event.system else self.setup.system
        self.setup = RequestSetup(event.config, [str(tool.get("name", "")) for tool in event.tools], system)

    def _message(self, event: ev.Message) -> None:
        if event.source == "user":
            self._prompt(event)
        elif event.role == "system":
            self.setup.system = self._checksum(ev.text_of(event.blocks))

    def _prompt(self, event: ev.Message) -> None:
        text = ev.text_of(event.blocks)
        prompt = ComparedStep(self._turn, None, event.seq, event.time, event.time, one_line(text), self._checksum(text))
        prompt.task = self._task
        prompt.places.append(event.place)
        # The harness logs it after the start of the step that answers it.
        self.steps.insert(len(self.steps) - bool(self._open and not self._open.places), prompt)

    def _outcome(self, event: ev.Answer | ev.FailedAttempt) -> None:
        if step := self._open:
            failure = event.failure if isinstance(event, ev.FailedAttempt) else None
            text = failure.message if failure else ev.text_of(event.blocks)
            step.text, step.words, step.failed = one_line(text), self._checksum(text), failure is not None
            step.end_ms, step.places = event.time, [event.place]

    def _call(self, event: ev.ToolCall) -> None:
        if event.parent_call_id is None and (step := self._open):
            act = StepCall(
                event.name,
                tools.gist(event.arguments, event.name),
                self._checksum(canonical_arguments(event.arguments)),
            )
            self._calls[event.call_id] = step, act
            step.acts.append(act)
            step.places.append(event.place)

    def _result(self, event: ev.ToolResult) -> None:
        if not event.replaces and (waiting := self._calls.pop(event.call_id, None)):
            step, act = waiting
            failure = tools.command_failure(act.tool, event)
            act.failed, act.exit_code = event.is_error or failure is not None, failure[0] if failure else None
            text = self._without_workspace(event.text)
            act.result = _digest(without_noise(text))
            step.end_ms = max(step.end_ms, event.time)
            step.places.append(event.place)


_HANDLERS: dict[type[ev.Event], Callable[[Steps, Any], None]] = {
    ev.TurnStart: Steps._turn_start,
    ev.StepStart: Steps._step_start,
    ev.Copied: Steps._copied,
    ev.ForkPoint: Steps._fork_point,
    ev.RequestSettings: Steps._settings,
    ev.Message: Steps._message,
    ev.Answer: Steps._outcome,
    ev.FailedAttempt: Steps._outcome,
    ev.ToolCall: Steps._call,
    ev.ToolResult: Steps._result,
}
