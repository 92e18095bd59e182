"""The keys of the screen of the guard's decisions."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (Action("app", "decisions", later("What the guard stopped, asked about and let pass")),)


def action_decisions(workbench: "WorkbenchBase") -> None:
    from dshw_tui.guard.screen import DecisionsView
    from dshw_tui.trace.pane import TracePane

    workbench.push_screen(DecisionsView(workbench.pane(TracePane)))
