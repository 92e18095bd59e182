"""Works out what a session may still spend, from its stored reviews, so a restart changes nothing.

A review reserves its attempt, calls and money before it asks a model, and then records what it really used.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.pricing.usage import Spend
from dshw.sessions.reviews import BudgetLeft, Pool, Review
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


class CallEstimate(Struct, frozen=True):
    """A number of model calls to reserve, and their estimated cost. `usd` is None if a price is unknown."""

    calls: int = 0
    usd: float | None = 0.0
    model: str = ""  # the main one
    usd_per_token: float = 0.0  # for one more token of output from each of the calls

    @classmethod
    def of(cls, estimate: Spend, model: str = "", usd_per_token: float = 0.0) -> "CallEstimate":
        return cls(estimate.requests, estimate.usd, model, usd_per_token)


def charge(review: Review) -> tuple[int, float]:
    """Return the calls and dollars that count against the caps. An unknown cost counts as what was reserved."""
    spend, counts_calls = review.spend, review.pool is not None
    if review.outcome in ("running", "interrupted"):
        return counts_calls * max(spend.requests, review.reserved_calls), max(spend.priced_usd, review.reserved_usd)
    unknown = min(1, (spend.unmetered + spend.unpriced) / max(1, review.reserved_calls))
    return counts_calls * spend.requests, spend.priced_usd + unknown * review.reserved_usd


class TaskBudget:
    """The budget of one task and of its session."""

    def __init__(self, settings: Steering, reviews: Sequence[Review], task: str) -> None:
        self._settings = settings
        self._reviews = {"task": [review for review in reviews if review.task == task], "session": reviews}

    def reserve(self, review: Review, claim: CallEstimate, keep_back: CallEstimate) -> Review | Problem:
        """Return the review with the claim reserved, or the reason for refusing. `keep_back` must remain unspent."""
        refusals = [
            *([] if review.reserved else self._against_starting(review)),
            *self._against(review, claim, keep_back),
        ]
        if refusals:
            return refusals[0]
        calls, usd = review.reserved_calls + claim.calls, charge(review)[1] + (claim.usd or 0)
        return replace(review, reserved=True, reserved_calls=calls, reserved_usd=usd, model=review.model or claim.model)

    def left(self) -> BudgetLeft:
        def attempts(pool: Pool) -> int:
            return max(0, min(self._cap(pool, scope) - self._attempts(pool, scope) for scope in _SCOPES))

        money = [left for scope in _SCOPES if (left := self._usd_left(scope)) is not None]
        calls = max(0, min(map(self._calls_left, _SCOPES)))
        usd = max(0.0, min(money)) if money else None
        return BudgetLeft(attempts("routing"), attempts("acceptance"), attempts("best_of_n"), calls, usd)

    def _against_starting(self, review: Review) -> Iterator[Problem]:
        if (pool := review.pool) is None:
            return
        if any(each.outcome == "running" and each.pool for each in self._reviews["session"]):
            yield problem("busy", "The judge is still at work on this session.")
        if review.fingerprint and is_done(self._reviews["task"], review.fingerprint):
            yield problem("already_judged", "The same evidence has been judged already.")
        for scope in _SCOPES:
            if self._attempts(pool, scope) >= (cap := self._cap(pool, scope)):
                yield problem("no_attempts", _NO_ATTEMPTS[scope], cap=cap, pool=pool, scope=scope)

    def _against(self, review: Review, claim: CallEstimate, keep_back: CallEstimate) -> Iterator[Problem]:
        calls, usd = claim.calls + keep_back.calls, (claim.usd or 0) + (keep_back.usd or 0)
        for scope in _SCOPES:
            if review.pool and calls > (left := self._calls_left(scope)):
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
        return sum(review.reserved and review.pool == pool for review in self._reviews[scope])

    def _calls_left(self, scope: Scope) -> int:
        cap: int = getattr(self._settings.budget.calls, scope)
        return cap - sum(charge(review)[0] for review in self._reviews[scope])

    def _usd_left(self, scope: Scope) -> float | None:
        cap: float | None = getattr(self._settings.budget.usd, scope)
        return None if cap is None else cap - sum(charge(review)[1] for review in self._reviews[scope])


def should_notify(refused: Review, reviews: Iterable[Review]) -> bool:
    """Return whether the user has yet to be told that this budget is spent."""
    if not (refused.reason and refused.reason.code in SPENT):
        return False
    told = [review for review in reviews if review.action == "tell" and review.shadow == refused.shadow]
    lasting = refused.reason.params.get("scope") != "task"
    same = (review.reason.template == refused.reason.template for review in told if review.reason)
    return not (any(review.task == refused.task for review in told) or (lasting and any(same)))


def is_done(reviews: Iterable[Review], fingerprint: str) -> bool:
    """Return whether a review has already decided on this evidence."""
    return any(review.fingerprint == fingerprint and review.is_decided for review in reviews)
