"""Every session of a home, kept current at little cost."""

import os
import time
from collections.abc import Container, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, reason
from dshw.pricing.table import PriceTable
from dshw.sessions.accounting import Accounting, CopyUsage
from dshw.sessions.dsh.blockers import blockers_among, conflicts, loose_logs, with_conflict
from dshw.sessions.dsh.exports import export_folders, is_export
from dshw.sessions.dsh.layout import LogFile, current_log, look_at, subfolders
from dshw.sessions.index import SessionIndex
from dshw.sessions.liveness import Liveness
from dshw.sessions.repaired import with_repairs
from dshw.sessions.session import Session
from dshw.sessions.subagents import with_subagent_spend

if TYPE_CHECKING:
    from dshw.sessions.follower import Follower

_FULL_SCAN_S = 10.0  # so an old session that is resumed may take this long to show it
_REPORT_S = 0.15
_HOT_FOLDERS = 12  # the most recently written, which are checked at every refresh along with the live ones
_FOLLOWERS_KEPT = 32


class Listing(Struct, frozen=True):
    sessions: list[Session]  # newest first
    unread: int = 0  # logs still to be read
    blockers: tuple[Problem, ...] = ()  # what stops the harness from using the whole home


class _Workspace(Struct, frozen=True):
    stamp: LogFile
    folders: list[str]
    loose_logs: list[str] = []


