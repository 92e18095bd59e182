"""A harness home, as the library's users see it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw.pricing.table import PriceTable
from dshw.sessions.dsh.layout import current_log, export_around, export_folders, id_from_folder, is_export, unpacked
from dshw.sessions.session import Session
from dshw.settings.loading import load_config

if TYPE_CHECKING:
    from dshw.sessions.catalog import Catalog
    from dshw.sessions.trace import Trace
    from dshw.settings import Config

Reference = str | os.PathLike[str]
"""A session's id or any unique prefix of it, with or without `session-`; or the path of its folder, its log or
its export zip."""

_NAMED_WHEN_AMBIGUOUS = 5


class LogHome:
    """Reads the sessions under `path` (default `$DSH_HOME`, then `~/.dsh`), and never writes there.

    `path` may also be an export of the harness, as a zip or unpacked.

    With `processes` above 1, large reads use up to that many worker processes. The calling script
    then needs the usual `if __name__ == "__main__"` guard.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, processes: int = 1, config: "Config | None" = None
    ) -> None:
        self.path = unpacked(harness_home(path))
        self.prices = PriceTable.from_config(config or load_config())
        self.processes = processes
        self._catalog: Catalog | None = None

    def sessions(self, filter: str = "") -> list[Session]:
        """The sessions that match `filter`, newest first, with subagents and unreadable logs among them."""
        from dshw.sessions.catalog import Catalog
        from dshw.sessions.filters import parse_filter, problem_test

        matches = parse_filter(filter, is_problem=problem_test(self.prices)) if filter else None
        require_home(self.path)
        self._catalog = self._catalog or Catalog(self.path, self.prices, self.processes)
        return [session for session in self._catalog.sessions() if matches is None or matches(session)]

    def trace(self, session: Reference) -> "Trace":
        return next(self.follow(session))

    def follow(self, session: Reference, interval: float = 0.1) -> Iterator["Trace"]:
        """Yield the trace now, and again whenever it changes. Looks every `interval` seconds and never ends."""
        from dshw.sessions.watch import TraceWatch

        source = locate(self, session)
        watch = TraceWatch(source, self.prices)
        while True:
            if trace := watch.poll(relatives(self, watch.read())):
                yield trace
            else:
                time.sleep(interval)


def relatives(home: LogHome, session: Session) -> list[Session]:
    """The sessions among which its subagents would be."""
    if not session.may_have_subagents or (around := home_around(session.folder)) is None:
        return []
    return (home if around == home.path else LogHome(around)).sessions()


def require_home(path: Path) -> None:
    if not path.is_dir():
        raise DshwError(
            "no_home", "There is no harness home at {path}. Name one with --home or DSH_HOME.", path=str(path)
        )


def home_around(source: Path) -> Path | None:
    """The home or the unpacked export that a session's folder or log lies in, if it lies in one."""
    folder = source.parent if source.is_file() else source
    parents = folder.parents
    return export_around(folder) or (parents[2] if len(parents) > 2 and parents[1].name == "sessions" else None)


def session_folders(home: Path) -> dict[Path, str]:
    """Each session's folder with the id it is named after. Quick, since no log is opened."""
    folders = export_folders(home) if is_export(home) else home.glob("sessions/*/*/")
    return {folder: id_from_folder(folder) for folder in folders}


def locate(home: LogHome, reference: Reference) -> Path:
    """The session's folder, or the very file if that is what was named."""
    text = os.fspath(reference)
    # Unlike pathlib's, these functions take any text without raising.
    if text and (os.path.isfile(text) or (os.path.isdir(text) and current_log(text))):  # noqa: PTH112, PTH113
        return unpacked(Path(os.path.abspath(text)))  # noqa: PTH100
    require_home(home.path)
    found = {} if is_export(home.path) else _matching(text, session_folders(home.path))
    if not found:  # an export's folder, or one that was renamed or copied, does not say what its header does
        found = _matching(text, {session.folder: session.id for session in home.sessions()})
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
