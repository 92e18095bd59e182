"""What the bridge must know to guard without its worker, as plain data."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.extension.hooks import tool_pattern
from dshw.guard.fallback.keywords import RUNS_SCRIPT
from dshw.guard.fallback.triggers import Trigger, triggers_of
from dshw.guard.rules import CATASTROPHES, PROBES, Rulebook, rules_path
from dshw.guard.rules.calls import PATH_ARGUMENTS
from dshw.guard.rules.catastrophes import Catastrophe
from dshw.guard.rules.last_good import remember_rules, rules_in_force
from dshw.guard.rules.loading import builtin_rules
from dshw.guard.tool_lists import respelt_settings
from dshw.sessions.dsh.tools import PLUGIN_MANAGER, TOOLS
from dshw.settings import Config
from dshw.settings.guard import Guard, OnError
from dshw.settings.last_good import remembered_config

DRILL_TOOL = "dshw_drill"  # treated as a shell, though the harness has no such tool
_OTHER_CODE = {DRILL_TOOL: "command", PLUGIN_MANAGER: "target"}  # which triggers search as they do a command
_DRILL_PROBE = Catastrophe("drill-deny", f"^{re.escape(PROBES['deny'])}$", "It is the drill's probe.")


class Stance(Struct, frozen=True):
    """The part of a policy that comes from the settings."""

    tools: str | None  # a pattern for the tools that are guarded; None if the guard is off
    on_error: OnError
    unanswered: Literal["deny", "allow"]


class Policy(Stance, frozen=True, kw_only=True):
    """What the bridge needs in order to guard calls while the worker is down."""

    triggers: list[Trigger]
    rules_file: str = ""
    rules_checksum: str = ""  # of that file, as it was when the triggers were made
    warnings: list[str] = []  # for the user, in the conversation
    code: dict[str, str]  # for each tool that runs something, the argument that holds it
    writers: list[str]  # the tools that write the path that they name
    path_arguments: list[str]
    runs_script: str = RUNS_SCRIPT  # a pattern for the programs whose operand may be a script
    catastrophes: tuple[Catastrophe, ...] = (*CATASTROPHES, _DRILL_PROBE)


def guarded_tools(settings: Guard, book: Rulebook) -> tuple[str, ...]:
    """Return the tools that a rule or the model could stop, as names and globs."""
    return *book.watched_tools, DRILL_TOOL, *(settings.safety.tools if settings.safety.enabled else ())


def policy_of(settings: Guard, book: Rulebook) -> Policy:
    settings = respelt_settings(settings)
    triggers, safety = triggers_of(book), settings.safety
    if safety.enabled and safety.on_error != "allow":  # the user wants no call to pass that the model has not seen
        triggers.append(Trigger("guard.safety", tool_pattern(safety.tools)))
    return Policy(
        tool_pattern(guarded_tools(settings, book)) if settings.enabled else None,
        settings.on_error,
        settings.unanswered,
        triggers=triggers,
        code={name: tool.runs for name, tool in TOOLS.items() if tool.runs} | _OTHER_CODE,
        writers=[name for name, tool in TOOLS.items() if tool.kind == "write"],
        path_arguments=list(PATH_ARGUMENTS),
    )


class LoadedRules(Struct, frozen=True):
    book: Rulebook
    checksum: str  # of the user's file, taken first so that a change meanwhile is noticed


def load_and_remember_rules() -> LoadedRules:
    """Return the rules in force, and save the user's own against a later fault in their file."""
    checksum, book = _checksum(rules_path()), rules_in_force()
    remember_rules(book)
    return LoadedRules(book, checksum)


def remember_policy(settings: Guard, warnings: Iterable[str] = (), rules: LoadedRules | None = None) -> Policy:
    """Return the current policy, and save it for a bridge whose worker never starts.

    `warnings` are about the settings file. The user is shown them with any problem in the rules.
    """
    rules = rules or load_and_remember_rules()
    of_rules = (warning(fault, "The last good rules apply, and no exemption.") for fault in rules.book.problems[:1])
    warnings = [*warnings, *of_rules]
    policy = msgspec.structs.replace(
        policy_of(settings, rules.book), rules_file=str(rules_path()), rules_checksum=rules.checksum, warnings=warnings
    )
    with suppress(DshwError):  # the store is in the same folder, and will report it
        write_if_changed(_policy_path(), jsontext.dumps(policy))
    return policy


def warning(fault: Problem, meanwhile: str) -> str:
    """Join a problem and what applies until it is fixed into one message."""
    return f"{fault.message}{'' if fault.message.endswith(('.', '?')) else '.'} {meanwhile}"


def remembered_settings() -> Guard:
    """Return the last policy as settings, with no opt-in feature. It is used if `config.yaml` has no good copy."""
    try:
        stance = msgspec.json.decode(_policy_path().read_bytes(), type=Stance)
    except (OSError, msgspec.DecodeError):
        return Guard()
    return Guard(enabled=stance.tools is not None, on_error=stance.on_error, unanswered=stance.unanswered)


def last_good_config() -> Config:
    """Return the settings that the guard uses while `config.yaml` cannot be read."""
    return remembered_config() or Config(guard=remembered_settings())


def default_policy() -> Policy:
    """Return the policy for a bridge that finds no saved one."""
    return policy_of(Guard(), Rulebook(builtin_rules()))


def _checksum(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes() if path.is_file() else b"").hexdigest()
    except OSError:
        return ""


def _policy_path() -> Path:
    return data_dir() / "guard-policy.json"
