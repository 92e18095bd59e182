"""The keys of the repair screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw.sessions.session import Session
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"repair": ("ctrl+r",)}
_REPAIR = Action("app", "repair", later("Repair a session that the harness refuses"), later("repair"))
ACTIONS = (
    _REPAIR,
    Action("repair", "open", later("Do what the last line offers"), later("go on")),
    Action("repair", "write", later("Choose the folder that the copy works in"), later("folder")),
    Action("repair", "copy", later("Copy the command that resumes the copy"), later("copy")),
)

FOOTERS = {"repair": "open write copy"}


def offered_for(workbench: "WorkbenchBase", session: "Session") -> list[Action]:
    return [_REPAIR] if session.harness_refuses and not session.repaired_as else []


def action_repair(workbench: "WorkbenchBase") -> None:
    from dshw_tui.repair.screen import RepairView

    if source := workbench.chosen_source:
        workbench.push_screen(RepairView(source))
    else:
        workbench.toast(t("There is no session to repair."))
