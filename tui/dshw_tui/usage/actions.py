"""The keys of the usage screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("app", "usage", later("Usage: tokens and cost by day, model or workspace"), later("usage")),
    Action("usage", "open", later("Show the sessions behind the row, or open one"), later("open")),
    Action("usage", "next_tab", later("Group by day, model, provider, workspace, session or month"), later("group")),
    Action("usage", "previous_tab", later("Previous grouping")),
    Action("usage", "scope", later("All time, 30 days, 7 days or today"), later("range")),
    Action("usage", "dates", later("Type a range of days"), later("dates")),
    Action("usage", "filter", later("Filter the sessions"), later("filter")),
    Action("usage", "unit", later("Chart tokens, or cost again"), later("tokens")),
    Action("usage", "compare", later("Price the same tokens off-peak, or on another model"), later("what if")),
    Action("usage", "export", later("Save the table as CSV"), later("export")),
)

FOOTERS = {"usage": "open next_tab scope unit dates filter compare export"}


def action_usage(workbench: "WorkbenchBase") -> None:
    from dshw_tui.sessions.pane import SessionsPane
    from dshw_tui.usage.screen import UsageView

    workbench.push_screen(UsageView(workbench.pane(SessionsPane)))
