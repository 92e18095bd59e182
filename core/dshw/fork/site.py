"""Reads what a session held at a point, and what it did from there to the end of that turn."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.fork.point import Point
from dshw.pricing.usage import Request
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.exports import is_export
from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.dsh.wire import prompts
from dshw.sessions.logs import LogHome, Reference, home_around, locate, relatives
from dshw.sessions.repaired import copy_of
from dshw.sessions.session import Session

_SHOWS_A_FILE = ("read", "read_image")


class AskedCall(Struct):
    """A tool call that the step asked for."""

    id: str
    tool: str
    arguments: str
    result: str | None = None


class Site(Struct, kw_only=True):
    """A point in a session, with all that a fork there can change or must carry on."""

    session: Session
    home: Path | None  # None for an export, a bundle or a loose file, which may be a stranger's
    point: Point
    ran_by: str | None  # the session that ran the step, which this one may have copied. None if it was renumbered
    prompt: str  # what the user sent with this step, if anything
    system: str
    config: dict[str, object]  # of the step's request
    calls: list[AskedCall]
    step_ended: bool
    last_step: int  # of its turn
    compacted_first: bool  # the context was shortened between the start of the turn and its first step
    files_seen: dict[str, tuple[int, int]]  # each that a file tool read or wrote, with the first turn and step to do so
    requests: list[tuple[int, Request]]  # from the point to the end of its turn, each with its step
    replies: dict[int, list[ev.Block]]  # by step: of this step and the next

    @property
    def step(self) -> int:
        return self.point.step or 1

    @property
    def workspace(self) -> Path | None:
        """Where the original worked, if that is a path of this machine. A stranger's log could name any folder."""
        cwd = self.session.cwd
        return Path(cwd) if self.home and cwd and Path(cwd).is_absolute() else None

    @property
    def provider(self) -> str:
        return str(self.config.get("provider", ""))

    @property
    def model(self) -> str:
        return str(self.config.get("model", ""))


def read_site(
    home: LogHome, reference: Reference, point: Point, check_cancelled: Callable[[], None] = lambda: None
) -> Site:
    """Read a stopped or live session, or its repaired copy. Raise if it cannot be forked, or has no such point."""
    survey = _Survey(point)
    session = home.watch(locate(home, reference), survey, spans=False, once=True).read(lambda _: check_cancelled())
    session.require_readable()
    if session.harness_refuses:
        return read_site(home, _repaired_copy(home, session, point).folder, point, check_cancelled)
    return survey.site(session, _ran_by(home, session, survey, check_cancelled))


def _ran_by(home: LogHome, session: Session, survey: "_Survey", check_cancelled: Callable[[], None]) -> str | None:
    """Follow a copied step back through forks and repairs, for as long as their logs are there."""
    home, seen = home.at(home_around(session.folder) or home.path), {session.id}
    while survey.inherited and (parent := session.parent) and parent not in seen:
        if session.origin and session.origin.has_renumbered(survey.point.turn, survey.point.step or 1):
            return None
        seen.add(parent)
        survey = _Survey(survey.point)
        try:
            session = home.watch(locate(home, parent), survey, spans=False).read(lambda _: check_cancelled())
        except DshwError:
            return parent
    return session.id


def _repaired_copy(home: LogHome, session: Session, point: Point) -> Session:
    """Return the copy in which the point means the same step. Raise if there is none."""
    copy = copy_of(session, relatives(home, session))
    if copy is None or copy.origin is None:
        said = "The harness refuses {id}, and would refuse a fork of it. Fork the copy that `dshw repair` makes."
        raise DshwError("needs_repair", said, id=session.id)
    if copy.origin.has_renumbered(point.turn, point.step or 1):
        said = (
            "The harness refuses {id}, and its repaired copy numbers the steps differently. "
            "Find the step with `dshw transcript {copy}`, and give it to `dshw fork {copy} --at`."
        )
        raise DshwError("needs_repair", said, id=session.id, copy=abbreviated(copy.id))
    return copy


