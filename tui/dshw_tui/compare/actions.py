"""The keys of the compare screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("sessions", "compare", later("Compare marked sessions, or a fork with its parent"), later("compare")),
    Action("compare", "compare", later("Ask the judge which run was better"), later("judge")),
    Action("compare", "next", later("Next difference"), later("difference")),
    Action("compare", "previous", later("Previous difference")),
    Action("compare", "next_tab", later("Show the files, or the steps again"), later("files")),
    Action("compare", "previous_tab", later("Show the steps, or the files again")),
    Action("compare", "open", later("Read both sides in full"), later("read")),
    Action("compare", "trace_a", later("Go to this row in A's waterfall"), later("open A")),
    Action("compare", "trace_b", later("Go to this row in B's waterfall"), later("open B")),
    Action("compare", "export", later("Export run B, without its secrets"), later("export")),
    Action("compare", "read_on", later("Scroll both sides down")),
    Action("compare", "read_back", later("Scroll both sides up")),
)

FOOTERS = {"compare": "compare next next_tab open trace_a trace_b export"}


def action_compare(workbench: "WorkbenchBase") -> None:
    """Two sessions are set side by side first. Any other number goes straight to the judge."""
    from dshw_tui.judge.actions import judge_sessions
    from dshw_tui.sessions.pane import SessionsPane

    folders = workbench.pane(SessionsPane).marked()
    ask_judge = partial(judge_sessions, workbench, folders, progress=False, back_to=SessionsPane.NUMBER)
    if len(folders) == 2:
        compare_sessions(workbench, folders[0], folders[1], ask_judge)
    elif folders:
        ask_judge()


def compare_sessions(workbench: "WorkbenchBase", a: Path, b: Path, ask_judge: Callable[[], None]) -> None:
    from dshw_tui.compare.screen import CompareView

    workbench.push_screen(CompareView(a, b, ask_judge))
