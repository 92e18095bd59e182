"""The keys of the session picker."""

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

ACTIONS = (
    Action("desk", "pane_1", later("Go to the sessions")),
    Action("sessions", "open", later("Go to the session's trace"), later("open")),
    Action("sessions", "unfold", later("Show the session's steps")),
    Action("sessions", "next", later("Next session that waits for you or has a problem"), later("trouble")),
    Action("sessions", "previous", later("Previous such session")),
    Action("sessions", "filter", later("Filter the sessions"), later("filter")),
    Action("sessions", "sort", later("Sort by time, cost, tokens or name"), later("sort")),
    Action("sessions", "mark", later("Mark the session to compare or judge, or unmark it"), later("mark")),
    Action("sessions", "copy", later("Copy the session's id")),
    Action("sessions", "back", later("Clear the filter, or else the marks")),
)

FOOTERS = {"sessions": "open next filter findings stats setup usage search mark compare sort export palette"}
