"""Sums up each session's findings for a list: whether it has serious ones, and whether it is looping now.

The same reading of a log gives its tally for the stats.
"""

# The stats are imported late, since a list whose marks are cached needs none of their code.
# ruff: noqa: PLC0415

import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from dshw.analysis.findings.mark_cache import MarkCache
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.logs import LogHome, home_around
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.analysis.findings.explain import FindingCollector
    from dshw.analysis.stats.builder import TallyBuilder
    from dshw.analysis.stats.tally import Tally
    from dshw.sessions.watch import TraceWatch

_SHORT_LIST_BYTES, _NEWEST_BYTES = 4 * MIB, MIB // 2  # of logs as they are stored
_STORES_POLL_S = 1.0
_LIVE_MS = 10_000  # how long a live session's mark holds, since a call can become overdue without the log changing


class SessionMark(Struct, frozen=True):
    serious: tuple[str, ...] = ()  # the kinds of its serious findings, the most severe first
    looping: bool = False  # it is running, and its latest calls are part of a loop


class MarkFinder:
    """Works out sessions' marks, and caches them. Get one from `FullHome.mark_finder`, and use it from one thread."""

    def __init__(
        self,
        home: LogHome,
        new_collector: Callable[[], "FindingCollector"],
        revision_readers: Mapping[str, Callable[[Path], Mapping[str, object]]],
    ) -> None:
        """`revision_readers` has each feature's `revisions`, by the feature's name."""
        self._home, self._new_collector, self._revision_readers = home, new_collector, revision_readers
        self._cache = MarkCache()
        self._recent: dict[str, tuple[Session, object, SessionMark]] = {}  # by log, with what each was worked out from
        self._live: dict[str, tuple[TraceWatch, TallyBuilder]] = {}
        self._tallies: dict[str, tuple[object, Tally]] = {}  # by log, each with its state; only those asked for
        self._homes: dict[str, Path | None] = {}  # by workspace folder
        self._revisions: dict[Path, tuple[float, dict[str, list[object]]]] = {}  # by home, with when they were read

    def known(self, session: Session) -> SessionMark | None:
        """Return the mark if that takes no reading of the log."""
        if session.status == "unreadable":
            return SessionMark()
        outside = self._outside_state(session)
        if (recent := self._recent.get(session.log)) and recent[:2] == (session, outside):
            return recent[2]
        if session.is_live or (kinds := self._cache.get(session.log, self._state(session, outside))) is None:
            return None
        self._recent[session.log] = session, outside, SessionMark(kinds)
        return SessionMark(kinds)

    def mark(self, session: Session, check_cancelled: Callable[[], None] = lambda: None) -> SessionMark:
        """Return the mark, reading the log if need be. `check_cancelled` is called often, and may raise to cancel."""
        if (mark := self.known(session)) is None:
            outside = self._outside_state(session)
            mark, _ = self._examine(session, self._state(session, outside), check_cancelled)
            self._recent[session.log] = session, outside, mark
        return mark

    def quick_marks(self, sessions: Sequence[Session]) -> dict[str, SessionMark]:
        """Return, by log, the marks that a list can wait for: all of a short list, and else the live and the newest.

        Cached marks are added. Their logs count towards the limit too, so asking again reads nothing.
        """
        sizes = {session.log: look_at(session.log).size for session in sessions}
        room = _SHORT_LIST_BYTES if sum(sizes.values()) <= _SHORT_LIST_BYTES else _NEWEST_BYTES
        marks = {}
        for session in sorted(sessions, key=lambda each: -each.updated_ms):
            fits = room > 0 and sizes[session.log] <= _SHORT_LIST_BYTES
            if fits:
                room -= sizes[session.log]
            mark = self.mark(session) if fits or session.is_live else self.known(session)
            if mark:
                marks[session.log] = mark
        return marks

    def store_revisions(self) -> object:
        """Return a value that changes whenever a store has more to say of a session, which may change its mark."""
        return self._revisions_in(self._home.path)

    def tallies(
        self, sessions: Sequence[Session], progress: Callable[[int], None] = lambda done: None, *, read: bool = True
    ) -> "dict[str, Tally]":
        """Return the sessions' tallies by log. Without `read`, a finished session that has none cached is left out.

        While logs are read, `progress` is often told how many sessions are done. It may raise to cancel.
        """
        from dshw.analysis.stats import cache

        readable = [session for session in sessions if session.status != "unreadable"]
        states = {session.log: self._state(session, self._outside_state(session)) for session in readable}
        found = {log: tally for log, (state, tally) in self._tallies.items() if state == states.get(log)}
        if missing := {log: state for log, state in states.items() if log not in found}:
            found |= cache.load(missing)
        for session in readable:
            if session.log not in found and (read or session.is_live):
                _, tally = self._examine(session, states[session.log], lambda: progress(len(found)))
                found[session.log] = tally()
        self._tallies = {log: (states[log], tally) for log, tally in found.items()}
        return found

    def keep_only(self, sessions: Iterable[Session]) -> None:
        """Forget every other session."""
        logs = {session.log for session in sessions}
        for remembered in (self._recent, self._live):
            for log in remembered.keys() - logs:
                del remembered[log]

    def _examine(
        self, session: Session, state: object, check_cancelled: Callable[[], None]
    ) -> "tuple[SessionMark, Callable[[], Tally]]":
        """Read the log. `state` was taken beforehand, so a change meanwhile makes the caches stale."""
        from dshw.analysis.stats import cache
        from dshw.analysis.stats.builder import TallyBuilder
        from dshw.analysis.stats.tally import Tally

        watch, builder = self._live.pop(session.log, (None, None))
        builder = builder or TallyBuilder(self._new_collector(), self._home.prices)
        try:
            if watch is None and _read_as_listed(session, builder, check_cancelled):
                current = session
            else:
                watch = watch or self._home.watch(Path(session.log), builder, spans=False)
                current = watch.read(lambda _: check_cancelled())
        except DshwError:  # it was deleted just now
            return SessionMark(), Tally
        explanation = builder.collector.explanation(current, clock.now_ms())
        tally = functools.cache(lambda: builder.tally(explanation))  # not for each write to a live log
        kinds = tuple(dict.fromkeys(finding.kind for finding in explanation.findings if finding.is_serious))
        if watch and current.is_live:
            self._live[session.log] = watch, builder
        elif current.shown_status == session.shown_status and not explanation.store_problems:
            self._cache.put(session.log, state, kinds)
            cache.save(session.log, state, tally())
        return SessionMark(kinds, current.is_live and builder.collector.is_looping), tally

    def _state(self, session: Session, outside: object) -> object:
        """Return everything that a finished session's findings depend on. Prices do, since a costly one is serious."""
        return look_at(session.log), session.shown_status, self._home.prices.fingerprint, outside

    def _outside_state(self, session: Session) -> object:
        """Return what its findings depend on besides its log: the stores and, while it runs, the time."""
        workspace = session.log.rsplit(os.sep, 2)[0]
        if workspace not in self._homes:
            self._homes[workspace] = home_around(session.folder)
        revisions = self._revisions_in(home) if (home := self._homes[workspace]) else {}
        return revisions.get(""), revisions.get(session.id), session.is_live and clock.now_ms() // _LIVE_MS

    def _revisions_in(self, home: Path) -> dict[str, list[object]]:
        if home not in self._revisions or time.monotonic() > self._revisions[home][0] + _STORES_POLL_S:
            self._revisions[home] = time.monotonic(), self._read_revisions(home)
        return self._revisions[home][1]

    def _read_revisions(self, home: Path) -> dict[str, list[object]]:
        """Return, by session id, a value that changes with what is stored about it. Under "" are unreadable stores."""
        revisions: dict[str, list[object]] = {"": []}
        for feature, read in self._revision_readers.items():
            try:
                for session, revision in read(home).items():
                    revisions.setdefault(session, []).append((feature, revision))
            except DshwError as error:
                revisions[""].append((feature, error.code))
        return revisions


def _read_as_listed(session: Session, builder: "TallyBuilder", check_cancelled: Callable[[], None]) -> bool:
    """Give the builder the events of a finished and sound log. Return whether the listed summary is true of them.

    Such a log need not be checked, added up and set against the rest of its home again, which takes as long.
    """
    from dshw.analysis.family import event_batches

    if session.is_live or session.problems:
        return False
    latest_ms = session.created_ms
    for events in event_batches(session, check_cancelled):
        builder.add(events)
        latest_ms = max([latest_ms, *map(attrgetter("time"), events)])
    return latest_ms == session.updated_ms
