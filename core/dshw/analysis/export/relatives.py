"""Learns the secrets of a session's relatives, which an export may hold with nothing to recognise them by."""

from collections.abc import Sequence
from pathlib import Path

from dshw.redaction import Memory
from dshw.secrets.family import catalog_of, family_of
from dshw.sessions.logs import home_around
from dshw.sessions.session import Session


def recall_for_file(sessions: Sequence[Session], memory: Memory) -> None:
    """`sessions` are exported together and read anyway, so logs are read here only if the family is larger."""
    if home := home_around(Path(sessions[0].log)):
        family, ids = family_of(home, sessions[0].id), {each.id for each in sessions}
        catalog = catalog_of(home, sessions)
        if sessions[0].parent or any(each.parent in ids and each.id not in ids for each in catalog):
            family.read_logs(catalog)
        else:
            family.sync()
        memory.add_fingerprints(family.memory.fingerprints())


def recall_for_collector(session: Session, memory: Memory) -> None:
    """A collector gets one session at a time, so the others of its family are always read."""
    if home := home_around(Path(session.log)):
        family = family_of(home, session.id)
        family.read_logs()
        memory.add_fingerprints(family.memory.fingerprints())
