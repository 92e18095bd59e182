"""The keys of a replay."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"replay": ("ctrl+y",)}
ACTIONS = (
    Action("app", "replay", later("Replay the session from its recorded replies, and compare the two")),
    Action("replay", "compare", later("Compare the replay with the recording"), later("compare")),
    Action("replay", "reload", later("Replay again"), later("again")),
    Action("replay", "write", later("Replay with other options, such as a plugin or live tools"), later("options")),
    Action("replay", "open", later("Show where the replay is held, or else the comparison")),
    Action("replay", "cancel", later("Stop the replay"), later("stop")),
    Action("replay", "copy", later("Copy the report")),
)
FOOTERS = {"replay": "compare reload write cancel"}


def action_replay(workbench: "WorkbenchBase") -> None:
    from dshw_tui.replay.screen import ReplayView

    if source := workbench.chosen_source:
        workbench.push_screen(ReplayView(source))
    else:
        workbench.toast(t("There is no session to replay."))
