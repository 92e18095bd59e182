"""The keys for forking a session and running the fork."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Callable
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"fork": ("Y",)}

ACTIONS = (
    Action("app", "fork", later("Fork at this turn or step; from the list, say how to resume"), later("fork")),
    Action("fork", "open", later("Change this"), later("change")),
    Action("fork", "editor", later("Change this in your editor"), later("editor")),
    Action("fork", "cancel", later("Take the change back"), later("undo")),
    Action("fork", "start", later("Run it from here, in a copy of the files"), later("run")),
    Action("fork", "save", later("Only write the fork, to go on with by hand"), later("write only")),
    Action("fork", "more", later("Run it once more"), later("times")),
    Action("fork", "less", later("Run it once less")),
    Action("fork", "read_on", later("Scroll the text down")),
    Action("fork", "read_back", later("Scroll the text up")),
    Action("rerun", "open", later("Compare this run with the original"), later("compare")),
    Action("rerun", "trace", later("Show this run in the waterfall"), later("trace")),
    Action("rerun", "changes", later("Show what this run did to the files, as a patch"), later("patch")),
    Action("rerun", "read_on", later("Scroll the text down")),
    Action("rerun", "read_back", later("Scroll the text up")),
    Action("rerunning", "cancel", later("Cancel the rerun, and stop its harness"), later("cancel")),
    Action("rerun_question", "start", later("Approve this call, once"), later("approve")),
    Action("rerun_question", "cancel", later("Deny this call"), later("deny")),
    Action("patch", "save", later("Save the patch to a file"), later("save")),
    Action("resume", "copy", later("Copy the command"), later("copy")),
)

FOOTERS = {
    "fork": "start open save more editor cancel",
    "rerun": "open changes trace",
    "patch": "save",
    "rerunning": "cancel trace",
    "rerun_question": "start cancel trace",
    "resume": "copy",
}


def action_fork(workbench: "WorkbenchBase") -> None:
    """Open the fork screen on the trace's row. While a rerun is going, return to that instead."""
    from dshw.fork.point import Point
    from dshw_tui.fork.run_screen import RerunView
    from dshw_tui.fork.screen import ForkView
    from dshw_tui.trace.pane import TracePane

    if RerunView.return_to(workbench):
        return
    trace = workbench.pane(TracePane)
    row = trace.waterfall.row
    if trace.source and row and row.span.turn and trace.has_focus_within:
        workbench.push_screen(ForkView(trace.source, Point(row.span.turn, row.span.step), row.span.call_id))
    else:
        _show_resume(workbench)


def palette_entries(workbench: "WorkbenchBase") -> dict[str, Callable[[], object]]:
    return {
        t("Resume the session in the harness"): lambda: _show_resume(workbench),
        t("Take a rerun's changes as a patch"): lambda: _show_patch(workbench),
    }


def _show_resume(workbench: "WorkbenchBase") -> None:
    from dshw_tui.fork.resume_screen import ResumeView

    if source := workbench.chosen_source:
        key = workbench.keymap.key_for("fork")
        hint = t("To fork it instead, press {key} on a turn or a step of its trace.", key=key)
        workbench.push_screen(ResumeView(source, [[(hint, "dim")]]))
    else:
        workbench.toast(t("There is no session to fork."))


def _show_patch(workbench: "WorkbenchBase") -> None:
    from dshw_tui.fork.patch_screen import PatchView

    if source := workbench.chosen_source:
        workbench.push_screen(PatchView(source))
    else:
        workbench.toast(t("Open a rerun first."))
