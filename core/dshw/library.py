"""`dshw.Home`, the library. Every name here is promised to scripts, so what only dshw needs goes in `FullHome`."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dshw.home import FullHome
from dshw.sessions.logs import Reference
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.analysis.changes.activity import Changes
    from dshw.analysis.compare.comparison import Comparison
    from dshw.analysis.findings.finding import Finding
    from dshw.analysis.search.scanner import SearchHit
    from dshw.analysis.usage.report import UsageReport
    from dshw.sessions.trace import Trace


class Home:
    """Reads the sessions under `path` (default `$DSH_HOME`, then `~/.dsh`), and never writes there.

    `path` may also be an export of the harness, as a zip or unpacked. Use a `Home` from one thread at a time.

    With `processes` above 1, large reads use up to that many worker processes. The calling script
    then needs the usual `if __name__ == "__main__"` guard.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, processes: int = 1) -> None:
        self._home = FullHome(path, processes=processes)

    @property
    def path(self) -> Path:
        """The folder that is read."""
        return self._home.path

    def sessions(self, filter: str = "") -> list[Session]:
        """Return the sessions that match `filter`, newest first, with subagents and unreadable logs among them."""
        return self._home.sessions(filter)

    def trace(self, session: Reference) -> "Trace":
        """Return a session's spans, the judge's reviews among them."""
        return self._home.trace(session)

    def follow(self, session: Reference, interval: float = 0.1) -> Iterator["Trace"]:
        """Yield the trace now, and again whenever it changes. Looks every `interval` seconds and never ends."""
        return self._home.follow(session, interval)

    def findings(self, session: Reference) -> list["Finding"]:
        """Return what went wrong in a session, sorted by severity and then by cost."""
        return self._home.explain(session).findings

    def changes(self, session: Reference) -> "Changes":
        """Return the files that a session and its subagents changed, and the commands that they ran."""
        return self._home.changes(session)

    def usage(
        self,
        filter: str = "",
        *,
        by: Literal["day", "month", "model", "provider", "workspace", "session"] = "day",
        since: str | None = None,
        until: str | None = None,
        tz: str | None = None,
        currency: Literal["USD", "CNY"] | None = None,
        what_if: str | None = None,
    ) -> "UsageReport":
        """Add up the tokens and cost of the sessions that match `filter`, deleted ones included.

        The arguments are the options of `dshw usage`.
        """
        return self._home.usage(filter, by=by, since=since, until=until, tz=tz, currency=currency, what_if=what_if)

    def search(self, text: str, filter: str = "") -> Iterator["SearchHit"]:
        """Yield each place where the sessions that match `filter` hold `text`, the newest session first."""
        logs = self._home.logs_to_search(filter)
        with closing(self._home.search_logs(logs, text, filter)) as sessions:
            for found in sessions:
                yield from found.hits

    def compare(self, a: Reference, b: Reference) -> "Comparison":
        """Set two sessions side by side."""
        return self._home.compare(a, b)
