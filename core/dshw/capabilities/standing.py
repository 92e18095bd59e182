"""Resolves entries against each other: which skill wins a name, and which server a logged tool belongs to."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from msgspec.structs import replace

from dshw.base.errors import problem
from dshw.capabilities.entry import TYPES, Capability, ServerTool

_BACKUP = re.compile(r"\.(?:bak|incoming)(?![a-z])|_snapshot[-_]?\d")
_MCP_TOOL = re.compile(r"mcp__(.+?)__(.+)")


def settled(found: Iterable[Capability]) -> list[Capability]:
    """Resolve the entries, and sort them by type and then by name."""
    entries = list({entry.id: entry for entry in reversed(list(found))}.values())
    skills = _with_shadows([entry for entry in entries if entry.type == "skill"])
    others = _with_logged_tools([entry for entry in entries if entry.type != "skill"])
    order = {type: place for place, type in enumerate(TYPES)}
    return sorted([*skills, *others], key=lambda entry: (order[entry.type], entry.name.casefold()))


def _with_shadows(skills: list[Capability]) -> Iterator[Capability]:
    """Mark the skills that lose their name to another.

    The lowest rank wins, and within a root the first folder. A file counts once, however many links lead to it.
    """
    winners: dict[str, Capability] = {}
    files = set()
    for skill in sorted(skills, key=lambda each: (not each.loadable, each.rank, _folder_order(each))):
        if (file := skill.real_source or skill.source) in files:
            continue
        files.add(file)
        if skill.loadable and (winner := winners.setdefault(skill.name, skill)) is not skill:
            shadow = problem("shadowed", "Shadowed: the harness loads {path} under this name.", path=winner.source)
            skill = replace(skill, warnings=(*skill.warnings, shadow))
        if not _is_backup(skill):
            yield skill
        elif skill.loadable:
            backup = problem("backup", "It looks like a backup, so searches leave it out. The harness does load it.")
            yield replace(skill, warnings=(*skill.warnings, backup))


def _folder_order(skill: Capability) -> str:
    return skill.source.removesuffix("SKILL.md")[:-1].casefold()


def _is_backup(skill: Capability) -> bool:
    paths = (PurePath(path) for path in (skill.source, skill.parent) if _BACKUP.search(path))
    return any(_BACKUP.search(path.parent.name if path.name == "SKILL.md" else path.name) for path in paths)


def _with_logged_tools(entries: list[Capability]) -> Iterator[Capability]:
    """Give each server its tools from the logs. Tools of a server that has gone are dropped."""
    logged: dict[str, list[ServerTool]] = {}
    for entry in entries:
        if entry.type == "tool" and (named := _MCP_TOOL.fullmatch(entry.name)):
            logged.setdefault(f"mcp__{named[1]}__", []).append(ServerTool(named[2], entry.description, entry.name))
    for entry in entries:
        if entry.type == "mcp" and not entry.parts:
            yield replace(entry, parts=tuple(logged.get(entry.call, ())))
        elif not (entry.type == "tool" and _MCP_TOOL.fullmatch(entry.name)):
            yield entry
