"""The keys of the findings screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (Action("app", "findings", later("Findings: errors, loops, cache misses and their cost"), later("findings")),)


def action_findings(workbench: "WorkbenchBase") -> None:
    from dshw_tui.findings.screen import FindingsView
    from dshw_tui.trace.pane import TracePane

    workbench.push_screen(FindingsView(workbench.pane(TracePane)))
