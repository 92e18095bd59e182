"""Adds up the guard's decisions. It reports only what was measured, and estimates no savings."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import get_args

from msgspec import Struct

from dshw.guard.store import Decision, Feature
from dshw.pricing.usage import Spend


class FeatureStats(Struct, frozen=True, kw_only=True):
    """The totals of one feature."""

    decisions: int
    actions: dict[str, int]
    failures: int
    last_failure: str | None
    unknown_answers: int
    cache_hits: int
    requests: int
    tokens: int
    cost_usd: float | None  # None if a model is unpriced or reported no usage
    removed_chars: int
    median_ms: float | None  # this and the next leave cache hits out
    slowest_ms: float | None


class GuardStats(Struct, frozen=True, kw_only=True):
    decisions: int
    denied: int
    asked: int
    unguarded: int
    failures: int
    cost_usd: float | None
    outcomes: dict[str, int]  # of the asks
    rules: dict[str, int]  # how often each stopped or warned, most first
    features: dict[str, FeatureStats]


def add_up(decisions: Sequence[Decision], unrecorded: int = 0) -> GuardStats:
    """`unrecorded` calls ran unguarded in a harness whose worker never came back to store them."""
    by_feature = {feature: [each for each in decisions if each.feature == feature] for feature in get_args(Feature)}
    actions = Counter(each.action for each in decisions)
    # A rule and the model may both ask about a call, but the user gets one question.
    asks = {
        (each.session, each.turn, each.step, each.call_id or each.time_ms): each.outcome or "open"
        for each in decisions
        if each.action == "ask"
    }
    return GuardStats(
        decisions=len(decisions),
        denied=actions["deny"],
        asked=len(asks),
        unguarded=actions["unguarded"] + unrecorded,
        failures=sum(bool(each.fault) for each in decisions),
        cost_usd=spend_of(decisions).usd,
        outcomes=dict(Counter[str](asks.values())),
        rules=dict(Counter(each.rule for each in decisions if each.rule).most_common()),
        features={feature: _tally(own) for feature, own in by_feature.items() if own},
    )


def spend_of(decisions: Sequence[Decision]) -> Spend:
    return sum((each.spend for each in decisions if each.spend), Spend())


def _tally(decisions: Sequence[Decision]) -> FeatureStats:
    spend, faults = spend_of(decisions), [each.fault for each in decisions if each.fault]
    times = [each.latency_ms for each in decisions if each.latency_ms is not None and not each.cached]
    return FeatureStats(
        decisions=len(decisions),
        actions=dict(Counter(each.action for each in decisions).most_common()),
        failures=len(faults),
        last_failure=faults[-1].message if faults else None,
        unknown_answers=sum(each.unknown for each in decisions),
        cache_hits=sum(each.cached for each in decisions),
        requests=spend.requests,
        tokens=spend.usage.total,
        cost_usd=spend.usd,
        removed_chars=sum(each.removed_chars for each in decisions),
        median_ms=median(times) if times else None,
        slowest_ms=max(times, default=None),
    )
