"""Adds what the guard did about each call to what a session changed and ran."""

from functools import cache

from dshw.guard.docket import Docket
from dshw.insight.activity import Activity, GuardAction, Ruling, activity_in
from dshw.insight.family import family_of
from dshw.sessions.home import Home, Reference
from dshw.sessions.session import Session
from dshw.sessions.spans import Span

_RULINGS: tuple[tuple[str, GuardAction], ...] = (("deny", "denied"), ("ask", "asked"), ("warn", "warned"))


def guarded_activity(home: Home, reference: Reference) -> Activity:
    @cache
    def docket_of(session: str) -> Docket:
        return Docket().refreshed(home.path, session)

    def ruling_on(session: Session, span: Span) -> Ruling | None:
        """The strictest, where the rules and the model both had their say."""
        decisions = docket_of(session.id).on(span)
        for action, word in _RULINGS:
            if found := next((each for each in decisions if each.action == action), None):
                return Ruling(word, found.rule, found.reason)
        return None

    return activity_in(family_of(home, reference), ruling_on)
