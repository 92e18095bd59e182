"""What the bridge must know to guard without its worker, as plain data."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.hooks import tool_pattern
from dshw.base.paths import create_private, data_dir
from dshw.base.settings.guard import Guard, Ruling
from dshw.guard.rules import CATASTROPHES, COMMAND_TOOLS, PROBES, Rulebook, load_rulebook

DRILL_TOOL = "dshw_drill"  # treated as a shell, though the harness has no such tool


class Policy(Struct, frozen=True):
    tools: str | None  # a pattern for those that count as unguarded; None if the guard is off
    on_error: Ruling
    unanswered: Literal["deny", "allow"]


def guarded_tools(settings: Guard, book: Rulebook) -> tuple[str, ...]:
    """Those that a rule or the model could stop. The bridge knows only `*`, so another glob covers every tool."""
    watched = ("*" if {"?", "["} & set(glob) else glob for glob in book.watched_tools)
    return *watched, DRILL_TOOL, *(settings.safety.tools if settings.safety.enabled else ())


def policy_of(settings: Guard, book: Rulebook) -> Policy:
    tools = tool_pattern(guarded_tools(settings, book)) if settings.enabled else None
    return Policy(tools, settings.on_error, settings.unanswered)


def remember_policy(settings: Guard) -> Policy:
    """Also leaves it where a bridge whose worker never starts will find it."""
    policy, path = policy_of(settings, load_rulebook()), _policy_path()
    with suppress(OSError, DshwError):  # the store is in the same folder, and will report it
        create_private(path)
        if path.read_bytes() != (data := jsontext.dumps(policy)):
            write_whole(path, [data], overwrite=True)
    return policy


def remembered_settings() -> Guard:
    """For a worker that starts on a broken `config.yaml`: the last good policy, with no opt-in feature."""
    try:
        policy = msgspec.json.decode(_policy_path().read_bytes(), type=Policy)
    except (OSError, msgspec.DecodeError):
        return Guard()
    return Guard(enabled=policy.tools is not None, on_error=policy.on_error, unanswered=policy.unanswered)


def _policy_path() -> Path:
    return data_dir() / "guard-policy.json"


def shipped_data() -> bytes:
    """The bridge's `guard.json`."""
    probe = {"id": "drill-deny", "pattern": f"^{re.escape(PROBES['deny'])}$", "reason": "It is the drill's probe."}
    commands = {**COMMAND_TOOLS, DRILL_TOOL: "command"}
    policy = policy_of(Guard(), Rulebook(()))  # the built-in rules watch no further tool
    return jsontext.dumps({"policy": policy, "commands": commands, "catastrophes": [*CATASTROPHES, probe]})
