"""One session's decisions, found by the row of the waterfall that they concern."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from dshw.base.errors import DshwError, Problem
from dshw.guard.store import Decision, DecisionStore
from dshw.sessions.outline import Outline
from dshw.sessions.spans import Span


class SessionDecisions:
    """One session's decisions, indexed by tool call and by turn."""

    def __init__(self, decisions: Sequence[Decision] = (), revision: int = 0, fault: Problem | None = None) -> None:
        self.decisions, self.revision, self.fault = decisions, revision, fault
        self._placed: dict[str | int | None, list[Decision]] = defaultdict(list)  # by call id, or else by turn
        for decision in decisions:
            self._placed[decision.call_id or decision.turn].append(decision)

    def on(self, span: Span) -> list[Decision]:
        if span.kind == "turn":
            return self._placed.get(span.turn, [])
        found = self._placed.get(span.call_id, []) if span.kind == "tool" and span.call_id else []
        # Some providers give the same call id in every step.
        return [each for each in found if each.step is None or (each.turn, each.step) == (span.turn, span.step)]

    def within(self, outline: Outline, position: int) -> Sequence[Decision]:
        """Return the decisions on a row and on the rows under it. An approval has those of its call."""
        row = outline.rows[position]
        if row.span.kind == "approval" and row.parent is not None:
            return self.on(outline.rows[row.parent].span)
        rows = outline.rows[position : row.end]
        return [decision for each in rows for decision in self.on(each.span)] if position else self.decisions

    def refreshed(self, home: Path, session: str) -> "SessionDecisions":
        """Reload the session's decisions. Return `self` if they are unchanged."""
        try:
            with closing(DecisionStore(home)) as store:
                revision = store.revision(session)
                if revision == self.revision and self.fault is None:
                    return self
                return SessionDecisions(store.decisions(session), revision)
        except DshwError as error:
            if error.problem == self.fault:
                return self
            return SessionDecisions(self.decisions, self.revision, error.problem)
