"""The secrets of a session's family: its parent, subagents and forks, and theirs.

The modules that read logs are imported late, so that the worker starts without them.
"""

# ruff: noqa: PLC0415

import os
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.redaction import RULES_VERSION, Memory, Redactor
from dshw.redaction.known_secrets import Bookmark, Kinship, SecretStore, secret_store
from dshw.secrets.caches import drop_cached
from dshw.sessions.dsh.layout import LogFile, current_log, log_of
from dshw.sessions.session import Session

_SPARE_KEY = os.urandom(32)  # for when the store cannot be used


class FamilySecrets:
    """The secrets to mask for one session. `redactor.remembering(family.memory)` masks them, and adds to them.

    No method raises: while the store cannot be used, the memory and the logs still serve this process.
    """

    def __init__(self, home: Path, session: str, store: SecretStore) -> None:
        self._home, self.session, self._store = home, session, store
        self._key = _key_of(store)
        self.memory = Memory(self._key)
        self.members = {session}
        self._links: set[Kinship] = set()
        self._read: dict[str, tuple[LogFile, Bookmark]] = {}  # each log as it was when it was last read here
        self._synced: tuple[int, int] | None = None  # the store's revision and the memory's version
        self._syncing, self._reading = threading.Lock(), threading.Lock()

    def link(self, links: Iterable[Kinship]) -> bool:
        """Record links between sessions, and return whether any was new."""
        if new := set(links) - self._links:
            self.members = self.members | {name for link in new for name in (link.session, link.parent)}
            with suppress(DshwError):
                self._store.link(new)
                self._links |= new
            self._synced = None
        return bool(new)

    def sync(self) -> bool:
        """Save what the memory has learned, and take in what others have saved. Returns whether that worked."""
        with self._syncing, suppress(DshwError):
            revision = self._store.revision()
            if (revision, self.memory.version) != self._synced:
                self.members = self.members | self._store.family(self.session)
                saved = self._store.fingerprints(self.members)
                self.memory.add_fingerprints(saved)
                known = self.memory.fingerprints()
                if self._key is not _SPARE_KEY and (new := set(known).difference(saved)):
                    self._store.add(self.session, new)
                    mask = Redactor().remembering(self.memory).known_only().text
                    drop_cached(self.members, holding=lambda content: mask(content) != content)
                self._synced = revision, len(known)
            return self._key is not _SPARE_KEY
        return False

    def read_logs(self, catalog: Sequence[Session] = ()) -> None:
        """Learn from what the family's logs have gained since any process last read them, and `sync`.

        A log does not name its forks, nor its subagents in old formats. `catalog` is where to look for those.
        """
        with self._reading:
            self.link(_links_among(catalog, self.members))
            saved: dict[str, Bookmark] = {}
            reached: dict[str, Bookmark] = {}
            while unread := self._members_now() - reached.keys():
                with suppress(DshwError):
                    saved |= self._store.bookmarks(unread)
                reached |= {name: self._read_log(name, saved.get(name, Bookmark())) for name in unread}
            moved = {name: mark for name, mark in reached.items() if mark != saved.get(name, Bookmark())}
            self._synced = None if moved else self._synced
            if self.sync() and moved:  # in this order, or another process could skip a secret that was never saved
                with suppress(DshwError):
                    self._store.save_bookmarks(moved)

    def _members_now(self) -> set[str]:
        with suppress(DshwError):
            self.members = self.members | self._store.family(self.session)
        return self.members

    def _read_log(self, session: str, saved: Bookmark) -> Bookmark:
        from dshw.secrets.logs import find_log, learn_from

        last, own = self._read.get(session, (None, Bookmark()))
        if not (log := (last and current_log(str(Path(last.path).parent))) or find_log(self._home, session)):
            return saved
        if log != last:
            seal = f"{RULES_VERSION} {zlib.crc32(self._key) & 0xFFFF} {log.inode}"
            offset = max([0, *(mark.offset for mark in (saved, own) if mark.seal == seal and mark.offset <= log.size)])
            if offset < log.size:
                reading = learn_from(log, session, self.memory, offset)
                self.link(reading.links)
                offset = reading.offset or offset
            self._read[session] = log, (own := Bookmark(seal, offset))
        return own


def family_of(home: Path, session: str) -> FamilySecrets:
    """Return a session's family. All threads share one object for as long as the session is in use."""
    return _family(home, session, secret_store())


@lru_cache(256)
def _family(home: Path, session: str, store: SecretStore) -> FamilySecrets:
    return FamilySecrets(home, session, store)


def shared_memory() -> Memory:
    """Return an empty memory that accepts the fingerprints of any family."""
    return Memory(_key_of(secret_store()))


def memory_of_logs(sources: Iterable[Path]) -> Memory:
    """Return the secrets of some sessions' families. Each source is a folder or log, and need not be in a home."""
    from dshw.secrets.logs import find_log, learn_from, session_in
    from dshw.sessions.logs import home_around

    memory = shared_memory()
    for source in sources:
        if not (log := log_of(source)):
            continue
        home, session = home_around(source), session_in(log)
        if home and session:
            family = family_of(home, session)
            family.read_logs(catalog_of(home))
            memory.add_fingerprints(family.memory.fingerprints())
        if not (home and session and find_log(home, session) == log):
            learn_from(log, "", memory)
    return memory


def catalog_of(home: Path, known: Sequence[Session] = ()) -> list[Session]:
    """Return the home's sessions that have a parent, as far as it can be read. No `known` one is read again."""
    from dshw.sessions.catalog import SessionCatalog
    from dshw.sessions.logs import LogHome, require_home

    sessions = list(known)
    with suppress(DshwError):
        logs = LogHome(home)
        require_home(logs.path)
        sessions += SessionCatalog(logs.path, logs.prices, never_read={each.log for each in known}).sessions()
    return [session for session in sessions if session.parent]


def _key_of(store: SecretStore) -> bytes:
    try:
        return store.key or _SPARE_KEY
    except DshwError:
        return _SPARE_KEY


def _links_among(catalog: Sequence[Session], members: set[str]) -> set[Kinship]:
    links = {Kinship(each.id, each.parent, each.kind == "subagent") for each in catalog if each.parent}
    found: set[Kinship] = set()
    while near := {link for link in links - found if link.session in members or link.parent in members}:
        found |= near
        members = members | {name for link in near for name in (link.session, link.parent)}
    return found
