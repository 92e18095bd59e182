"""The keys of the list of homes, and its entry in the palette."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (Action("homes", "open", later("Use this home from now on"), later("use")),)

FOOTERS = {"homes": "open"}


def palette_entries(workbench: "WorkbenchBase") -> dict[str, Callable[[], object]]:
    return {} if workbench.demo else {t("Homes: choose the harness's home"): partial(show_homes, workbench)}


def show_homes(workbench: "WorkbenchBase") -> None:
    from dshw_tui.homes.screen import HomesView  # noqa: PLC0415 (screens are imported when they are opened)

    workbench.push_screen(HomesView())
