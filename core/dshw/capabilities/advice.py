"""How to call what is here, and how to get what is not."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from dshw.base.errors import DshwError, Problem, problem
from dshw.capabilities.entry import Capability, ServerTool, Type
from dshw.capabilities.probes import programs, servers
from dshw.capabilities.probes.probe import stamp
from dshw.capabilities.search.finder import Finder, Match
from dshw.capabilities.search.terms import words_of

_CUES: dict[Type, str] = {
    "automation": r"定时|每天|每周|每隔|\b(?:cron|schedul|every (?:day|morning|night|week|hour))",
    "plugin": r"插件|\bplugin",
    "mcp": r"连接器|接入|\b(?:mcp|connector|integrat)",
    "hardware": r"显卡|显存|硬件|\b(?:gpu|cuda|hardware)",
    "software": r"安装|软件|\b(?:install|docker)",
}
_SKILL = problem("get_skill", "Write a skill for it in the home's skills folder, or add an MCP server that does it.")
_SOFTWARE = problem("get_software", "Install it with the system's package manager, and see that it is on PATH.")
_GETTING: dict[Type, Problem] = {
    "automation": problem("get_automation", "Set up an automation, or a job in cron or the Task Scheduler."),
    "plugin": problem("get_plugin", "Add a plugin with dsh plugin --profile NAME add PACKAGE, or write one."),
    "mcp": problem("get_mcp", "Connect an MCP server: add a row for @deepseek-ai/dsh-mcp-client to cordis.patch.yml."),
    "hardware": problem("get_hardware", "Without the hardware, use a smaller model on the CPU, or a hosted service."),
    "memory": problem("get_memory", "Write it down in the home's memory folder, and list it in the README there."),
    "software": _SOFTWARE,
    "tool": _SOFTWARE,
}


def call_of(entry: Capability, part: ServerTool | None = None) -> str:
    """Return what a user would copy to call an entry: a command, a tool's name or a path."""
    if entry.type == "mcp":
        return (part or next(iter(entry.parts), None) or ServerTool("", "", f"{entry.call}*")).call
    return entry.source if entry.type == "skill" and not entry.loadable else entry.call or entry.source or entry.name


def how_to_call(entry: Capability, part: ServerTool | None = None) -> Problem:
    """Return a sentence that says how to call an entry."""
    call = call_of(entry, part)
    if entry.type == "skill" and entry.loadable:
        if entry.warns("restricted"):
            return problem("manual", "The user types {call}.", call=call)
        if entry.warns("model_only"):
            return problem("skill", "The model loads {name} with its skill tool.", name=entry.name)
        return problem("skill", "Type {call}, or have the model load it with its skill tool.", call=call)
    if entry.type == "mcp" or entry.key == "harness":
        return problem("tool", "The model calls the tool {call}.", call=call)
    if entry.type in ("skill", "memory"):
        return problem("read", "Have the model read {call}.", call=call)
    if entry.call:
        return problem("command", "Run: {call}", call=call)
    return {
        "plugin": problem("plugin", "It works by itself, in each profile that lists it."),
        "automation": problem("automation", "It runs by itself, on its schedule."),
        "knowledge": problem("knowledge", "Ask through its plugin's tools."),
        "software": problem("manual", "The user opens it from the desktop."),
    }.get(entry.type, problem("fact", "There is nothing to call."))


def on_getting(query: str, home: Path, entries: Sequence[Capability], type: Type = "skill") -> list[Problem]:
    """Return advice on how to get a capability that is not here."""
    if not words_of(query):
        return [problem("no_query", "Say what you want to do, in a few words of English or Chinese.")]
    guess: Type = next((cued for cued, cue in _CUES.items() if re.search(cue, query, re.I)), type)
    alias = problem("add_alias", "If something here does it under other words, teach it: dshw cap alias NAME WORDS.")
    return [*_on_offer(query, home, entries), _GETTING.get(guess, _SKILL), alias]


def _on_offer(query: str, home: Path, entries: Sequence[Capability]) -> Iterator[Problem]:
    with suppress(DshwError):  # the scan reports it
        if offer := _best(_marketplace(home, stamp(servers.connector_file(home))), query):
            yield problem(
                "connect", "Connect {name} from the marketplace: {what}", name=offer.name, what=offer.description
            )
    if (program := _best(_programs(), query)) and all(entry.description != program.description for entry in entries):
        yield problem(
            "install", "Install {name}, if it is not there: {what}", name=program.name, what=program.description
        )


def _best(finder: Finder, query: str) -> Capability | None:
    ranking = finder.rank(query, limit=1)
    return ranking.matches[0].entry if ranking.verdict == "confident" and not _is_guess(ranking.matches[0]) else None


def _is_guess(match: Match) -> bool:
    return all(reason.how == "typo" for reason in match.reasons)


@lru_cache(maxsize=1)
def _marketplace(home: Path, _stamp: str) -> Finder:
    return Finder(servers.marketplace(home))


@cache
def _programs() -> Finder:
    known = programs.known_programs()
    return Finder([Capability(type="tool", name=each.commands[0], description=each.description) for each in known])
