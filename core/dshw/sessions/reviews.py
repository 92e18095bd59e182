"""The record of one time that the judge stepped into a run, or had a reason not to. `steering` writes it."""

from typing import Any, Literal

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.pricing.usage import Spend

Kind = Literal["route", "select", "compare", "track", "plan", "team", "acceptance", "best_of_n", "rewrite"]
"""`route` is the semantic route. One that finds work takes that work's kind, and is still one cycle."""
Outcome = Literal[
    "running",
    "passed",
    "rejected",  # the work fell short
    "chosen",  # one candidate won
    "tie",
    "kept",  # the model's own reply or thinking stands
    "replaced",
    "nothing",  # the semantic route found nothing to judge
    "skipped",
    "error",  # no verdict could be had, which is neither a pass nor a failure
    "cancelled",
    "interrupted",  # its worker died
]
Action = Literal["steer", "deny", "replace", "tell"]
"""`tell` is the one notice to the user that the budget is spent."""
Pool = Literal["routing", "acceptance", "best_of_n"]


class BudgetLeft(Struct, frozen=True):
    """The budget that remains: of the task's and the session's, the smaller."""

    routing: int
    acceptance: int
    best_of_n: int
    calls: int
    usd: float | None = None  # None is no cap


class Review(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    kind: Kind
    time_ms: int
    session: str
    task: str  # the id of the message that set it
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None  # of the call that a gate held
    fingerprint: str = ""  # of the evidence, so that the same is not judged twice
    shadow: bool = False  # `action` is then what would have been done
    outcome: Outcome = "running"
    action: Action | None = None
    reason: Problem | None = None  # for a skip, an error, or a reply that was kept
    warnings: tuple[Problem, ...] = ()  # why the judge's answer may not deserve trust
    feedback: str = ""  # what the agent was told, redacted
    score: float | None = None
    verdict: str | None = None  # its id in the judge's store
    elapsed_ms: int = 0
    # The accounts:
    reserved: bool = False  # it has taken an attempt, which is never given back
    reserved_calls: int = 0
    reserved_usd: float = 0.0
    model: str = ""  # the main one that it reserved them for
    spent: dict[str, Spend] = {}  # by model: the verdict's calls and all others
    left: BudgetLeft | None = None  # once it had ended

    @property
    def spend(self) -> Spend:
        return sum(self.spent.values(), Spend())

    @property
    def pool(self) -> Pool | None:
        """Where its attempt comes from. A rewrite happens at every step and steers nothing, so it takes none."""
        kind = self.kind
        return None if kind == "rewrite" else kind if kind == "acceptance" or kind == "best_of_n" else "routing"

    @property
    def has_verdict(self) -> bool:
        """The judge stores one only once it has ended."""
        return self.verdict is not None and self.outcome not in ("running", "interrupted")

    @property
    def acts(self) -> bool:
        """Whether `action` is carried out. This is the one place where shadow mode makes a difference."""
        return self.action is not None and not self.shadow

    @property
    def is_decided(self) -> bool:
        return self.outcome in ("passed", "rejected", "chosen", "tie", "kept", "replaced", "nothing")


def review_record(cycle: Review) -> dict[str, Any]:
    """Scripts depend on these names: add to them, never rename."""
    names = ("id", "kind", "turn", "step", "outcome", "action", "shadow", "score", "feedback", "left")
    return {name: getattr(cycle, name) for name in names} | {
        "reason": cycle.reason and cycle.reason.to_json(),
        "warnings": [warning.to_json() for warning in cycle.warnings],
        "verdict": cycle.verdict if cycle.has_verdict else None,
        "requests": cycle.spend.requests,
        "cost_usd": cycle.spend.usd,
    }
