"""The doctor's check of steering, whose failures stop no run and so are easily missed."""

from collections.abc import Iterator
from contextlib import closing

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.doctor import DoctorContext
from dshw.sessions.reviews import Review
from dshw.steering.store import ReviewStore

_FAILING = {
    "gates": "The judge gave no verdict the last time that a gate asked it. {why}",
    "best_of_n": "Best-of-N failed the last time that it was used. {why}",
    "rewrite": "The thinking rewrite failed the last time that it was used. {why}",
}


def steering_problems(context: DoctorContext) -> Iterator[Problem]:
    if not (context.attached and context.config):
        return
    features = context.config.steering.features
    try:
        with closing(ReviewStore(context.home)) as store:
            reviews = store.reviews() if features else []
    except DshwError as error:
        yield error.problem
        return
    tried = [review for review in reviews if _failure(review) or (review.is_decided and review.reserved)]
    latest = {_feature(review): review for review in tried if review.time_ms >= context.since_ms}
    for feature, review in latest.items():
        if feature in features and (why := _failure(review)):
            yield problem("judge_failing", _FAILING[feature], feature=feature, why=why)


def _feature(review: Review) -> str:
    return review.kind if review.kind in _FAILING else "gates"


def _failure(review: Review) -> Problem | None:
    """A missing price is recorded as a skip, but it is a mistake in the settings, and stops every review."""
    why = review.reason
    return why if why and (review.outcome == "error" or why.code == "unpriced") else None
