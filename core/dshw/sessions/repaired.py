"""A session that has a repaired copy names that copy, and no longer asks to be repaired."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dshw.sessions import problems as log_problems
from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.sessions.trace import Trace


def asks_for_repair(session: Session) -> bool:
    """Whether a copy would settle what is wrong. It would not while the log keeps the harness from its whole home."""
    codes = {problem.code for problem in session.problems}
    is_faulty = session.status == "unreadable" or not codes.isdisjoint(log_problems.NEEDS_REPAIR)
    return is_faulty and codes.isdisjoint(log_problems.BLOCKS_LISTING | log_problems.CONFLICTS)


def with_repairs(sessions: list[Session]) -> list[Session]:
    copies: dict[str, list[Session]] = {}
    for session in sessions:
        if session.origin and session.origin.reason == "repair":
            copies.setdefault(session.origin.source, []).append(session)
    return [with_repair(each, copies[each.id]) if each.id in copies else each for each in sessions]


def with_repair(session: Session, others: Iterable[Session]) -> Session:
    if not (asks_for_repair(session) and (copy := copy_of(session, others))):
        return session
    problems = tuple(log_problems.repaired(each, abbreviated(copy.id)) for each in session.problems)
    return replace(session, repaired_as=copy.id, problems=problems)


def trace_with_repair(trace: "Trace", repaired: Session) -> "Trace":
    """Return the trace of a session that has been through `with_repair`."""
    if repaired.repaired_as is None:
        return trace
    name = abbreviated(repaired.repaired_as)
    spans = [
        replace(span, problems=tuple(log_problems.repaired(each, name) for each in span.problems))
        if span.problems
        else span
        for span in trace.spans
    ]
    return replace(trace, session=repaired, spans=spans)


def copy_of(session: Session, others: Iterable[Session]) -> Session | None:
    """Return the latest repaired copy that loads, unless the session has gone on since that was made."""
    copies = (
        each
        for each in others
        if each.origin
        and (each.origin.reason, each.origin.source) == ("repair", session.id)
        and each.created_ms >= session.updated_ms
        and not each.harness_refuses
    )
    return max(copies, key=lambda copy: copy.created_ms, default=None)
