"""The keys of the export screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("app", "export", later("Export the session, without its secrets"), later("export")),
    Action("export", "open", later("Save in this format"), later("save")),
    Action("export", "reveal", later("Leave the secrets in, or take them out again"), later("redaction")),
    Action("export", "mark", later("Mask the random-looking string, or leave it in again"), later("mask")),
    Action("export", "next", later("Next random-looking string"), later("string")),
    Action("export", "previous", later("Previous random-looking string")),
    Action("export", "read_on", later("Scroll the notes down")),
    Action("export", "read_back", later("Scroll the notes up")),
)

FOOTERS = {"export": "open mark next reveal"}


def action_export(workbench: "WorkbenchBase") -> None:
    from dshw_tui.export.screen import ExportView

    if source := workbench.chosen_source:
        workbench.push_screen(ExportView(source))
    else:
        workbench.toast(t("There is no session to export."))
