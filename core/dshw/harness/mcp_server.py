"""The agent's tools for any other MCP host, over stdio."""

import asyncio
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

import dshw
from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.text import encodable
from dshw.extension.tools import ToolCall
from dshw.harness.live_config import POLL_S, LiveConfig


async def serve(home: Path, workspace: Path) -> None:
    """Until the host closes the pipe. MCP names no workspace, so `workspace` stands for it in every call."""
    settings, notices = LiveConfig(), _Notices()

    async def list_tools(_context: Any, _params: object) -> types.ListToolsResult:
        settings.refresh()
        return types.ListToolsResult(tools=list(map(_listed, settings.tools.describe())))

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        settings.refresh()
        tool = settings.tools.tools.get(params.name)
        try:
            async with asyncio.timeout(tool.timeout_s if tool else None):
                call = ToolCall(home, settings.config, workspace)
                result = await settings.tools.run(params.name, params.arguments, call)
        except DshwError as error:
            return _answer(f"{error.code}: {error}", failed=True)
        except TimeoutError:
            return _answer(f"No answer within {tool and tool.timeout_s:g} s.", failed=True)
        return _answer(result if isinstance(result, str) else jsontext.dumps(result).decode(), failed=False)

    server = Server(
        "dshw",
        version=dshw.__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(notices.bus),
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, notices.greet)
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as (incoming, outgoing), asyncio.TaskGroup() as tasks:
        watching = tasks.create_task(notices.watch(settings))
        await server.run(incoming, outgoing, options)
        watching.cancel()


class _Notices:
    """Says when the tools change. Newer hosts subscribe to that; those that begin with a handshake are just told."""

    def __init__(self) -> None:
        self.bus = InMemorySubscriptionBus()
        self._greeted: ServerSession | None = None

    async def greet(self, context: Any, _params: object) -> None:
        self._greeted = context.session

    async def watch(self, settings: LiveConfig) -> None:
        table = settings.tools
        while True:
            await asyncio.sleep(POLL_S)
            settings.refresh()
            before, table = table, settings.tools
            if table is not before and table.describe() != before.describe():
                await self.bus.publish(ToolsListChanged())
                if self._greeted:
                    await self._greeted.send_tool_list_changed()


def _listed(tool: dict[str, Any]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool["read_only"])
    return types.Tool(
        name=tool["name"], description=tool["description"], input_schema=tool["parameters"], annotations=hints
    )


def _answer(text: str, failed: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=encodable(text))], is_error=failed)
