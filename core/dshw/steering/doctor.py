"""What the doctor should say of the judge in the loop, whose failures stop no run and so are easily missed."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from dshw.base.errors import DshwError, Problem, problem
from dshw.sessions.reviews import Review
from dshw.settings.loading import load_config
from dshw.steering.store import ReviewStore

_FAILING = {
    "gates": "The judge gave no verdict the last time that a gate asked it. {why}",
    "best_of_n": "Best-of-N failed the last time that it was used. {why}",
    "rewrite": "The thinking rewrite failed the last time that it was used. {why}",
}


def steering_problems(home: Path, since_ms: int) -> Iterator[Problem]:
    try:
        features = load_config().steering.features
    except DshwError:  # which is a finding of its own
        return
    try:
        with closing(ReviewStore(home)) as ledger:
            cycles = ledger.cycles() if features else []
    except DshwError as error:
        yield error.problem
        return
    tried = [cycle for cycle in cycles if _fault(cycle) or (cycle.is_decided and cycle.reserved)]
    latest = {_feature(cycle): cycle for cycle in tried if cycle.time_ms >= since_ms}
    for feature, cycle in latest.items():
        if feature in features and (why := _fault(cycle)):
            yield problem("judge_failing", _FAILING[feature], feature=feature, why=why)


def _feature(cycle: Review) -> str:
    return cycle.kind if cycle.kind in _FAILING else "gates"


def _fault(cycle: Review) -> Problem | None:
    """A missing price is recorded as a skip, but it is a mistake in the settings, and stops every cycle."""
    why = cycle.reason
    return why if why and (cycle.outcome == "error" or why.code == "unpriced") else None