class SessionCatalog:
    """Lists a home's sessions, and reads only the logs that have changed. Use it from one thread at a time."""

    def __init__(
        self,
        home: Path,
        prices: PriceTable,
        processes: int = 1,
        copy_usage: CopyUsage | None = None,
        never_read: Container[str] = (),
    ) -> None:
        """Without `copy_usage`, the figures are those of the logs alone. The logs in `never_read` are passed over."""
        self._never_read = never_read
        self._root, self._prices, self._processes = home / "sessions", prices, processes
        self._export = home if is_export(home) else None
        # An export may be in a temporary folder, and its titles and prompts must not outlive that.
        self._index = None if self._export else SessionIndex(home, prices)
        self._liveness = Liveness()
        self._accounting = Accounting(home, prices, copy_usage) if copy_usage else None
        self._workspaces: dict[str, _Workspace] = {}
        self._logs: dict[str, LogFile | None] = {}  # this and the next two are by session folder
        self._totals: dict[str, tuple[LogFile, Session]] = {}
        self._followers: dict[str, Follower] = {}
        self._hot: set[str] = set()
        self._scanned_at: float | None = None
        self._listing: Listing | None = None
        self._unsettled: list[Session] = []  # those with an open turn, and what Liveness last made of them
        self._settled: list[Session] = []

    def refresh(self, *, partial: bool = True) -> Iterator[Listing]:
        """Yield a listing if anything has changed. With `partial` a long read yields several, newest sessions first."""
        first = self._scanned_at is None
        workspaces, changed = self._workspaces, self._changed_folders()
        captured = self._accounting is not None and self._accounting.refresh()
        logs = {folder: log for folder in changed if (log := self._logs.get(folder))}
        for folder in changed - logs.keys():
            self._totals.pop(folder, None)
            self._followers.pop(folder, None)
        if first and self._index:
            indexed = self._index.load(logs.values())
            self._totals = {folder: (log, indexed[log.path]) for folder, log in logs.items() if log.path in indexed}
        if self._index and (first or len(logs) < len(changed)):
            self._index.keep_only(log for log in self._logs.values() if log)
        unread = [(folder, log) for folder, log in logs.items() if not first or folder not in self._totals]
        if unread := [(folder, log) for folder, log in unread if log.path not in self._never_read]:
            yield from self._read(sorted(unread, key=lambda entry: -entry[1].modified_ns), not first, partial)
        stale = changed or self._listing is None or _loose_in(workspaces) != _loose_in(self._workspaces)
        if stale or captured or self._liveness.settle(self._unsettled) != self._settled:
            yield self._publish(0)

    def sessions(self) -> list[Session]:
        """Scan every folder now, and return the sessions once every log is read."""
        if self._scanned_at is not None:
            self._scanned_at = 0.0  # which makes a full scan due
        for _ in self.refresh(partial=False):
            pass
        assert self._listing is not None
        return self._listing.sessions

    def _changed_folders(self) -> set[str]:
        """Return the session folders whose log has appeared, changed or gone."""
        full_scan = not self._scanned_at or time.monotonic() - self._scanned_at > _FULL_SCAN_S
        folders = self._hot | {session.log.rpartition(os.sep)[0] for session in self._settled if session.is_live}
        workspaces = self._scan_workspaces({} if full_scan else self._workspaces)
        if full_scan or workspaces != self._workspaces:
            present = {folder for workspace in workspaces.values() for folder in workspace.folders}
            folders |= present | self._logs.keys() if full_scan else present ^ self._logs.keys()
            self._workspaces = workspaces
        changed = set()
        for folder in folders:
            log = current_log(folder)
            if log != self._logs.get(folder):
                changed.add(folder)
            if log is None and folder not in self._logs:
                self._hot.add(folder)  # the harness makes the folder a moment before the log
            self._logs[folder] = log
        if full_scan:
            self._scanned_at = time.monotonic()
            self._logs = {folder: log for folder, log in self._logs.items() if log or folder in present}
        if changed:
            written = sorted(((log.modified_ns, folder) for folder, log in self._logs.items() if log), reverse=True)
            expected = {folder for folder in self._hot if folder in self._logs and not self._logs[folder]}
            self._hot = expected | {folder for _, folder in written[:_HOT_FOLDERS]}
        return changed

    def _scan_workspaces(self, known: dict[str, _Workspace]) -> dict[str, _Workspace]:
        if self._export:
            return {"": _Workspace(LogFile(""), list(map(str, export_folders(self._export))))}
        found = {}
        for path in _workspace_folders(str(self._root)):
            stamp = look_at(path)
            unchanged = path in known and known[path].stamp == stamp
            found[path] = known[path] if unchanged else _Workspace(stamp, _session_folders(path), loose_logs(path))
        return found

    def _read(self, unread: list[tuple[str, LogFile]], follow: bool, partial: bool) -> Iterator[Listing]:
        from dshw.sessions.bulk import summarise_all  # noqa: PLC0415  # a warm listing loads no log reader

        if follow:
            summaries: Iterator[Session] = (self._follow(folder, log) for folder, log in unread)
        else:
            summaries = summarise_all([log for _, log in unread], self._prices, self._processes)
        unsaved: list[tuple[LogFile, Session]] = []
        report_at = time.monotonic() + (0 if self._totals and not follow else _REPORT_S / 3)
        try:
            for done, ((folder, log), session) in enumerate(zip(unread, summaries, strict=True), 1):
                if session.status == "unreadable" and log.has_gone():
                    self._totals.pop(folder, None)
                    continue
                self._totals[folder] = log, session
                if all(problem.code != "unreadable_file" for problem in session.problems):  # chmod changes no stamp
                    unsaved.append((log, session))
                if partial and time.monotonic() >= report_at and done < len(unread):
                    yield self._publish(len(unread) - done)
                    report_at = time.monotonic() + _REPORT_S
        finally:
            if self._index:
                self._index.save(unsaved)

    def _follow(self, folder: str, log: LogFile) -> Session:
        """Read what is new in a log. One that changes while we watch will change again, so its reader is kept."""
        from dshw.sessions.follower import Follower  # noqa: PLC0415  # a warm listing loads no log reader

        follower = self._followers.pop(folder, None) or Follower(log, self._prices)
        self._followers[folder] = follower
        if len(self._followers) > _FOLLOWERS_KEPT:
            del self._followers[next(iter(self._followers))]
        follower.advance(log)
        return follower.session()

    def _publish(self, unread: int) -> Listing:
        logs = [] if self._export else [log for log in self._logs.values() if log]
        refused = conflicts(logs)
        sessions = [with_conflict(session, refused.get(log.path)) for log, session in self._totals.values()]
        problems = {session.log: session.problems for session in sessions if session.problems}
        blockers = tuple(blockers_among(logs, problems, _loose_in(self._workspaces)))
        self._unsettled = [session for session in sessions if session.is_live]
        self._settled = self._liveness.settle(self._unsettled)
        sessions = self._settled + [session for session in sessions if not session.is_live]
        if self._accounting:
            sessions = self._accounting.complete(sessions)
        sessions.sort(key=lambda session: (-session.updated_ms, session.id, session.log))
        self._listing = Listing(with_repairs(with_subagent_spend(sessions)), unread, blockers)
        return self._listing


def _loose_in(workspaces: dict[str, _Workspace]) -> list[str]:
    return [path for workspace in workspaces.values() for path in workspace.loose_logs]


def _workspace_folders(root: str) -> list[str]:
    try:
        return subfolders(root)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise DshwError("unreadable_home", "Cannot read {path}: {why}", path=root, why=reason(error)) from error


def _session_folders(workspace: str) -> list[str]:
    try:
        return subfolders(workspace)
    except FileNotFoundError:
        return []
    except OSError:
        return [workspace]  # listed as one unreadable session, so that the fault shows
