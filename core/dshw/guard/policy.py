"""What the bridge must know to guard without its worker, as plain data."""

import re
from contextlib import suppress

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.hooks import tool_pattern
from dshw.base.paths import create_private, data_dir
from dshw.base.settings.guard import Guard, Ruling
from dshw.guard.rules import CATASTROPHES, COMMAND_TOOLS, PROBES
from dshw.guard.rules.calls import CHECKED_TOOLS

DRILL_TOOL = "dshw_drill"  # treated as a shell, though the harness has no such tool


class Policy(Struct, frozen=True):
    tools: str | None  # a pattern for those that count as unguarded; None if the guard is off
    on_error: Ruling
    unanswered: str


def policy_of(settings: Guard) -> Policy:
    tools = [*CHECKED_TOOLS, DRILL_TOOL, *(settings.safety.tools if settings.safety.enabled else ())]
    return Policy(tool_pattern(tools) if settings.enabled else None, settings.on_error, settings.unanswered)


def remember_policy(settings: Guard) -> Policy:
    """Also leaves it where a bridge whose worker never starts will find it."""
    policy, path = policy_of(settings), data_dir() / "guard-policy.json"
    with suppress(OSError, DshwError):  # the store is in the same folder, and will report it
        create_private(path)
        if path.read_bytes() != (data := jsontext.dumps(policy)):
            write_whole(path, [data], overwrite=True)
    return policy


def shipped_data() -> bytes:
    """The bridge's `guard.json`."""
    probe = {"id": "drill-deny", "pattern": f"^{re.escape(PROBES['deny'])}$", "reason": "It is the drill's probe."}
    commands = {**COMMAND_TOOLS, DRILL_TOOL: "command"}
    return jsontext.dumps({"policy": policy_of(Guard()), "commands": commands, "catastrophes": [*CATASTROPHES, probe]})
