"""`capability_query`: lets the agent ask what this machine can do.

The worker imports this module at every start, to describe the tools.
So the inventory is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

import asyncio
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from dshw.capabilities.entry import Type
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.capabilities.inventory import Inventory

_DESCRIPTION = """\
Find the skill, MCP server, plugin or program on this machine that does a job, and how to call it. Read-only. \
Takes English or Chinese. The verdict is confident, weak (check that it fits) or missing (tell the user)."""
_GUIDANCE = """\
Before you say that something cannot be done here, install a program, or write a script for a common job, look it up \
with the {name} tool. It also knows skills and programs that are not listed for you. \
Do not use it for ordinary reading, editing and running of code."""
_LONGEST_DESCRIPTION = 300


class QueryArguments(Arguments, frozen=True):
    query: Annotated[str, Meta(description="The job in a few words, or a name.")]
    types: Annotated[tuple[Type, ...], Meta(description="Only these. Default: all.")] = ()
    limit: Annotated[int, Meta(ge=1, le=20)] = 5


def inventory_for(home: Path, workspace: Path | None, config: Config) -> "Inventory":
    """Return the inventory, which is kept between calls with its index. Call `scan` before each search."""
    held = _holder(home, workspace)
    if not held or held[0].config != config:
        from dshw.capabilities.inventory import Inventory
        from dshw.capabilities.places import ScanPlaces

        held[:] = [Inventory(ScanPlaces.around(home, workspace), config)]
    return held[0]


@lru_cache(maxsize=4)
def _holder(_home: Path, _workspace: Path | None) -> list["Inventory"]:
    return []


def _answer(query: QueryArguments, call: ToolContext) -> object:
    from dshw.capabilities.advice import how_to_call

    inventory = inventory_for(call.home, call.workspace, call.config)
    inventory.scan()
    answer = inventory.find(query.query, query.types, query.limit)
    results = [
        {
            "name": entry.name,
            "type": entry.type,
            "description": (entry.marks.note or entry.description)[:_LONGEST_DESCRIPTION],
            "how": how_to_call(entry, part).message,
            "warnings": [warning.message for warning in entry.warnings],
        }
        for entry, _, part, _ in answer.matches
    ]
    advice = [tip.message for tip in answer.advice]
    return {"verdict": answer.verdict, "ambiguous": answer.ambiguous, "results": results, "advice": advice}


async def _run(query: QueryArguments, call: ToolContext) -> object:
    return await asyncio.to_thread(_answer, query, call)


def agent_tools(config: Config) -> list[Tool[Any]]:
    return [
        Tool("capability_query", _DESCRIPTION, QueryArguments, _run, timeout_s=120, read_only=True, guidance=_GUIDANCE)
    ]
