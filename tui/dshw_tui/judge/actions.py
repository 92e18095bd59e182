"""The keys of the judge's pane."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("desk", "pane_5", later("Go to the judge")),
    Action("sessions", "progress", later("Have the judge score this session's progress")),
    Action("judge", "open", later("Open the verdict, start it, or read the row's text"), later("open")),
    Action("judge", "trace", later("Go to the verdict's step in the waterfall, or the row's"), later("trace")),
    Action("judge", "scope", later("Show the verdicts of all sessions, or the chosen one's"), later("all")),
    Action("judge", "back", later("Go back"), later("back")),
    Action("judge", "cancel", later("Cancel the judge's work")),
    Action("verdict", "next", later("Next finding"), later("finding")),
    Action("verdict", "next_tab", later("Next text: candidates, reply or prompt"), later("tab")),
    Action("verdict", "previous_tab", later("Previous text")),
    Action("verdict", "read_on", later("Scroll the text down")),
    Action("verdict", "read_back", later("Scroll the text up")),
    Action("verdict", "copy", later("Copy the text"), later("copy")),
    Action("verdict", "save", later("Save the text to a file")),
)

FOOTERS = {"judge": "open trace scope back", "verdict": "next trace open next_tab back copy"}


def action_progress(workbench: "WorkbenchBase") -> None:
    from dshw_tui.sessions.pane import SessionsPane

    if session := workbench.pane(SessionsPane).selected:
        judge_sessions(workbench, [session.folder], progress=True, back_to=SessionsPane.NUMBER)


def open_verdict(workbench: "WorkbenchBase", id: str, back_to: int) -> None:
    """Show a stored verdict. `back_to` is the number of the pane that the back key returns to."""
    from dshw_tui.judge.pane import JudgePane

    workbench.pane(JudgePane).open(id, back_to)


def judge_sessions(workbench: "WorkbenchBase", folders: Sequence[Path], progress: bool, back_to: int) -> None:
    """Ask the judge about these sessions. `back_to` is the number of the pane that the back key returns to."""
    from dshw_tui.judge.pane import JudgePane

    workbench.pane(JudgePane).judge_sessions(folders, progress, back_to)
