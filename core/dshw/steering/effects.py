"""Whether a tool call may have changed anything. In doubt it has, which costs at worst one acceptance."""

import re

from dshw.sessions.dsh import tools
from dshw.shell.classify import parts_of

_CHANGES_NOTHING = ("read", "wait", "ask", "plan")
# For the tools of plugins and MCP servers, of which only the name is known.
_LOOKS = re.compile(r"^(dshw|verifier|jev)_|(^|_)(get|list|read|search|find|fetch|output|status|vision)(_|$)")


def changes_state(tool: str, arguments: dict[str, object]) -> bool:
    if command := tools.command_of(tool, arguments):
        return any(part.role != "read" for part in parts_of(command.text, command.language))
    kind = tools.kind_of(tool, arguments)
    return kind not in _CHANGES_NOTHING if kind else not _LOOKS.search(tool)
