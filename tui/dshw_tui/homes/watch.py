"""Offers the choice as the workbench opens, until the user has made it."""

from dshw.base.paths import harness_home
from dshw.sessions.homes import is_undecided
from dshw_tui.homes.actions import show_homes
from dshw_tui.ui.interface import WorkbenchBase


def start(workbench: WorkbenchBase) -> None:
    if not workbench.demo and is_undecided() and workbench.home == harness_home():
        show_homes(workbench)
