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
        """Those on a row and on the rows under it. An approval stands for its call."""
        row = outline.rows[position]
        if row.span.kind == "approval" and row.parent is not None:
            return self.on(outline.rows[row.parent].span)
        rows = outline.rows[position : row.end]
        return [decision for each in rows for decision in self.on(each.span)] if position else self.decisions

    def refreshed(self, home: Path, session: str) -> "SessionDecisions":
        """Itself, if nothing has changed."""
        try:
            with closing(DecisionStore(home)) as store:
                revision = store.revision(session)
                return (
                    self
                    if (revision, None) == (self.revision, self.fault)
                    else SessionDecisions(store.decisions(session), revision)
                )
        except DshwError as error:
            return (
                self if error.problem == self.fault else SessionDecisions(self.decisions, self.revision, error.problem)
            )
