"""The keys of the search screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("app", "search", later("Search the text of every session"), later("search")),
    Action("search", "open", later("Go to the hit's row in the trace"), later("open")),
    Action("search", "search", later("Search for another text"), later("search")),
    Action("search", "filter", later("Choose which sessions to search"), later("filter")),
    Action("search", "reload", later("Search again, for what has been written since")),
    Action("search", "cancel", later("Stop searching")),
    Action("search", "read_on", later("Scroll the hit's text down")),
    Action("search", "read_back", later("Scroll the hit's text up")),
)

FOOTERS = {"search": "open search filter"}


def action_search(workbench: "WorkbenchBase") -> None:
    from dshw_tui.search.screen import SearchView
    from dshw_tui.sessions.pane import SessionsPane

    # It installs itself under this name when it first opens, so that it keeps its hits.
    screen = workbench.get_screen("search", SearchView) if workbench.is_screen_installed("search") else SearchView()
    screen.open(workbench, workbench.pane(SessionsPane).filter)
