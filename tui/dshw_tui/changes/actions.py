"""The keys of the changes screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (Action("app", "changes", later("What the session changed and ran"), later("changes")),)


def action_changes(workbench: "WorkbenchBase") -> None:
    from dshw_tui.changes.screen import ChangesView
    from dshw_tui.trace.pane import TracePane

    workbench.push_screen(ChangesView(workbench.pane(TracePane)))
