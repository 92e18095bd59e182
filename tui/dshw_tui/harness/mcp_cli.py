"""`dshw mcp`."""

import asyncio
from importlib.util import find_spec
from pathlib import Path

import click

from dshw.base.errors import needs_extra
from dshw.base.paths import harness_home
from dshw.harness.tool_table import ToolTable
from dshw_tui.console.common import Command, Invocation
from dshw_tui.text.i18n import later


@click.command(cls=Command, help=later("Serve the agent's tools to another MCP host, over stdio."))
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help=later("The folder whose files and sessions the tools may read. Default: the current one."),
)
@click.pass_obj
def mcp(call: Invocation, workspace: Path) -> None:
    if not find_spec("mcp"):
        raise needs_extra("mcp")

    from dshw.harness.mcp_server import serve  # noqa: PLC0415 - it needs the optional package mcp

    ToolTable(call.config)  # bad settings stop the start, where the host shows why
    asyncio.run(serve(harness_home(call.home_path), workspace))
