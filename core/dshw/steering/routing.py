"""What to put to the judge next, when the agent is about to stop. Pure: it knows only the work and the task's cycles.

Structured routes come first, since they need no model to find. Then the semantic route, and last the acceptance.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.sessions.reviews import Kind, Review
from dshw.settings.steering import Mode
from dshw.steering.work import Group, Work, fingerprint

_SMART_CALLS = 3
_ROUTED: tuple[Kind, ...] = ("select", "compare", "track", "best_of_n")


class Standing(Struct, frozen=True):
    """What the harness knows of a session that its messages do not say."""

    planning: bool = False
    subagents: int = 0  # that are running
    goal_paused: bool = False


class Move(Struct, frozen=True):
    kind: Kind
    fingerprint: str
    group: Group | None = None
    skip: Problem | None = None  # why it is only to be recorded


def next_move(mode: Mode, work: Work, standing: Standing, history: Sequence[Review]) -> Move | None:
    """No move is offered twice, whatever came of it, so asking again after each cycle soon gives None."""
    tried = {cycle.fingerprint for cycle in history if cycle.outcome not in ("cancelled", "interrupted")}
    return next((move for move in moves(mode, work, standing, history) if move.fingerprint not in tried), None)


def moves(mode: Mode, work: Work, standing: Standing, history: Sequence[Review] = ()) -> Iterator[Move]:
    if mode == "manual":
        return
    due, this_stop = _acceptance_is_due(mode, work, history), fingerprint("stop", work.position)
    if waiting := _waiting(work, standing):
        yield from [Move("acceptance", this_stop, skip=waiting)] * due
        return
    yield from map(choice_among, work.groups)
    if len(work.snapshots) > 1:
        proven = work.checked and all(status == "completed" for status, _ in work.snapshots[-1].todos)
        why = problem("todos_done", "Every to-do is done, and a check has passed since the last change.")
        yield Move("track", fingerprint([each.todos for each in work.snapshots]), skip=why if proven else None)
    elif not work.groups and _is_worth_routing(mode, work):
        yield Move("route", fingerprint(list(work.exhibits)))
    if due:
        why = problem("already_reviewed", "The agent had the whole task reviewed, and has changed nothing since.")
        yield Move("acceptance", this_stop, skip=why if work.reviewed else None)


def choice_among(group: Group) -> Move:
    return Move("compare" if len(group.candidates) == 2 else "select", fingerprint(group), group)


def _waiting(work: Work, standing: Standing) -> Problem | None:
    if standing.planning:
        return problem("planning", "The agent is still planning.")
    if standing.subagents:
        return problem("awaiting_subagents", "The agent is waiting for its subagents.")
    if standing.goal_paused or work.asks_the_user:
        return problem("awaiting_user", "The agent is waiting for the user.")
    return None


def _is_worth_routing(mode: Mode, work: Work) -> bool:
    """With less than two pieces of evidence there is nothing to choose among or to follow."""
    return len(work.exhibits) > 1 and (mode == "strict" or any(exhibit.delegated for exhibit in work.exhibits))


def _acceptance_is_due(mode: Mode, work: Work, history: Sequence[Review]) -> bool:
    """After a change, a claim of success or a routed decision, until an acceptance that saw it has passed."""
    causes = [_position(cycle) for cycle in history if cycle.kind in _ROUTED and cycle.verdict and cycle.is_decided]
    if work.changed_at and (mode == "strict" or work.calls >= _SMART_CALLS):
        causes.append(work.changed_at)
    elif work.claims_success and not work.checked:
        causes.append(work.changed_at or (0, 0))  # not the claim's own place: to say it again changes nothing
    passes = [_position(cycle) for cycle in history if (cycle.kind, cycle.outcome) == ("acceptance", "passed")]
    return bool(causes) and not (passes and max(passes) >= max(causes))


def _position(cycle: Review) -> tuple[int, int]:
    return cycle.turn or 0, cycle.step or 0
