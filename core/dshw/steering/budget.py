"""What a session may still spend. Pure: the state is the session's cycles, so it is the same after any restart.

A cycle reserves its attempt, calls and money before it asks a model, and then commits what it really used.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.pricing.usage import Spend
from dshw.sessions.reviews import Left, Pool, Review
from dshw.settings.steering import Steering

Scope = Literal["task", "session"]

SPENT = ("no_attempts", "no_calls", "no_money", "unpriced")
"""The codes of refusals that waiting will not mend."""

_SCOPES: tuple[Scope, ...] = ("session", "task")  # the first refusal is the one that is reported
_BEST_OF_N_ATTEMPTS = {"never": 0, "recovery": 1, "every_step": 4}
_NO_ATTEMPTS = {
    "task": "This task has no attempt left: steering.budget.{pool}.task is {cap}.",
    "session": "This session has no attempt left: steering.budget.{pool}.session is {cap}.",
}
_NO_CALLS = {
    "task": "It needs {needed} calls, and steering.budget.calls.task leaves {left}.",
    "session": "It needs {needed} calls, and steering.budget.calls.session leaves {left}.",
}
_NO_MONEY = {
    "task": "It needs about ${needed:.4f}, and steering.budget.usd.task leaves ${left:.4f}.",
    "session": "It needs about ${needed:.4f}, and steering.budget.usd.session leaves ${left:.4f}.",
}


class Claim(Struct, frozen=True):
    """Model calls, and what they should cost. None is a price that nobody knows."""

    calls: int = 0
    usd: float | None = 0.0
    model: str = ""  # the main one
    usd_per_token: float = 0.0  # for one more token of output from each of the calls

    @classmethod
    def of(cls, estimate: Spend, model: str = "", usd_per_token: float = 0.0) -> "Claim":
        return cls(estimate.requests, estimate.usd, model, usd_per_token)


def charge(cycle: Review) -> tuple[int, float]:
    """The calls and dollars that count against the caps. What is unknown counts as what was reserved for it."""
    spend, counts_calls = cycle.spend, cycle.pool is not None
    if cycle.outcome in ("running", "interrupted"):
        return counts_calls * max(spend.requests, cycle.reserved_calls), max(spend.priced_usd, cycle.reserved_usd)
    unknown = min(1, (spend.unmetered + spend.unpriced) / max(1, cycle.reserved_calls))
    return counts_calls * spend.requests, spend.priced_usd + unknown * cycle.reserved_usd


class Account:
    """One task's view of its session's cycles."""

    def __init__(self, settings: Steering, cycles: Sequence[Review], task: str) -> None:
        self._settings = settings
        self._cycles = {"task": [cycle for cycle in cycles if cycle.task == task], "session": cycles}

    def reserve(self, cycle: Review, claim: Claim, floor: Claim) -> Review | Problem:
        """The cycle with the claim added to what it holds, or why not. `floor` must be left over afterwards."""
        refusals = [*([] if cycle.reserved else self._against_starting(cycle)), *self._against(cycle, claim, floor)]
        if refusals:
            return refusals[0]
        calls, usd = cycle.reserved_calls + claim.calls, charge(cycle)[1] + (claim.usd or 0)
        return replace(cycle, reserved=True, reserved_calls=calls, reserved_usd=usd, model=cycle.model or claim.model)

    def left(self) -> Left:
        def attempts(pool: Pool) -> int:
            return max(0, min(self._cap(pool, scope) - self._attempts(pool, scope) for scope in _SCOPES))

        money = [left for scope in _SCOPES if (left := self._usd_left(scope)) is not None]
        calls = max(0, min(map(self._calls_left, _SCOPES)))
        usd = max(0.0, min(money)) if money else None
        return Left(attempts("routing"), attempts("acceptance"), attempts("best_of_n"), calls, usd)

    def _against_starting(self, cycle: Review) -> Iterator[Problem]:
        if (pool := cycle.pool) is None:
            return
        if any(each.outcome == "running" and each.pool for each in self._cycles["session"]):
            yield problem("busy", "The judge is still at work on this session.")
        if cycle.fingerprint and is_done(self._cycles["task"], cycle.fingerprint):
            yield problem("already_judged", "The same evidence has been judged already.")
        for scope in _SCOPES:
            if self._attempts(pool, scope) >= (cap := self._cap(pool, scope)):
                yield problem("no_attempts", _NO_ATTEMPTS[scope], cap=cap, pool=pool, scope=scope)

    def _against(self, cycle: Review, claim: Claim, floor: Claim) -> Iterator[Problem]:
        calls, usd = claim.calls + floor.calls, (claim.usd or 0) + (floor.usd or 0)
        for scope in _SCOPES:
            if cycle.pool and calls > (left := self._calls_left(scope)):
                yield problem("no_calls", _NO_CALLS[scope], needed=calls, left=max(0, left), scope=scope)
            if (money := self._usd_left(scope)) is None:
                continue
            if claim.usd is None:
                yield problem("unpriced", "steering.budget.usd is set, and a model has no price. Add it to prices.")
            elif usd and usd > money:
                yield problem("no_money", _NO_MONEY[scope], needed=usd, left=max(0.0, money), scope=scope)

    def _cap(self, pool: Pool, scope: Scope) -> int:
        cap: int | None = getattr(getattr(self._settings.budget, pool), scope)
        return _BEST_OF_N_ATTEMPTS[self._settings.best_of_n.mode] if cap is None else cap

    def _attempts(self, pool: Pool, scope: Scope) -> int:
        return sum(cycle.reserved and cycle.pool == pool for cycle in self._cycles[scope])

    def _calls_left(self, scope: Scope) -> int:
        cap: int = getattr(self._settings.budget.calls, scope)
        return cap - sum(charge(cycle)[0] for cycle in self._cycles[scope])

    def _usd_left(self, scope: Scope) -> float | None:
        cap: float | None = getattr(self._settings.budget.usd, scope)
        return None if cap is None else cap - sum(charge(cycle)[1] for cycle in self._cycles[scope])


def is_news(refused: Review, cycles: Iterable[Review]) -> bool:
    """Whether the user has yet to hear that this budget is spent. Of a task's, they hear once in each task."""
    if not (refused.reason and refused.reason.code in SPENT):
        return False
    told = [cycle for cycle in cycles if cycle.action == "tell" and cycle.shadow == refused.shadow]
    lasting = refused.reason.params.get("scope") != "task"
    same = (cycle.reason.template == refused.reason.template for cycle in told if cycle.reason)
    return not (any(cycle.task == refused.task for cycle in told) or (lasting and any(same)))


def is_done(cycles: Iterable[Review], fingerprint: str) -> bool:
    return any(cycle.fingerprint == fingerprint and cycle.is_decided for cycle in cycles)
