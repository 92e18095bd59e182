"""The keys of the pane of captured calls."""

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

ACTIONS = (
    Action("desk", "pane_3", later("Go to the captured calls")),
    Action("capture", "open", later("Read the call"), later("read")),
    Action("capture", "trace", later("Go to the call's row in the trace"), later("trace")),
    Action("capture", "back", later("Back to the list, or clear its filter and mark"), later("back")),
    Action("capture", "filter", later("Filter the calls"), later("filter")),
    Action("capture", "scope", later("Show the calls of all sessions, or the chosen one's"), later("all")),
    Action("capture", "pause", later("Pause or resume the list of calls"), later("pause")),
    Action("capture", "follow", later("Follow the newest call")),
    Action("capture", "mark", later("Mark a call; a second mark shows their diff"), later("mark")),
    Action("capture", "compare", later("Diff with the marked call, or the one before"), later("diff")),
    Action("capture", "next_tab", later("Next tab of the call")),
    Action("capture", "previous_tab", later("Previous tab of the call")),
    Action("capture", "copy", later("Copy the call's text")),
    Action("capture", "save", later("Save the call's text to a file")),
)

FOOTERS = {"capture": "open trace scope compare filter pause mark"}
