"""The list of breakpoints, and the key that sets one from a row of the waterfall."""

from collections.abc import Iterable
from functools import partial

from textual.message import Message
from textual.widget import Widget

from dshw.base.errors import DshwError, Problem
from dshw.live.control import Control
from dshw.live.filters import filter_for
from dshw.live.store import Breakpoint
from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.session import Session
from dshw_tui.live.text.runs import name_of
from dshw_tui.live.watch import LiveWatch
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit, spread
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui.drawn import Canvas, DrawnList
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread, poll

_POLL_S = 0.1
_EXAMPLE = "tool:write path:*.py"
_TERMS = {
    "tool:write,edit": later("a call of one of these tools"),
    "path:src/*.py": later("a call that names such a path"),
    '"git push"': later("a text in a call's arguments"),
    "is:failed": later("a call that has failed, before the model sees that"),
    "is:loop": later("a run that has begun to loop"),
    "guard:ask": later("a call that the guard would ask about"),
    "cost:0.5": later("a run that has cost this many US dollars"),
    "kind:model": later("every model call"),
}


def toggle_on_row(workbench: WorkbenchBase) -> None:
    """A row of a live run sets a breakpoint for that run, and a row of a finished one for every run."""
    watch, waterfall = workbench.pane(LiveWatch), workbench.pane(TracePane).waterfall
    filter = filter_for(waterfall.row.span) if waterfall.row else None
    if not (filter and waterfall.outline):
        workbench.toast(t("Put the cursor on a tool call or a model call first."))
        return
    session = waterfall.outline.trace.session
    only = session if watch.run_of(session) else None

    def toggle(control: Control) -> str:
        for each in control.breakpoints():
            if (each.filter, each.session, each.temporary) == (filter, only.id if only else None, True):
                return _remove(each, control)
        return _add(filter, only, control)

    watch.order(("breakpoint", filter), toggle)


def _add(filter: str, only: Session | None, control: Control) -> str:
    if only and only.is_live and (why := control.why_not(only.id)):
        raise DshwError(why.code, why.template, **why.params)
    control.watch()  # or the breakpoint would outlast the workbench
    added = control.add_breakpoint(filter, only.id if only else None)
    if only:
        return t("Set the breakpoint {filter} for {name}.", filter=added.filter, name=name_of(only)[:60])
    return t("Set the breakpoint {filter} for every attached run.", filter=added.filter)


def _remove(breakpoint: Breakpoint, control: Control) -> str:
    return t("Removed the breakpoint {filter}.", filter=control.remove_breakpoint(breakpoint.id).filter)


class BreakpointsView(View):
    TITLE = later("Breakpoints")
    KEY_SCOPES = ("breakpoints", "view")
    DEFAULT_CSS = f"BreakpointsView Canvas {{ height: {len(_TERMS) + 1}; max-height: 55%; padding: 0 1; }}"

    class Listed(Message):
        def __init__(self, breakpoints: list[Breakpoint], problem: Problem | None = None) -> None:
            super().__init__()
            self.breakpoints, self.problem = breakpoints, problem

    def __init__(self, session: Session | None) -> None:
        super().__init__()
        self._session = session
        self._breakpoints: list[Breakpoint] = []
        self._list = DrawnList(self._line)
        self._refused = ""  # a filter to put right

    def parts(self) -> Iterable[Widget]:
        yield self._list
        yield Canvas(lambda width, _: [fit(line, width) for line in self.guide()])

    def guide(self) -> list[Line]:
        heading: Line = [(t("Filter: every term must hold, and - before a term negates it"), "strong")]
        return [heading, *(guide_line(term, t(meaning)) for term, meaning in _TERMS.items())]

    def on_mount(self) -> None:
        self._list.set_length(0, [[(t("Reading the breakpoints…"), "dim")]])
        control = self.workbench.pane(LiveWatch).control

        def post(found: list[Breakpoint], problem: Problem | None = None) -> None:
            self.post_message(self.Listed(found, problem))

        in_thread(self, "list", partial(poll, control.breakpoints, post, _POLL_S, on_error=partial(post, [])))

    def on_breakpoints_view_listed(self, message: Listed) -> None:
        self._breakpoints = message.breakpoints
        if message.problem:
            notice: Line = [(f"{glyphs.FAILED} {explain(message.problem)}", "bad")]
        else:
            notice = [(t("No breakpoints. {key} adds one.", key=self.workbench.keymap.key_for("more")), "dim")]
        self._list.set_length(len(self._breakpoints), [notice])
        self._list.place_cursor(self._list.cursor)

    def _line(self, index: int, width: int) -> Line:
        each, listing = self._breakpoints[index], self.workbench.pane(SessionsPane).listing
        names = (name_of(session) for session in listing.sessions if session.id == each.session) if listing else ()
        scope = next(iter(names), abbreviated(each.session)) if each.session else t("every run")
        lasts = t("ends with its workbench") if each.temporary else t("lasts until removed")
        facts = [*fit([(f"  {scope}", "dim")], width // 4), *fit([(f"  {lasts}", "faint")], min(26, width // 3))]
        return spread([(f"{each.id:>3}  ", "faint"), (each.filter, "plain")], facts, width)

    def action_more(self, only: Session | None = None) -> None:
        def add(filter: str, control: Control) -> str:
            self._refused = filter
            said = _add(filter, only, control)
            self._refused = ""
            return said

        def accepted(filter: str) -> None:
            if filter.strip():
                self.workbench.pane(LiveWatch).order(("breakpoint", filter), partial(add, filter))

        self.prompt.ask(t("break at"), self._refused, hint=_EXAMPLE, accepted=accepted, needs_enter=True)

    def action_write(self) -> None:
        if self._session:
            self.action_more(self._session)
        else:
            self.workbench.toast(t("Choose a session of this home first."))

    def action_cancel(self) -> None:
        if self._breakpoints:
            chosen = self._breakpoints[self._list.cursor]
            self.workbench.pane(LiveWatch).order(("breakpoint", chosen.id), partial(_remove, chosen))
