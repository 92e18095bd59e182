"""Which models the entries of `steering.rewrite.routes` stand for."""

import re
from collections.abc import Sequence

from dshw.extension.hooks import tool_pattern


def routes_pattern(routes: Sequence[str]) -> re.Pattern[str]:
    """Letter case is ignored, and `deepseek` also stands for each of the harness's routes to DeepSeek."""
    meant = (re.sub(r"(?i)^deepseek/", "deepseek-*/", route) for route in routes)
    return re.compile(tool_pattern([*routes, *meant]), re.IGNORECASE)
