"""Completes the spend in a home's logs: adds what was captured, and remembers it all for when a log is deleted."""

import math
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.base.text import encodable
from dshw.pricing.charges import repriced
from dshw.pricing.table import PriceTable
from dshw.sessions.copies import merge_copies
from dshw.sessions.dsh.exports import is_export
from dshw.sessions.dsh.layout import LogFile, look_at
from dshw.sessions.session import Session, SideRequest
from dshw.sessions.side_requests import charges_of, with_captured
from dshw.sessions.spend_history import NO_SESSION, Identity, RequestRecord, SessionRecord, SpendHistory

CopyUsage = Callable[[Path, PriceTable, SpendHistory], None]
"""Copies into the history the usage of a home's newly captured requests, which no log holds."""

_LIVE_SAVE_S = 5


class Accounting:
    """Keeps the spend history of a home, or of one `session`, current. Use it from one thread at a time.

    If a store cannot be used, the logs' own figures stand, with their marks for what they lack.
    """

    def __init__(self, home: Path, prices: PriceTable, copy_usage: CopyUsage, session: str | None = None) -> None:
        self._home, self._prices, self._session = home, prices, session
        self._copy_usage = copy_usage
        self._capture_files = [str(data_dir() / name) for name in ("capture.sqlite", "capture.sqlite-wal")]
        self._is_export = is_export(home)  # a copy of what was spent elsewhere, often in a temporary folder
        self._stamps: list[LogFile] | None = None
        self._last_row = 0
        self._captured: dict[str, tuple[SideRequest, ...]] = defaultdict(tuple)
        self._completed: dict[str, tuple[Session, tuple[SideRequest, ...], Session]] = {}  # by log
        self._versions: dict[Identity, tuple[int, int]] | None = None
        self._saved_at = -math.inf

    def refresh(self) -> bool:
        """Return whether more requests have been captured. With none, this only checks two files."""
        stamps = list(map(look_at, self._capture_files))
        if self._is_export or stamps == self._stamps:
            return False
        self._stamps, before = stamps, self._last_row
        with _history_if_usable() as history:
            if stamps[0].size:
                with suppress(DshwError):
                    self._copy_usage(self._home, self._prices, history)
            for number, record in _requests(self._home, self._prices, history, self._session, before).items():
                self._captured[record.session] += (record.request,)
                self._last_row = max(self._last_row, number)
        return self._last_row != before

    def complete(self, sessions: Sequence[Session]) -> list[Session]:
        """Add their captured requests to the sessions, and save those that have changed to the history."""
        known, self._completed, changed = self._completed, {}, []
        for session in sessions:
            captured, entry = self._captured.get(session.id, ()), known.get(session.log)
            if entry is None or entry[1] is not captured or (entry[0] is not session and entry[0] != session):
                joins = captured and session.status != "unreadable"
                entry = session, captured, with_captured(session, captured) if joins else session
                changed.append(entry[2])
            self._completed[session.log] = entry
        if changed and not self._is_export and self._is_due(changed):
            self._remember(changed)
        return [self._completed[session.log][2] for session in sessions]

    def _is_due(self, changed: list[Session]) -> bool:
        """One session that is followed live is saved only now and then, and when it ends. A listing saves it all."""
        if self._session and changed[0].is_live and time.monotonic() < self._saved_at + _LIVE_SAVE_S:
            return False
        self._saved_at = time.monotonic()
        return True

    def _remember(self, sessions: list[Session]) -> None:
        with _history_if_usable() as history:
            if self._versions is None:
                self._versions = history.versions(self._home, self._session)
            updates = {}
            for session in (session for session in merge_copies(sessions) if session.charges):
                record = _record_of(session, self._prices)
                stored_ms, checksum = self._versions.get(_identity(session), (0, None))
                # A log that was damaged since it was last seen has less to say than the history.
                is_current = session.updated_ms > stored_ms if session.partial else session.updated_ms >= stored_ms
                if is_current and record.checksum != checksum:
                    updates[_identity(session)] = record
            if updates:
                history.save_records(self._home, updates.values())
                self._versions |= {key: (record.updated_ms, record.checksum) for key, record in updates.items()}


def remembered_sessions(home: Path, prices: PriceTable, listed: Sequence[Session]) -> list[Session]:
    """Return what the history has beyond `listed`, which is all of the home's sessions. Raise if it is unreadable.

    These are the deleted sessions, the fuller past of a log that has been cut short, and requests of no session.
    """
    present: dict[Identity, int] = {}
    for session in listed:
        reach_ms = 0 if session.partial else session.updated_ms
        present[_identity(session)] = max(reach_ms, present.get(_identity(session), 0))
    with closing(SpendHistory()) as history:
        missing = [key for key, (stored_ms, _) in history.versions(home).items() if stored_ms > present.get(key, 0)]
        records = history.records(home, missing)
        if stale := [_repriced(record, prices) for record in records if record.prices != prices.fingerprint]:
            history.save_records(home, stale)
            records = history.records(home, missing)
        loose = [record.request for record in _requests(home, prices, history, NO_SESSION).values()]
    workspaces = {_checksum(cwd): cwd for cwd in {session.cwd for session in listed}}
    found = [_session_of(record, workspaces.get(record.workspace)) for record in records]
    if charges := charges_of(loose):
        found.append(Session(id=NO_SESSION, log="", status="done").with_charges(charges))
    return found


@contextmanager
def _history_if_usable() -> Iterator[SpendHistory]:
    """Open the history and ignore its errors. `remembered_sessions` raises them, where they make a total short."""
    with suppress(DshwError), closing(SpendHistory()) as history:
        yield history


def _requests(
    home: Path, prices: PriceTable, history: SpendHistory, session: str | None, after: int = 0
) -> dict[int, RequestRecord]:
    """Return the stored requests at today's prices. New costs are saved, so a warm listing loads no price library."""
    found, stale = history.requests(home, session, after), {}
    for number, record in found.items():
        side = record.request
        if record.prices != prices.fingerprint and side.spend and side.spend.requests:
            side = replace(side, spend=prices.spend(side.request))
            stale[number] = record._replace(prices=prices.fingerprint, request=side)
    if stale:
        history.save_requests(home, list(stale.values()))
    return found | stale


def _record_of(session: Session, prices: PriceTable) -> SessionRecord:
    return SessionRecord(
        id=session.id,
        created_ms=session.created_ms,
        updated_ms=session.updated_ms,
        status="stopped" if session.is_live else session.status,
        kind=session.kind,
        parent=session.parent,
        workspace=_checksum(session.cwd),
        prices=prices.fingerprint,
        charges=session.charges,
    )


def _session_of(record: SessionRecord, cwd: str | None) -> Session:
    return Session(
        id=record.id,
        log="",
        deleted=True,
        status=record.status,
        cwd=cwd,
        parent=record.parent,
        kind=record.kind,
        created_ms=record.created_ms,
        updated_ms=record.updated_ms,
        models=tuple(dict.fromkeys(charge.model for charge in record.charges)),
    ).with_charges(record.charges)


def _repriced(record: SessionRecord, prices: PriceTable) -> SessionRecord:
    return replace(record, prices=prices.fingerprint, charges=tuple(repriced(each, prices) for each in record.charges))


def _identity(session: Session) -> Identity:
    return encodable(session.id), session.created_ms


def _checksum(cwd: str | None) -> int:
    return zlib.crc32(encodable(cwd or "").encode())
