"""Finds and reads the session logs in a harness home."""

import datetime as dt
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.base.long_paths import plain, reachable
from dshw.base.paths import harness_home
from dshw.pricing.table import PriceTable
from dshw.sessions.accounting import Accounting, CopyUsage
from dshw.sessions.catalog import SessionCatalog
from dshw.sessions.dsh.exports import export_around, export_folders, is_export, unpacked
from dshw.sessions.dsh.layout import LogFile, current_log, folders_in, id_from_folder
from dshw.sessions.filters import is_plain_problem, parse_filter
from dshw.sessions.index import SessionIndex
from dshw.sessions.repaired import asks_for_repair, with_repair
from dshw.sessions.session import Session
from dshw.settings.loading import load_config

if TYPE_CHECKING:
    from dshw.sessions.follower import Observer
    from dshw.sessions.trace import Trace
    from dshw.sessions.watch import TraceWatch
    from dshw.settings import Config

Reference = str | os.PathLike[str]
"""A session's id or any unique prefix of it, with or without `session-`; or the path of its folder, its log or
its export zip."""

_NAMED_WHEN_AMBIGUOUS = 5
_WORTH_RECALLING_BYTES = MIB  # a smaller log is checked about as soon as the index is opened


class LogHome:
    """A harness home's logs, and nothing else. `FullHome` extends it with what the features have stored."""

    _copy_usage: CopyUsage | None = None

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, processes: int = 1, config: "Config | None" = None
    ) -> None:
        self.path = unpacked(harness_home(path))
        self.config = config or load_config()
        self.prices = PriceTable.from_config(self.config)
        self.processes = processes
        self._catalog: SessionCatalog | None = None

    def sessions(self, filter: str = "") -> list[Session]:
        """Return the sessions that match `filter`, newest first."""
        if not filter:
            return self.logged_sessions()
        matches = self.session_filter(filter)
        return [session for session in self.logged_sessions() if matches(session)]

    def logged_sessions(self) -> list[Session]:
        """Return every session that has a log, newest first, without what the features spent on it."""
        require_home(self.path)
        self._catalog = self._catalog or self.catalog()
        return list(self._catalog.sessions())

    def trace(self, session: Reference) -> "Trace":
        return self._logged_trace(session)

    def observed_trace(self, session: Reference, observer: "Observer") -> "Trace":
        """Like `trace`, and the observer gets the events, so that the log is read only once."""
        return self._annotate(self._logged_trace(session, observer))

    def session_filter(self, text: str, now: dt.datetime | None = None) -> Callable[[Session], bool]:
        """Compile a filter such as `is:failed since:2d`."""
        return parse_filter(text, now, self._problem_test())

    def catalog(self) -> SessionCatalog:
        """Return a new catalog, for a caller that keeps a list of the sessions current."""
        return SessionCatalog(self.path, self.prices, self.processes, self._copy_usage)

    def watch(
        self, source: Path, observer: "Observer | None" = None, *, spans: bool = True, once: bool = False
    ) -> "TraceWatch":
        """Start to follow a session's folder or log.

        With `once`, the first read uses what the index knows. A later write then has the whole log read again.
        """
        from dshw.sessions.watch import TraceWatch  # noqa: PLC0415  # a warm listing loads no log reader

        recall = self._recall if once else None
        return TraceWatch(
            source, self.prices, observer, spans=spans, accounting_for=self._accounting_for, recall=recall
        )

    def at(self, path: Path) -> Self:
        """Return the home at `path`, with the same settings."""
        return self if path == self.path else type(self)(path, config=self.config)

    def __reduce__(self) -> tuple[Callable[[Path], Self], tuple[Path]]:
        """Go to a worker process as a new home with the same path and settings."""
        return partial(type(self), config=self.config), (self.path,)

    def _logged_trace(self, session: Reference, observer: "Observer | None" = None) -> "Trace":
        watch = self.watch(locate(self, session), observer, once=True)
        trace = watch.poll(relatives(self, watch.read()))
        assert trace is not None  # the first poll always gives one
        return trace

    def _annotate(self, trace: "Trace") -> "Trace":
        """Add to a trace what the features have stored."""
        return trace

    def _recall(self, log: LogFile) -> Session | None:
        if log.size < _WORTH_RECALLING_BYTES:
            return None
        known = SessionIndex(self.path, self.prices).load([log]).get(log.path)
        return None if known is None or known.problems else known

    def _accounting_for(self, session: Session) -> Accounting | None:
        if self._copy_usage is None or session.status == "unreadable":
            return None
        home = home_around(session.folder)
        return Accounting(home, self.prices, self._copy_usage, session.id) if home else None

    def _problem_test(self) -> Callable[[Session], bool]:
        """Return the test behind `is:problem`."""
        return is_plain_problem


