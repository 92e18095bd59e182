"""Why a setting is refused, in words."""

import re

from dshw.base.errors import Problem
from dshw.settings.loading import config_path
from dshw_tui.text.i18n import explain


def refusal(problem: Problem) -> str:
    """Explain it without the path of the settings file, for a value that was never written there."""
    return re.sub(rf"^(?:(?:{re.escape(str(config_path()))}|\(top level\))(?:: |：))+", "", explain(problem))
