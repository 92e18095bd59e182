"""What the user tells a harness to do, and why a harness may refuse."""

from typing import Literal

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.live.runs import GuardPreview, UserAnswer

# `sync` does nothing. Its receipt shows that the harness knows the present breakpoints and watchers.
Action = Literal[
    "stop", "send", "pause", "step", "continue", "approve", "deny", "answer", "edit", "skip", "replace", "sync"
]
Refusal = Literal["not_open", "not_running", "not_paused", "answered", "not_editable", "nested", "failed"]
Receipt = Refusal | Literal[""]  # empty if the order was carried out


class Order(Struct, frozen=True, kw_only=True):
    action: Action
    session: str = ""
    pending: str | None = None  # the id of what the user was shown
    call: str | None = None
    text: str = ""  # a message, a call's arguments or its result
    answers: tuple[UserAnswer, ...] = ()
    verdict: GuardPreview | None = None  # on edited arguments. The worker adds it


REFUSALS: dict[Refusal, Problem] = {
    "not_open": problem(
        "not_controllable", "No attached harness has this session open. It has ended, or began before dshw attach."
    ),
    "not_running": problem("not_running", "This run has already ended."),
    "not_paused": problem("not_paused", "This run is not paused."),
    "answered": problem("already_answered", "That has been answered, changed or withdrawn meanwhile."),
    "not_editable": problem(
        "not_editable", "This call's arguments are already in the log, so they cannot change. You can skip it."
    ),
    "nested": problem("not_replaceable", "A program made this call and needs its real result. You can skip it."),
    "failed": problem("harness_error", "The harness could not do that."),
}
