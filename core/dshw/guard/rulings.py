"""Adds what the guard did about each call to what a session changed and ran."""

from functools import cache
from pathlib import Path

from dshw.analysis.changes.activity import GuardAction, Ruling, RulingOn
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions.session import Session
from dshw.sessions.spans import Span

_RULINGS: tuple[tuple[str, GuardAction], ...] = (("deny", "denied"), ("ask", "asked"), ("warn", "warned"))


def rulings_in(home: Path) -> RulingOn:
    """Return a function that finds what the guard did about a call in that home."""

    @cache
    def decisions_of(session: str) -> SessionDecisions:
        return SessionDecisions().refreshed(home, session)

    def ruling_on(session: Session, span: Span) -> Ruling | None:
        """The strictest, where the rules and the model both had their say."""
        decisions = decisions_of(session.id).on(span)
        for action, word in _RULINGS:
            if found := next((each for each in decisions if each.action == action), None):
                return Ruling(word, found.rule, found.reason)
        return None

    return ruling_on
