"""The keys of the capabilities pane."""

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

ACTIONS = (
    Action("desk", "pane_6", later("Go to the capabilities")),
    Action("capabilities", "filter", later("Find what does a job"), later("find")),
    Action("capabilities", "open", later("Read about the capability, or go to its call"), later("read")),
    Action("capabilities", "back", later("Go back, or clear the search")),
    Action("capabilities", "next_tab", later("Next type of capability, then those never used"), later("type")),
    Action("capabilities", "previous_tab", later("Previous type of capability")),
    Action("capabilities", "copy", later("Copy how to call it"), later("copy")),
    Action("capabilities", "alias", later("Add an alias"), later("alias")),
    Action("capabilities", "trace", later("Go to its latest call in the waterfall"), later("trace")),
    Action("capabilities", "scope", later("List the sessions that used it"), later("sessions")),
    Action("capabilities", "editor", later("Open its file in your editor"), later("source")),
    Action("capabilities", "changes", later("List the scans' changes and problems"), later("changes")),
    Action("capabilities", "write", later("Write a note on it")),
    Action("capabilities", "more", later("Raise its priority")),
    Action("capabilities", "less", later("Lower its priority")),
    Action("capabilities", "hide", later("Hide it from searches, or show it again")),
    Action("capabilities", "reload", later("Scan for capabilities again")),
)

FOOTERS = {"capabilities": "filter open trace scope next_tab copy alias editor changes"}