class _Survey:
    """Follows a log up to the end of the point's turn. Past that it only counts turns."""

    def __init__(self, point: Point) -> None:
        self.point, self._target = point, (point.turn, point.step or 1)
        self.start_over()

    def start_over(self) -> None:
        self._at = (0, 0)  # the latest turn and step to start
        self._last_step: int | None = None  # of the point's turn, once that has started
        self.inherited = self._step_ended = self._compacted_first = False
        self._prompts: list[str] = []
        self._system = ""
        self._config: dict[str, object] = {}
        self._calls: dict[str, AskedCall] = {}
        self._file_calls: dict[str, str] = {}  # the path, by the id of a call that is still open
        self._files_seen: dict[str, tuple[int, int]] = {}
        self._requests: list[tuple[int, Request]] = []
        self._replies: dict[int, list[ev.Block]] = {}

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.TurnStart:
                self._at = event.turn, 0
            elif type(event) is ev.StepStart:
                self._at = event.turn, event.step
            elif type(event) is ev.ForkPoint:
                self.inherited = self._at >= self._target
            if self._at <= self._target:
                self._note_context(event)
            if self._at[0] == self.point.turn:
                self._last_step = self._at[1]
                if self._at == self._target:
                    self._note_step(event)
                if self._at >= self._target and type(event) is ev.Answer:
                    self._note_answer(event)

    def _note_context(self, event: ev.Event) -> None:
        if type(event) is ev.ToolCall:
            if path := _file_of(event):
                self._file_calls[event.call_id] = path
        elif type(event) is ev.ToolResult:
            if (path := self._file_calls.pop(event.call_id, None)) and not event.is_error:
                self._files_seen.setdefault(path, self._at)
        elif type(event) is ev.RequestSettings:
            self._config, self._system = event.config, event.system or self._system
        elif type(event) is ev.Message and event.role == "system":
            self._system = ev.text_of(event.blocks) or self._system
        if self._at == (self.point.turn, 0) and isinstance(event, ev.Message | ev.ToolResult) and event.replaces:
            self._compacted_first = True

    def _note_step(self, event: ev.Event) -> None:
        match event:
            case ev.Message(source="user"):
                self._prompts.append(prompts.words_of(event))
            case ev.Answer():
                asked = (block for block in event.blocks if block.type == "tool-call")
                self._calls = {block.id: AskedCall(block.id, block.name, block.arguments) for block in asked}
            case ev.ToolResult(replaces=None) if event.call_id in self._calls:
                self._calls[event.call_id].result = event.text
            case ev.StepEnd():
                self._step_ended = True

    def _note_answer(self, answer: ev.Answer) -> None:
        step = self._at[1]
        self._requests.append((step, answer.request))
        if step <= self._target[1] + 1:
            self._replies[step] = answer.blocks

    def site(self, session: Session, ran_by: str | None) -> Site:
        self._require_point(session)
        around = home_around(session.folder)
        return Site(
            session=session,
            home=around if around and not is_export(around) else None,
            point=self.point,
            ran_by=ran_by,
            prompt="\n\n".join(self._prompts),
            system=self._system,
            config=self._config or {"provider": session.provider, "model": session.model},
            calls=list(self._calls.values()),
            step_ended=self._step_ended,
            last_step=self._last_step or 0,
            compacted_first=self._compacted_first,
            files_seen=self._files_seen,
            requests=self._requests,
            replies=self._replies,
        )

    def _require_point(self, session: Session) -> None:
        turn, step = self.point
        if not self._at[0]:
            raise DshwError("no_step", "{id} has no turns, so there is nothing to fork.", id=session.id)
        if self._last_step is None:
            said = "{id} has no turn {turn}. Its last is {last}."
            raise DshwError("no_step", said, id=session.id, turn=turn, last=self._at[0])
        if step and step > self._last_step:
            said = "Turn {turn} has no step {step}. It has {last}."
            raise DshwError("no_step", said, turn=turn, step=step, last=self._last_step)


def _file_of(call: ev.ToolCall) -> str | None:
    """Return the file whose content a call shows to the model or sets."""
    known = tools.TOOLS.get(call.name)
    if known is None or not (known.kind == "write" or call.name in _SHOWS_A_FILE):
        return None
    path = (tools.parse_arguments(call.arguments) or {}).get(known.path)
    return path if isinstance(path, str) else None
