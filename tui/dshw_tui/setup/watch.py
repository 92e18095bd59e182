"""Keeps an open workbench in step with the settings file."""

from functools import partial

from dshw.base.errors import DshwError
from dshw.pricing.checks import price_warnings
from dshw.sessions.dsh.layout import LogFile, look_at
from dshw.settings.loading import config_path, load_config
from dshw_tui.text.i18n import explain, t
from dshw_tui.ui.interface import ConfigChanged, WorkbenchBase
from dshw_tui.ui.keymap import Keymap
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_POLL_S = 0.25


def start(workbench: WorkbenchBase) -> None:
    in_thread(workbench, "settings", partial(_watch, workbench))


def _watch(workbench: WorkbenchBase) -> None:
    loaded: LogFile | None = None  # the file may have changed since the workbench read it
    seen = look_at(str(config_path()))
    while True:
        sleep_or_cancel(_POLL_S)
        before, seen = seen, look_at(str(config_path()))
        if seen != loaded and seen == before:  # at the first look, an editor may still be writing it
            loaded = seen
            _reload(workbench)


def _reload(workbench: WorkbenchBase) -> None:
    try:
        config = load_config()
        Keymap(config)
    except DshwError as error:
        workbench.toast(t("{why} The last good settings apply.", why=explain(error.problem)), "error")
        return
    if config != workbench.config:
        workbench.post_message(ConfigChanged(config))
        for warning in price_warnings(config):
            workbench.toast(explain(warning), "warning")
