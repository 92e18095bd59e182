"""The settings of a long-running process, reloaded when the file changes."""

import logging
from contextlib import suppress

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.guard.fallback.policy import remembered_settings, warning
from dshw.harness.tool_table import ToolTable
from dshw.sessions.dsh.layout import LogFile, look_at
from dshw.settings import Capture, Config
from dshw.settings.last_good import remember_config, remembered_config
from dshw.settings.loading import config_path, load_config

POLL_S = 0.5
log = logging.getLogger(__name__)


class LiveConfig:
    """Keeps the last valid settings while the file is invalid, also across a restart.

    A process that starts on a bad file captures nothing: the file may hold the very patterns that should be redacted.
    """

    def __init__(self) -> None:
        self.config = Config(capture=Capture(enabled=False), guard=remembered_settings())
        self.tools = ToolTable(self.config)
        self._meanwhile = "The guard's rules apply, but none of your other settings, and nothing is captured."
        with suppress(DshwError):  # a copy from another release may not suit the tools of this one
            if last := remembered_config():
                self._use(replace(last, capture=self.config.capture))
                self._meanwhile = "The last good settings apply, but nothing is captured."
        self.warnings: list[str] = []  # for the user, about the file as it is now
        self._seen: LogFile | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Reload the file if it has changed. Return whether the settings or their warnings changed."""
        file = look_at(str(config_path()))
        # An editor empties the file before it writes it, so an empty file counts only at the second look.
        if file == self._seen or (self._seen and self._seen.size and not file.size):
            self._seen = file if file == self._seen else LogFile("")
            return False
        self._seen = file
        before = self.config, self.warnings
        try:
            self._use(load_config())
        except DshwError as error:
            log.warning("Keeping the last good settings. %s", error)
            self.warnings = [warning(error.problem, self._meanwhile)]
            return True
        remember_config(self.config)
        self.warnings, self._meanwhile = [], "The last good settings apply."
        return (self.config, self.warnings) != before

    def _use(self, config: Config) -> None:
        self.tools, self.config = ToolTable(config), config
