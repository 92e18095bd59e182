"""The keys of the trace pane, and of the screens that list something about its session."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("desk", "pane_2", later("Go to the trace")),
    Action("app", "next", later("Next problem in the trace"), later("problem")),
    Action("app", "previous", later("Previous problem in the trace")),
    Action("trace", "open", later("Open the subagent or verdict, or else the inspector"), later("open")),
    Action("trace", "back", later("Clear the filter, or go back"), later("back")),
    Action("trace", "filter", later("Filter the rows"), later("filter")),
    Action("trace", "find", later("Find a row")),
    Action("trace", "next_match", later("Next row found")),
    Action("trace", "previous_match", later("Previous row found")),
    Action("trace", "follow", later("Follow the end of the log")),
    Action("waterfall", "toggle_fold", later("Fold or unfold the row"), later("fold")),
    Action("waterfall", "fold", later("Fold, or go to the parent")),
    Action("waterfall", "unfold", later("Unfold")),
    Action("waterfall", "fold_all", later("Fold every turn")),
    Action("waterfall", "unfold_all", later("Unfold everything")),
    Action("waterfall", "more", later("Zoom in on the row's time")),
    Action("waterfall", "less", later("Zoom the time axis out")),
    Action("waterfall", "pan_left", later("Pan to earlier times")),
    Action("waterfall", "pan_right", later("Pan to later times")),
    Action("waterfall", "fit", later("Fit the axis to the rows in view, or to the whole session")),
    Action("waterfall", "reveal", later("Show or hide the harness's bookkeeping events")),
    Action("inspector", "next_tab", later("Next inspector tab"), later("tab")),
    Action("inspector", "previous_tab", later("Previous inspector tab")),
    Action("inspector", "read_on", later("Scroll the inspector down")),
    Action("inspector", "read_back", later("Scroll the inspector up")),
    Action("inspector", "copy", later("Copy the inspector's text"), later("copy")),
    Action("inspector", "save", later("Save the inspector's text to a file")),
    Action("inspector", "pager", later("Open the inspector's text in your pager")),
    Action("inspector", "editor", later("Open the inspector's text in your editor")),
    Action("answers", "open", later("Go to the row in the trace"), later("go to row")),
    Action("answers", "trace", later("Go to the row in the trace")),
    Action("answers", "read_on", later("Scroll the text down"), later("read on")),
    Action("answers", "read_back", later("Scroll the text up")),
    Action("answers", "copy", later("Copy the text"), later("copy")),
)

FOOTERS = {
    "trace": "next findings transcript open back next_tab request fork changes filter context copy palette",
    "answers": "open read_on copy",
}


def action_next(workbench: "WorkbenchBase") -> None:
    _go_to_problem(workbench, forward=True)


def action_previous(workbench: "WorkbenchBase") -> None:
    _go_to_problem(workbench, forward=False)


def _go_to_problem(workbench: "WorkbenchBase", forward: bool) -> None:
    from dshw_tui.trace.pane import TracePane

    workbench.show_pane(TracePane.NUMBER)
    workbench.pane(TracePane).go_to_problem(forward)
