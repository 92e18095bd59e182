"""The keys of the stats screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"stats": ("S",)}
ACTIONS = (
    Action("app", "stats", later("Stats: failing tools, recurring errors and lost money"), later("stats")),
    Action("stats", "open", later("Show the sessions or steps behind the row, or go to the step"), later("open")),
    Action("stats", "next_tab", later("Show tools, errors, findings or unused tools"), later("table")),
    Action("stats", "previous_tab", later("Previous table")),
    Action("stats", "sort", later("Sort by the next column, and show its trend"), later("sort")),
    Action("stats", "filter", later("Filter the sessions"), later("filter")),
)

FOOTERS = {"stats": "open next_tab sort filter"}


def action_stats(workbench: "WorkbenchBase") -> None:
    from dshw_tui.sessions.pane import SessionsPane
    from dshw_tui.stats.screen import StatsQuery, StatsView

    picker = workbench.pane(SessionsPane)
    workbench.push_screen(StatsView(picker, StatsQuery(picker.filter)))
