"""Finds a session's subagents, and adds up what they spent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dshw.pricing.usage import Spend
from dshw.sessions.copies import merge_copies
from dshw.sessions.session import Session


def with_subagent_spend(sessions: Sequence[Session]) -> list[Session]:
    """Fill in `subagents`. A fork is the user's doing, so it is not charged to its parent."""
    by_id = {session.id: session for session in sessions}
    spent: dict[str, Spend] = defaultdict(Spend)
    for session in merge_copies(each for each in sessions if each.kind == "subagent"):
        child, seen = session, {session.id}
        while child.kind == "subagent" and child.parent in by_id and child.parent not in seen:
            child = by_id[child.parent]
            seen.add(child.id)
            spent[child.id] += session.own
    return [replace(session, subagents=spent[session.id]) if session.id in spent else session for session in sessions]


def children_of(session: Session, others: Iterable[Session]) -> list[Session]:
    return merge_copies(other for other in others if other.parent == session.id and other.kind == "subagent")


def with_descendants(session: Session, others: Sequence[Session]) -> list[Session]:
    """Return the session, then its subagents and theirs."""
    found, subagents = [session], [other for other in others if other.kind == "subagent"]
    for parent in found:
        found += [child for child in children_of(parent, subagents) if all(child.id != each.id for each in found)]
    return found
