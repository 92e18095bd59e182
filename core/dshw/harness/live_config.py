"""The settings of a long-running process, which follow the file."""

import logging

from dshw.base.config import config_path, load_config
from dshw.base.errors import DshwError, Problem
from dshw.base.settings import Capture, Config
from dshw.guard.policy import remembered_settings
from dshw.harness.tools.table import ToolTable
from dshw.sessions.layout import LogFile, look_at

POLL_S = 0.5
log = logging.getLogger(__name__)


class LiveConfig:
    """A bad change keeps the last good values.

    With none to keep, nothing is captured: the file may hold the very patterns that should be redacted.
    The guard then goes by the policy that the last worker left.
    """

    def __init__(self) -> None:
        self.config = Config(capture=Capture(enabled=False), guard=remembered_settings())
        self.tools = ToolTable(self.config)
        self.faults: list[Problem] = []  # of the file as it is now
        self._seen: LogFile | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Whether the settings, or their faults, have changed."""
        file = look_at(str(config_path()))
        # An editor empties the file before it fills it, so an empty one must stay so for one more look.
        if file == self._seen or (self._seen and self._seen.size and not file.size):
            self._seen = file if file == self._seen else LogFile("")
            return False
        self._seen = file
        try:
            config = load_config()
            tools = ToolTable(config)
        except DshwError as error:
            log.warning("Keeping the last good settings. %s", error)
            self.faults = [error.problem]
            return True
        changed = config != self.config or bool(self.faults)
        self.config, self.tools, self.faults = config, tools, []
        return changed
