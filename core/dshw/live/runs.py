"""What a harness says about its runs: their states, and what each waits for."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dshw.base.errors import UsageError
from dshw.settings.guard import Ruling

# A `paused` run with nothing pending is finishing the call that it had begun. An `idle` one has no open turn.
State = Literal["running", "paused", "waiting", "idle"]
# Where a run can be held: before a model call, before tool calls, or before the model sees a result.
Stage = Literal["request", "calls", "result"]


class GuardPreview(Struct, frozen=True):
    """What the guard's rules say of a call. The guard rules on it again when it is about to run."""

    decision: Ruling
    rule: str | None = None
    reason: str = ""


class RunCall(Struct, frozen=True, kw_only=True):
    """A tool call, whole and unredacted, since the user is to rule on exactly this."""

    id: str
    tool: str
    arguments: str  # JSON, as the model or the user wrote it
    verdict: GuardPreview | None = None  # None if the guard is off, or was not asked
    matched: bool = False  # it set off the breakpoint
    edited: bool = False
    skipped: bool = False
    replacement: str | None = None  # what the model will get as its result
    output: str | None = None  # once it has run
    failed: bool = False


class Option(Struct, frozen=True):
    label: str
    description: str = ""


class UserQuestion(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    detail: str = ""  # such as the plan to review
    options: tuple[Option, ...] = ()
    multiple: bool = False  # several options may be chosen


class UserAnswer(Struct, frozen=True):
    """The labels chosen for one question, or the user's own words, or both."""

    id: str
    selected: tuple[str, ...] = ()
    custom: str = ""


def answers_from(questions: Sequence[UserQuestion], texts: Sequence[str]) -> list[UserAnswer]:
    """Read what the user typed for each question: a label, several with commas between them, or their own words."""
    if len(texts) != len(questions):
        raise UsageError("bad_answer", "Give one answer for each question: {count} in all.", count=len(questions))
    answers = []
    for question, text in zip(questions, texts, strict=True):
        labels = {option.label.casefold(): option.label for option in question.options}
        parts = re.split("[,，]", text) if question.multiple and text.casefold() not in labels else [text]
        chosen = tuple(labels[key] for part in parts if (key := part.strip().casefold()) in labels)
        answers.append(
            UserAnswer(question.id, chosen) if len(chosen) == len(parts) else UserAnswer(question.id, custom=text)
        )
    return answers


class Pending(Struct, frozen=True, kw_only=True):
    """One thing that a run waits for. An answer names its `id`, which changes whenever its calls do."""

    id: str
    session: str
    kind: Stage | Literal["approval", "question"]
    since_ms: int
    turn: int | None = None
    step: int | None = None
    breakpoint: str = ""  # the filter that matched. Without one, a hold is a pause
    reason: str = ""  # why approval is needed, or why the breakpoints could not be checked
    calls: tuple[RunCall, ...] = ()
    questions: tuple[UserQuestion, ...] = ()
    editable: bool = False  # the log does not have the calls yet, so their arguments can still change

    @property
    def is_hold(self) -> bool:
        """Whether it is released by a step or by continuing, and not by an answer."""
        return self.kind not in ("approval", "question")

    def call_named(self, name: str | None) -> RunCall:
        """Return the call with this id or number. With neither, return the only one, or else the only match."""
        if name is None:
            found = list(self.calls) if len(self.calls) == 1 else [call for call in self.calls if call.matched]
        else:
            found = [call for number, call in enumerate(self.calls, 1) if name in (call.id, str(number))]
        if len(found) != 1:
            raise UsageError(
                "no_call", "Name one of the held calls with --call, from 1 to {count}.", count=len(self.calls)
            )
        return found[0]


class Run(Struct, frozen=True, kw_only=True):
    """A session that is open in an attached harness."""

    session: str
    state: State
    parent: str | None = None  # of a subagent
    pending: tuple[Pending, ...] = ()  # oldest first
    home: str = ""  # where its log is. A replay has a home of its own
