"""Serves the agent's tools to any other MCP host, over stdio."""

import asyncio
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.text import encodable
from dshw.base.version import __version__
from dshw.extension.tools import ToolContext
from dshw.harness.live_config import POLL_S, LiveConfig
from dshw.harness.tool_table import ToolTable


async def serve(home: Path, workspace: Path) -> None:
    """Serve until the host closes the pipe. MCP names no workspace, so every call uses `workspace`."""
    settings, notifier = LiveConfig(), _ToolChangeNotifier()

    async def list_tools(_context: Any, _params: object) -> types.ListToolsResult:
        settings.refresh()
        return types.ListToolsResult(tools=_listed(settings.tools))

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        settings.refresh()
        tool = settings.tools.tools.get(params.name)
        try:
            async with asyncio.timeout(tool.timeout_s if tool else None):
                call = ToolContext(home, settings.config, workspace)
                result = await settings.tools.run(params.name, params.arguments, call)
        except DshwError as error:
            return _text_result(f"{error.code}: {error}", failed=True)
        except TimeoutError:
            return _text_result(f"No answer within {tool and tool.timeout_s:g} s.", failed=True)
        return _text_result(result if isinstance(result, str) else jsontext.dumps(result).decode(), failed=False)

    server = Server(
        "dshw",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(notifier.bus),
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, notifier.on_initialized)
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server() as (incoming, outgoing), asyncio.TaskGroup() as tasks:
        watching = tasks.create_task(notifier.watch(settings))
        await server.run(incoming, outgoing, options)
        watching.cancel()


class _ToolChangeNotifier:
    """Tells the host when the tools change: by subscription, or directly if it began with a handshake."""

    def __init__(self) -> None:
        self.bus = InMemorySubscriptionBus()
        self._session: ServerSession | None = None

    async def on_initialized(self, context: Any, _params: object) -> None:
        self._session = context.session

    async def watch(self, settings: LiveConfig) -> None:
        table = settings.tools
        while True:
            await asyncio.sleep(POLL_S)
            settings.refresh()
            before, table = table, settings.tools
            if table is not before and _listed(table) != _listed(before):
                await self.bus.publish(ToolsListChanged())
                if self._session:
                    await self._session.send_tool_list_changed()


def _listed(table: ToolTable) -> list[types.Tool]:
    return [_mcp_tool(tool) for tool in table.describe() if not table.tools[tool["name"]].needs_session]


def _mcp_tool(tool: dict[str, Any]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool["read_only"])
    return types.Tool(
        name=tool["name"], description=tool["description"], input_schema=tool["parameters"], annotations=hints
    )


def _text_result(text: str, failed: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=encodable(text))], is_error=failed)
