"""Gathers what the transcript is made of, and keeps it current: the run, its open subagents and what a fork copied."""

import time
from collections.abc import Callable
from functools import partial

from textual.dom import DOMNode

from dshw.analysis.live import RunSnapshot
from dshw.analysis.transcript.inherited import inherited_trace
from dshw.analysis.transcript.passages import INHERITED, Transcript
from dshw.base.errors import DshwError, Problem
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions.session import Session
from dshw.sessions.trace import Trace
from dshw_tui.text.i18n import explain, t
from dshw_tui.trace.feed import TraceFeed
from dshw_tui.transcript.text.edition import Edition
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.workers import LatestJob, in_thread, sleep_or_cancel

_REST = 10  # times as long as the work took


class Sources:
    """Calls `publish` with each new edition. `node` must pass on the updates of feeds, to `feed_updated`."""

    def __init__(self, node: DOMNode, publish: Callable[[Edition], object]) -> None:
        self._node, self._publish = node, publish
        self._arranging = LatestJob(node, "arrange")
        self._rested_at = 0.0
        self._run: RunSnapshot | None = None
        self._others: list[Session] = []
        self._feeds: dict[str, TraceFeed] = {}  # of the open subagents, by id
        self._copies: dict[str, Trace | None] = {}  # of the open copied parts, by name; None while it is read

    def update(self, run: RunSnapshot, others: list[Session]) -> None:
        self._others = others
        for feed in self._feeds.values():
            feed.others = others
        if run is self._run:
            return
        is_first, self._run = self._run is None, run
        if is_first and run.trace.session.kind == "fork":  # without its start, its conversation makes little sense
            self.open(run.trace.session.id + INHERITED, run.trace.session)
        self._arrange()

    def open(self, name: str, owner: Session) -> None:
        """Set in the trace of that name, which stands under a passage of `owner`."""
        workbench = workbench_of(self._node)
        if name.endswith(INHERITED):
            self._copies[name] = None
            LatestJob(self._node, name).run(partial(self._read_copy, owner), partial(self._take_copy, name))
        elif child := next((session for session in self._others if session.id == name), None):
            self._feeds[name] = TraceFeed(child.folder, workbench, self._others, self._node)
            in_thread(self._node, f"follow {name}", self._feeds[name].run)
        else:
            workbench.toast(t("Its log is not in this home."), "warning")

    def is_open(self, name: str) -> bool:
        return name in self._feeds or name in self._copies

    def close(self, name: str) -> None:
        self._feeds.pop(name, None)
        self._copies.pop(name, None)
        self._node.workers.cancel_group(self._node, f"follow {name}")
        self._arrange()

    def close_all(self) -> None:
        for name in [*self._feeds, *self._copies]:
            self.close(name)

    def feed_updated(self, feed: TraceFeed) -> None:
        name = next((name for name, each in self._feeds.items() if each is feed), None)
        if name and feed.view:
            self._arrange()
        elif name and feed.problem:
            self._give_up(name, feed.problem)

    def _read_copy(self, session: Session) -> Trace | Problem:
        try:
            return inherited_trace(session, workbench_of(self._node).prices, sleep_or_cancel)
        except DshwError as error:
            return error.problem

    def _take_copy(self, name: str, copy: Trace | Problem) -> None:
        if isinstance(copy, Problem):
            self._give_up(name, copy)
        elif name in self._copies:
            self._copies[name] = copy
            self._arrange()

    def _give_up(self, name: str, problem: Problem) -> None:
        workbench_of(self._node).toast(explain(problem), "error")
        self.close(name)

    def _arrange(self) -> None:
        if self._run:
            subagents = {name: view.run for name, feed in self._feeds.items() if (view := feed.view)}
            copies = {name: trace for name, trace in self._copies.items() if trace}
            self._arranging.run(partial(self._arrange_at_leisure, self._run, subagents, copies), self._publish)

    def _arrange_at_leisure(
        self, run: RunSnapshot, subagents: dict[str, RunSnapshot], copies: dict[str, Trace]
    ) -> Edition:
        """This takes time in step with the run's length, so a long live run is arranged less often."""
        sleep_or_cancel(max(0, self._rested_at - time.monotonic()))
        began = time.thread_time()
        edition = _edition(run, subagents, copies)
        self._rested_at = time.monotonic() + _REST * (time.thread_time() - began)
        return edition


def _edition(run: RunSnapshot, subagents: dict[str, RunSnapshot], copies: dict[str, Trace]) -> Edition:
    runs = subagents | {run.trace.session.id: run}
    return Edition(
        Transcript(run.trace, {name: each.trace for name, each in subagents.items()} | copies),
        {name: each.explanation.occurrences for name, each in runs.items()},
        {name: each.records(SessionDecisions) for name, each in runs.items()},
    )
