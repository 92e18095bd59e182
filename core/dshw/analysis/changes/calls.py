"""The calls by which a run changed files and ran commands."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from dshw.analysis.changes.edits import FileChange
from dshw.analysis.changes.observed import Effect
from dshw.base.errors import Problem
from dshw.sessions.dsh import tools
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef
from dshw.sessions.spans import Span, SpanStatus

# The log says how a question was answered, and not by whom: that is whoever answers the harness's approvals.
Approval = Literal["not_asked", "approved", "rejected", "unanswered", "waiting"]
GuardAction = Literal["denied", "asked", "warned"]


class Ruling(Struct, frozen=True):
    """What the guard did about a call that it did not simply pass. It is in the guard's store, not in the log."""

    action: GuardAction
    rule: str | None
    reason: Problem | None


RulingOn = Callable[[Session, Span], Ruling | None]


class LoggedCall(Struct, frozen=True):
    """One call that ran a command or changed a file."""

    session: Session
    span: Span
    approval: Approval
    reason: str  # that approval was asked for
    sandbox: str | None  # the mode that the session was in
    ruling: Ruling | None

    @property
    def span_ref(self) -> SpanRef:
        span = self.span
        return SpanRef(self.session.id, span.turn, span.step, span.call_id, ("tool",), span.end_ms)


class CommandRun(LoggedCall, frozen=True):
    """A command or program that the agent ran."""

    text: str
    language: tools.Language | None
    status: SpanStatus  # of its background job, if it went on as one
    exit_code: int | None  # None if it did not run, did not end or was killed, or if the log does not say


class EditCall(LoggedCall, frozen=True):
    change: FileChange
    lines: list[str]  # its diff
    seen: Effect | None = None  # what happened to the file, if this was seen on disk and not in the log
    suspects: int = 1  # how many calls ran when it was seen to change. This is the last of them
    digest: str = ""  # of the new content, where there is no diff because the file is binary or too large
