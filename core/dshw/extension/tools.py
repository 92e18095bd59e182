"""The types with which a feature gives the agent a tool."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.settings import Config, Permission


class Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """Base of a tool's arguments. Their schema comes from the fields, with `msgspec.Meta` for limits and help."""


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class ToolContext:
    """The context in which a tool is called. Over MCP there is no session, call id or bridge."""

    home: Path
    config: Config
    workspace: Path | None
    session: str | None = None
    call_id: str | None = None
    ask_bridge: Callable[[str, dict[str, Any]], Awaitable[Any]] | None = None  # runs one of bridge/callbacks.mjs

    async def require(self, permission: Permission, what: str) -> None:
        """Raise unless the settings allow this or the user approves. `what` completes "dshw wants to"."""
        if permission in self.config.tools.allow:
            return
        outcome = await self.ask_bridge("approve", {"reason": f"dshw wants to {what}"}) if self.ask_bridge else None
        if outcome == "rejected":
            raise DshwError("not_approved", "Approval to {what} was refused.", what=what)
        if outcome != "allowed-once":
            raise DshwError(
                "not_approved",
                "Approval is needed to {what}, and nobody could give it. "
                "The user can add {permission} to tools.allow in dshw's settings.",
                what=what,
                permission=permission,
            )

    async def path(self, written: str) -> Path:
        """Resolve a path that the agent gave, following links. A path outside the workspace needs approval."""
        if "\0" in written:
            raise DshwError("bad_arguments", "A path cannot hold a NUL character.")
        path = Path(os.path.realpath(Path(self.workspace or "", written)))
        if not self.is_in_workspace(path):
            await self.require("outside_paths", f"use {path}, which is outside the workspace")
        return path

    async def permit_private_url(self, url: str) -> None:
        await self.require("private_urls", f"download {url}, which is on a private network")

    def is_in_workspace(self, path: str | Path | None) -> bool:
        if not (path and self.workspace and Path(path).is_absolute()) or "\0" in str(path):
            return False
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.workspace))


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool for the agent. `run` returns text or anything that encodes as JSON, and raises `DshwError` to fail.

    Its task is cancelled when the user cancels or its time is up. Blocking work belongs in `asyncio.to_thread`.
    """

    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[object]]
    timeout_s: float = 30
    read_only: bool = False  # and so may run beside other calls
    needs_session: bool = False  # and so is not offered over MCP
    guidance: str = ""  # a section of the system prompt, in which {name} is the tool's
