"""Redacts again what a store holds: all of it when there are new rules or patterns, and a family's for a new secret.

Each store notes in its own file how far it has got, so that the work is done once and can be interrupted.
The redactor is slow to load, and a command that only reads a store never needs it, so it is imported late.
"""

# ruff: noqa: PLC0415

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.store import Store
from dshw.settings.loading import load_config

if TYPE_CHECKING:
    from dshw.redaction import Redactor

# A migration of each store that is swept, and so never to be edited. Version 0 stands for the rules of 0.1.0.
SCHEMA = """
CREATE TABLE redaction (rules INTEGER NOT NULL, patterns TEXT NOT NULL, secrets INTEGER NOT NULL, next_session TEXT);
INSERT INTO redaction VALUES (0, '[]', 0, NULL);
"""

Owners = Callable[[], Collection[tuple[str | None, str | None]]]
"""Lists the homes and sessions that a store's rows belong to. Either may be unknown."""
Rewrite = Callable[[sqlite3.Connection, str, "Redactor"], None]
"""Redacts the rows of one session, or with "" those of none."""

_sweeping = threading.Lock()


class Sweep:
    def __init__(self, store: Store, owners: Owners, rewrite: Rewrite) -> None:
        self._store, self._owners, self._rewrite = store, owners, rewrite
        self._damaged = False

    def run(self, *, rules: bool = True, wait: bool = False) -> None:
        """Redact whatever is due, which is usually nothing. Without `rules`, look only for new secrets.

        A process runs one sweep at a time. If another is running, skip this one unless `wait` is set.
        """
        if self._store.path.exists() and _sweeping.acquire(blocking=wait):
            try:
                if rules:
                    self._apply_rules()
                self._apply_secrets()
            finally:
                _sweeping.release()
        if self._damaged:
            self._damaged = False
            said = "{path} is damaged. Move it away to start a new one."
            raise DshwError("store_damaged", said, path=str(self._store.path))

    def begin(self) -> None:
        """Mark an empty store as up to date. This is for writers that do not call `run`."""
        if self._store.rows("SELECT 1 FROM redaction WHERE rules = 0") and not self._owners():
            self.run()

    def redact(self, sessions: Iterable[str], redactor: "Redactor") -> None:
        """Redact some sessions now, whether or not it is due."""
        for session in sessions:
            self._redact(session, redactor)
        self._store.erase_deleted()

    def _apply_rules(self) -> None:
        from dshw.redaction import RULES_VERSION, Redactor

        config = load_config()
        # By digest, since a pattern may spell out a secret.
        patterns = {sha256(jsontext.dumps(pattern)).hexdigest() for pattern in config.redaction.patterns}
        ((version, noted, start),) = self._store.rows("SELECT rules, patterns, next_session FROM redaction")
        applied = set(json.loads(noted))
        if version < RULES_VERSION or patterns - applied:
            start = ""
        if version < RULES_VERSION or patterns != applied:
            self._note(rules=max(version, RULES_VERSION), patterns=json.dumps(sorted(patterns)), next_session=start)
        if start is not None:
            self._redact_from(start, Redactor.from_config(config))

    def _redact_from(self, start: str, redactor: "Redactor") -> None:
        """Redact the sessions from `start` on. Their logs are read too, for secrets that the store has masked."""
        from dshw.secrets.family import catalog_of, family_of

        owners, catalog = {(session or "", home or "") for home, session in self._owners()}, cache(catalog_of)
        for session, home in sorted(owner for owner in owners if owner[0] >= start):
            if session:
                family = family_of(Path(home), session)
                family.sync()
                if home:
                    family.read_logs(catalog(Path(home)))
                self._redact(session, redactor.remembering(family.memory))
                family.sync()
            else:  # rows that have nothing to do with one another
                self._redact(session, redactor)
            self._note(next_session=session)
        self._store.erase_deleted(rebuild=bool(owners))
        self._note(next_session=None)

    def _apply_secrets(self) -> None:
        from dshw.redaction import Redactor
        from dshw.redaction.known_secrets import secret_store

        secrets = secret_store()
        ((applied,),), revision = self._store.rows("SELECT secrets FROM redaction"), secrets.revision()
        if applied == revision:
            return
        sessions = secrets.learned_since(applied if applied < revision else 0)  # or that store has been started anew
        while sessions:
            family = secrets.family(sessions.pop())
            sessions -= family
            redactor = Redactor().remembering(secrets.memory(*family)).known_only()
            for session in family:
                self._redact(session, redactor)
        self._store.erase_deleted()
        self._note(secrets=revision)

    def _redact(self, session: str, redactor: "Redactor") -> None:
        try:
            with self._store.write() as db:
                self._rewrite(db, session, redactor)
        except DshwError:
            raise
        except Exception:  # a damaged row must not stop the sweep, or keep the store from opening
            self._damaged = True

    def _note(self, **progress: object) -> None:
        with self._store.write() as db:
            db.execute(f"UPDATE redaction SET {', '.join(f'{name} = :{name}' for name in progress)}", progress)
