"""A session's summary: its identity, its status and what it used."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol, Self

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem
from dshw.pricing.charges import Charge, ChargeTotals, Purpose, total
from dshw.pricing.usage import Request, Spend, Usage
from dshw.sessions import problems as log_problems

Status = Literal["running", "waiting", "done", "failed", "cancelled", "stopped", "unreadable"]
ShownStatus = Status | Literal["unknown"]


class SideRequest(Struct, frozen=True, gc=False, array_like=True):
    """A request beside the steps, such as a title or a compaction. Its usage may be known only from capture."""

    purpose: Purpose
    request: Request
    end_ms: int | None = None
    spend: Spend | None = None  # None if it is in no figure
    captured: bool = False


class SessionOrigin(Struct, frozen=True, omit_defaults=True):
    """Where a session that dshw wrote comes from. It is kept in that session's log, and so travels with it."""

    source: str  # the id of the session that was copied
    reason: str  # `fork` or `repair`
    turn: int | None = None  # a fork keeps what came before this turn, or before this step of it
    step: int | None = None
    edits: list[str] = []  # the names of what the user changed
    provider: str = ""  # these three are what it is to go on with
    model: str = ""
    profile: str = ""
    renumbered: list[int] = []  # the first turn and step of a repaired copy to have had other numbers

    def has_renumbered(self, turn: int, step: int) -> bool:
        return bool(self.renumbered) and [turn, step] >= self.renumbered


class Logged(Protocol):
    """As much of a `Session` as it takes to fetch its text from its log."""

    @property
    def id(self) -> str: ...

    @property
    def log(self) -> str: ...

    @property
    def partial(self) -> bool: ...


class Session(Struct, frozen=True, kw_only=True):
    """A session's summary. Counts and sums cover its own events, never those that a fork copied from its parent."""

    id: str
    log: str  # the path of the file that was read
    status: Status
    format: int | None = None
    cwd: str | None = None
    parent: str | None = None
    kind: Literal["root", "fork", "subagent"] = "root"
    origin: SessionOrigin | None = None  # of a fork or a repaired copy that dshw wrote; its source is also the `parent`
    repaired_as: str | None = None  # the id of its repaired copy
    preset: str | None = None  # the agent preset that `web` runs it with
    title: str | None = None
    label: str | None = None  # what its parent called a subagent
    prompt: str | None = None  # the start of its first own prompt
    created_ms: int = 0
    updated_ms: int = 0
    turns: int = 0
    steps: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    llm_ms: int = 0
    tool_ms: int = 0
    models: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    may_have_subagents: bool = False  # its log tells of some, so the other logs are worth a look
    awaiting_answer: bool = False  # a request is out, and its usage is not in the log yet
    context_tokens: int | None = None  # the size of the latest prompt
    context_window: int | None = None
    answers: Spend = Spend()
    failed_attempts: Spend = Spend()
    compaction: Spend = Spend()
    other_requests: Spend = Spend()  # titles, web searches and plugins' own requests
    charges: tuple[Charge, ...] = ()  # those four again, by time and model
    side_requests: tuple[SideRequest, ...] = ()
    provider: str = ""  # of its latest request
    model: str = ""  # likewise
    inherited: Spend = Spend()  # the parent paid for this
    subagents: Spend = Spend()  # of all its subagents, and theirs
    judge_charges: tuple[Charge, ...] = ()  # in no log, and in none of the sums above: `FullHome` adds them
    guard_charges: tuple[Charge, ...] = ()  # likewise, of the guard's model, and only in a usage report
    problems: tuple[Problem, ...] = ()
    deleted: bool = False  # its log is gone, and only its spend is remembered

    @property
    def identity(self) -> tuple[str, int]:
        """The same for each copy of its folder. An id alone is not enough, since a script may choose its own."""
        return self.id, self.created_ms

    @property
    def name(self) -> str:
        """Its label, or else its title, its first prompt or its id."""
        return self.label or self.title or self.prompt or self.id

    @property
    def folder(self) -> Path:
        return Path(self.log).parent

    def is_in(self, folder: str) -> bool:
        return self.log.rpartition(os.sep)[0] == folder

    @property
    def is_live(self) -> bool:
        return self.status in ("running", "waiting")

    @property
    def shown_status(self) -> ShownStatus:
        """The status for people. It is `unknown` where `stopped` is only a guess, which scripts tell by the problem."""
        is_guess = self.status == "stopped" and any(problem.code == "writer_unseen" for problem in self.problems)
        return "unknown" if is_guess else self.status

    @property
    def own(self) -> Spend:
        return self.answers + self.failed_attempts + self.compaction + self.other_requests

    def with_charges(self, charges: Iterable[Charge]) -> Self:
        """Return a copy with these charges. Set spend only this way, so that the sums agree with the charges."""
        merged = ChargeTotals(charges).charges
        return replace(
            self,
            charges=merged,
            answers=total(merged, "answers"),
            failed_attempts=total(merged, "failed_attempts"),
            compaction=total(merged, "compaction"),
            other_requests=total(merged, "title", "search", "plugin"),
        )

    @property
    def uncounted_titles(self) -> int:
        """Requests for a title whose usage was not captured. They are small, so they do not mark the cost."""
        return sum(each.purpose == "title" and each.spend is None for each in self.side_requests)

    @property
    def judge(self) -> Spend:
        return total(self.judge_charges)

    @property
    def with_subagents(self) -> Spend:
        return self.own + self.subagents

    @property
    def cost_usd(self) -> float | None:
        """The cost of all its own requests, whatever they were for. None if unpriced or unreadable."""
        return None if self.status == "unreadable" else self.own.usd

    @property
    def _usage(self) -> Usage:
        """The four token counts leave compaction out, as the harness's own totals do."""
        return self.answers.usage + self.failed_attempts.usage + self.other_requests.usage

    @property
    def input_tokens(self) -> int:
        return self._usage.input

    @property
    def cache_read_tokens(self) -> int:
        return self._usage.cache_read

    @property
    def output_tokens(self) -> int:
        return self._usage.output

    @property
    def reasoning_tokens(self) -> int | None:
        return self._usage.reasoning

    @property
    def partial(self) -> bool:
        """Whether part of the log could not be read, so the totals may be short."""
        return self.status == "unreadable" or any(problem.code in log_problems.LOSSY for problem in self.problems)

    def require_readable(self) -> None:
        if self.status == "unreadable":
            problem = self.problems[0]
            raise DshwError(problem.code, problem.template, **problem.params)

    @property
    def harness_refuses(self) -> bool:
        """Whether it has a problem known to stop the harness from loading it. False is no promise that it loads."""
        return self.status == "unreadable" or any(
            problem.code in log_problems.HARNESS_REFUSES for problem in self.problems
        )
