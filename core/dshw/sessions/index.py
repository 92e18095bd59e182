"""A disposable cache of session totals. Whatever goes wrong with it, the logs are simply read again."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import asdict, fields

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir, create_private
from dshw.pricing.table import PriceTable
from dshw.sessions.dsh.layout import LogFile
from dshw.sessions.session import Session
from dshw.settings.loading import load_config

_TABLE = "CREATE TABLE IF NOT EXISTS totals (home BLOB, log BLOB, seal INTEGER, record BLOB, PRIMARY KEY (home, log))"

_DEFAULTS = {field.name: field.default for field in fields(Session)}


class SessionIndex:
    def __init__(self, home: Path, prices: PriceTable) -> None:
        self._path, self._home = cache_dir() / "index.sqlite", _bytes(str(home))
        self._settings_checksum = zlib.crc32(ascii(_own_patterns()).encode(), prices.fingerprint ^ _parser_version())

    def load(self, logs: Iterable[LogFile]) -> dict[str, Session]:
        """Return, by path, the totals of each of `logs` that has not changed since they were saved."""
        rows: list[tuple[bytes, int, bytes]] = []
        with suppress(sqlite3.Error, OSError), self._connect() as db:
            rows = db.execute("SELECT log, seal, record FROM totals WHERE home = ?", (self._home,)).fetchall()
        saved = {log: (seal, record) for log, seal, record in rows}
        found = {}
        for log in logs:
            seal, record = saved.get(_bytes(log.path), (None, None))
            if isinstance(record, bytes) and seal == self._checksum(log, record):
                found[log.path] = jsontext.decode(record, Session)
        return found

    def save(self, entries: Iterable[tuple[LogFile, Session]]) -> None:
        entries = list(entries)
        records = [(log, _encode(session)) for log, session in _without_secrets(entries)]
        rows = [(self._home, _bytes(log.path), self._checksum(log, record), record) for log, record in records]
        with suppress(sqlite3.Error, OSError), self._connect() as db, db:
            outdated = [(self._home, _bytes(log.path)) for log, _ in entries]  # also of those that are now left out
            db.executemany("DELETE FROM totals WHERE home = ? AND log = ?", outdated)
            db.executemany("INSERT OR REPLACE INTO totals VALUES (?, ?, ?, ?)", rows)

    def keep_only(self, logs: Iterable[LogFile]) -> None:
        """Forget deleted sessions, so that their titles and prompts do not outlive them."""
        kept = {_bytes(log.path) for log in logs}
        with suppress(sqlite3.Error, OSError), self._connect() as db, db:
            saved = db.execute("SELECT log FROM totals WHERE home = ?", (self._home,)).fetchall()
            if gone := [(self._home, log) for (log,) in saved if log not in kept]:
                db.executemany("DELETE FROM totals WHERE home = ? AND log = ?", gone)

    def _checksum(self, log: LogFile, record: bytes) -> int:
        """Return a checksum that matches only while the log, the parser, the prices and the record are unchanged."""
        return zlib.crc32(
            record, zlib.crc32(b"%d %d %d" % (log.size, log.modified_ns, log.inode), self._settings_checksum)
        )

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        create_private(self._path)
        try:
            with closing(sqlite3.connect(self._path, timeout=1)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("PRAGMA secure_delete = ON")
                db.execute(_TABLE)
                yield db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
                self._path.unlink(missing_ok=True)
            raise


def _encode(session: Session) -> bytes:
    """Leave out the fields that have their default, which are most of them, so that the index loads sooner."""
    return jsontext.dumps({name: value for name, value in asdict(session).items() if value != _DEFAULTS[name]})


def _without_secrets(entries: Iterable[tuple[LogFile, Session]]) -> Iterator[tuple[LogFile, Session]]:
    """Leave out each session whose title or prompt holds a secret. It is then read from its log each time."""
    # The redactor is slow to import, and a warm listing saves nothing.
    from dshw.redaction import Redactor  # noqa: PLC0415
    from dshw.redaction.known_secrets import secret_store  # noqa: PLC0415

    with suppress(DshwError):
        redactor, secrets = Redactor.from_config(load_config()), secret_store()
        with_secrets = secrets.family(*secrets.learned_since(0))
        for log, session in entries:
            own = redactor.remembering(secrets.memory(session.id)) if session.id in with_secrets else redactor
            if not any(map(own.suspects, filter(None, {session.title, session.label, session.prompt}))):
                yield log, session


def _own_patterns() -> tuple[str, ...]:
    try:
        return load_config().redaction.patterns
    except DshwError:
        return ()


def _parser_version() -> int:
    """Return a checksum of the code that makes the totals, so that every fix to it reaches existing indexes."""
    package = Path(__file__).parent.parent
    sources = sorted([*package.glob("sessions/**/*.py"), *package.glob("pricing/*.py"), package / "base" / "text.py"])
    sources += sorted(package.glob("redaction/*.py"))  # which says what is left out
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


def _bytes(path: str) -> bytes:
    return path.encode("utf-8", "surrogatepass")
