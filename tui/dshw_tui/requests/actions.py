"""The keys of a row's request and of the context screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("app", "request", later("What the model saw for the trace's row"), later("request")),
    Action("app", "context", later("How the session's context filled up"), later("context")),
)


def action_request(workbench: "WorkbenchBase") -> None:
    from dshw_tui.trace.pane import TracePane

    workbench.show_pane(TracePane.NUMBER)
    workbench.pane(TracePane).show_request()


def action_context(workbench: "WorkbenchBase") -> None:
    from dshw_tui.requests.screen import ContextView
    from dshw_tui.trace.pane import TracePane

    workbench.push_screen(ContextView(workbench.pane(TracePane)))
