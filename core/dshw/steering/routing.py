"""Chooses the next review when the agent is about to stop.

Choices and to-do lists come first, since finding them needs no model. Then comes the semantic route, and last the
acceptance.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.sessions.reviews import Kind, Review
from dshw.settings.steering import Mode
from dshw.steering.work import CandidateGroup, TaskWork, fingerprint

_SMART_CALLS = 3
_ROUTED: tuple[Kind, ...] = ("select", "compare", "track", "best_of_n")


class SessionState(Struct, frozen=True):
    """The state of a session that the harness knows and its messages do not show."""

    planning: bool = False
    subagents: int = 0  # that are running
    goal_paused: bool = False


class DueReview(Struct, frozen=True):
    """A review that is due."""

    kind: Kind
    fingerprint: str
    group: CandidateGroup | None = None
    skip: Problem | None = None  # why it is only to be recorded


def next_move(mode: Mode, work: TaskWork, state: SessionState, history: Sequence[Review]) -> DueReview | None:
    """Return the first due review that has not been tried yet, or None."""
    tried = {review.fingerprint for review in history if review.outcome not in ("cancelled", "interrupted")}
    return next((move for move in moves(mode, work, state, history) if move.fingerprint not in tried), None)


def moves(mode: Mode, work: TaskWork, state: SessionState, history: Sequence[Review] = ()) -> Iterator[DueReview]:
    """Yield the reviews that are due, in order."""
    if mode == "manual":
        return
    due, this_stop = _acceptance_is_due(mode, work, history), fingerprint("stop", work.position)
    if waiting := _waiting(work, state):
        if due:
            yield DueReview("acceptance", this_stop, skip=waiting)
        return
    yield from map(choice_among, work.groups)
    if len(work.snapshots) > 1:
        proven = work.checked and all(status == "completed" for status, _ in work.snapshots[-1].todos)
        why = problem("todos_done", "Every to-do is done, and a check has passed since the last change.")
        yield DueReview("track", fingerprint([each.todos for each in work.snapshots]), skip=why if proven else None)
    elif not work.groups and _is_worth_routing(mode, work):
        yield DueReview("route", fingerprint(list(work.evidence_items)))
    if due:
        why = problem("already_reviewed", "The agent had the whole task reviewed, and has changed nothing since.")
        yield DueReview("acceptance", this_stop, skip=why if work.reviewed else None)


def choice_among(group: CandidateGroup) -> DueReview:
    return DueReview("compare" if len(group.candidates) == 2 else "select", fingerprint(group), group)


def _waiting(work: TaskWork, state: SessionState) -> Problem | None:
    if state.planning:
        return problem("planning", "The agent is still planning.")
    if state.subagents:
        return problem("awaiting_subagents", "The agent is waiting for its subagents.")
    if state.goal_paused or work.asks_the_user:
        return problem("awaiting_user", "The agent is waiting for the user.")
    return None


def _is_worth_routing(mode: Mode, work: TaskWork) -> bool:
    """Return whether there is enough evidence to choose among or to track."""
    return len(work.evidence_items) > 1 and (mode == "strict" or any(item.delegated for item in work.evidence_items))


def _acceptance_is_due(mode: Mode, work: TaskWork, history: Sequence[Review]) -> bool:
    """Return whether a change, a claim of success or a routed review has not been accepted yet."""
    causes = [
        _position(review) for review in history if review.kind in _ROUTED and review.verdict and review.is_decided
    ]
    if work.changed_at and (mode == "strict" or work.calls >= _SMART_CALLS):
        causes.append(work.changed_at)
    elif work.claims_success and not work.checked:
        causes.append(work.changed_at or (0, 0))  # not the claim's own place: to say it again changes nothing
    passes = [_position(review) for review in history if (review.kind, review.outcome) == ("acceptance", "passed")]
    return bool(causes) and not (passes and max(passes) >= max(causes))


def _position(review: Review) -> tuple[int, int]:
    return review.turn or 0, review.step or 0
