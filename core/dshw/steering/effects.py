"""Whether a tool call may have changed anything. In doubt it has, which costs at worst one acceptance."""

import re

from dshw.sessions.tools import ASKS_THE_USER, ONLY_READS, SHELLS

BOOKKEEPING = ASKS_THE_USER | {"todo_write", "create_goal", "update_goal", "send_message", "wait_agent", "present"}

_LOOKS = re.compile(r"^(dshw|verifier|team_task|jev)_|(^|_)(get|list|read|search|find|fetch|output|status|vision)(_|$)")
_HARMLESS_REDIRECT = re.compile(r"\d?>&\d|&?\d?> ?(/dev/null|\$null)")
_WRITES = re.compile(r">|\$\(|`|\s--?(delete|exec|execdir|output)\b")
_READER = re.compile(
    r"(?i)(cat|cd|df|diff|du|echo|file|find|grep|head|ls|nl|pwd|rg|sed -n|stat|tail|tree|type|wc|which"
    r"|git (blame|diff|grep|log|ls-files|rev-parse|show|status)|dir|get-\w+|select-\w+|test-path)(\s|$)"
)


def changes_state(tool: str, arguments: dict[str, object]) -> bool:
    if tool not in SHELLS:
        return not (tool in ONLY_READS or tool in BOOKKEEPING or _LOOKS.search(tool))
    command = _HARMLESS_REDIRECT.sub("", str(arguments.get("command", "")))
    parts = filter(None, (part.strip() for part in re.split(r"[;&|\n]", command)))
    return bool(_WRITES.search(command)) or not all(_READER.match(part) for part in parts)
