"""Merges copies of one session's folder, since its requests were billed only once."""

from collections.abc import Iterable

from dshw.sessions.session import Session


def merge_copies(sessions: Iterable[Session]) -> list[Session]:
    """Return one of each session: its latest copy, with any requests that only another copy has."""
    merged: dict[tuple[str, int], Session] = {}
    for session in sessions:
        other = merged.get(session.identity)
        merged[session.identity] = session if other is None else _merge(other, session)
    return list(merged.values())


def _merge(first: Session, second: Session) -> Session:
    latest, earlier = sorted((first, second), key=lambda each: (not each.deleted, each.updated_ms), reverse=True)
    charges = {charge.key: charge for charge in latest.charges}
    for charge in earlier.charges:
        kept = charges.get(charge.key)
        # By tokens, since a copy that was taken during a request has that one without its usage.
        if charge.spend.usage.total > (kept.spend.usage.total if kept else 0):
            charges[charge.key] = charge
    return latest.with_charges(charges.values())