def relatives(home: LogHome, session: Session) -> list[Session]:
    """Return the sessions among which a session's subagents and its repaired copy would be."""
    around = home_around(session.folder) if session.may_have_subagents or asks_for_repair(session) else None
    if around is None:
        return []
    return home.at(around).logged_sessions()


def with_copy(home: LogHome, session: Session) -> Session:
    """Return a session that was read by itself with its repaired copy named, as a listing would."""
    return with_repair(session, relatives(home, session)) if asks_for_repair(session) else session


def require_home(path: Path) -> None:
    if not path.is_dir():
        raise DshwError(
            "no_home", "There is no harness home at {path}. Name one with --home or DSH_HOME.", path=str(path)
        )


def home_around(source: Path) -> Path | None:
    """Return the home or the unpacked export that a session's folder or log lies in, if it lies in one."""
    folder = source.parent if source.is_file() else source
    parents = folder.parents
    is_in_a_home = len(parents) > 2 and parents[1].name == "sessions"
    return export_around(folder) or (Path(plain(parents[2])) if is_in_a_home else None)


def session_folders(home: Path) -> dict[Path, str]:
    """Return each session's folder with the id that it is named after. No log is opened."""
    folders = export_folders(home) if is_export(home) else map(Path, folders_in(home))
    return {folder: id_from_folder(folder) for folder in folders}


def locate(home: LogHome, reference: Reference) -> Path:
    """Return the session's folder, or the file itself if a file was named."""
    text = os.fspath(reference)
    # Unlike pathlib's, these functions take any text without raising.
    if text and os.path.isfile(reachable(text)):  # noqa: PTH113
        file = Path(os.path.abspath(text))  # noqa: PTH100
        return unpacked(Path(reachable(file.parent), file.name))
    if text and os.path.isdir(reachable(text)) and current_log(text):  # noqa: PTH112
        return Path(reachable(os.path.abspath(text)))  # noqa: PTH100
    require_home(home.path)
    found = {} if is_export(home.path) else _matching(text, session_folders(home.path))
    if not found:  # an export's folder, or one that was renamed or copied, does not say what its header does
        found = _matching(text, {session.folder: session.id for session in home.logged_sessions()})
    if not found:
        raise DshwError("no_session", "No session in {home} matches {text!r}.", home=str(home.path), text=text)
    if len(found) > 1:
        names = sorted(found.values() if len(set(found.values())) > 1 else map(str, found))
        raise DshwError(
            "ambiguous_session",
            "{count} sessions match {text!r}, among them {names}.",
            count=len(found),
            text=text,
            names=", ".join(names[:_NAMED_WHEN_AMBIGUOUS]),
        )
    return next(iter(found))


def _matching(text: str, ids: dict[Path, str]) -> dict[Path, str]:
    exact = {folder: id for folder, id in ids.items() if id == text}
    found = exact or {folder: id for folder, id in ids.items() if text and id.startswith((text, f"session-{text}"))}
    return {folder: id for folder, id in found.items() if current_log(str(folder))}
