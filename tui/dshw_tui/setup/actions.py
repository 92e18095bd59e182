"""The keys of set-up, and its entries in the palette."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

VERBS = {"setup": ("ctrl+o",)}

ACTIONS = (
    Action("app", "setup", later("Settings and set-up; in an empty pane, set that pane up"), later("set up")),
    Action("fork", "setup", later("Set up snapshots, for reruns on the files as they were")),
    Action("setup", "open", later("Open this"), later("open")),
    Action("form", "open", later("Change this"), later("change")),
    Action("form", "save", later("Try the settings, and save them if they work"), later("save")),
    Action("form", "start", later("Try the settings without saving"), later("try it")),
    Action("form", "cancel", later("Clear this setting, or stop the trial"), later("clear")),
    Action("form", "read_on", later("Scroll the text down")),
    Action("form", "read_back", later("Scroll the text up")),
    Action("chore", "reload", later("Look again"), later("reload")),
    Action("chore", "start", later("Go ahead with what is shown"), later("go ahead")),
)

FOOTERS = {"setup": "open", "form": "open save start cancel", "chore": "start reload"}

_IN_THE_PALETTE = {
    "attach": later("Attach dshw to the harness"),
    "doctor": later("Doctor: check the set-up"),
    "judge": later("Settings: the judge"),
    "local": later("Settings: the local model (KoboldCpp)"),
    "gates": later("Settings: gates and shadow mode"),
    "snapshots": later("Settings: snapshots"),
    "look": later("Settings: language, currency and theme"),
    "file": later("Settings: edit config.yaml"),
    "migrate": later("Migrate: move over from a plugin"),
}


def action_setup(workbench: "WorkbenchBase") -> None:
    """Go straight to what the pane or view in focus lacks, and otherwise list it all."""
    from dshw_tui.setup.screen import SetupView
    from dshw_tui.setup.topics import topic_for

    around = (workbench.focused or workbench.screen).ancestors_with_self
    if topic := topic_for(workbench, {scope for node in around for scope in getattr(node, "KEY_SCOPES", ())}):
        _open(workbench, topic)
    else:
        workbench.push_screen(SetupView())


def palette_entries(workbench: "WorkbenchBase") -> dict[str, Callable[[], object]]:
    return {t(name): partial(_open, workbench, topic) for topic, name in _IN_THE_PALETTE.items()}


def _open(workbench: "WorkbenchBase", topic: str) -> None:
    from dshw_tui.setup.topics import TOPICS

    TOPICS[topic].open(workbench)
