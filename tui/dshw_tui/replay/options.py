"""The options that say what to replay with, as typed after the command or in the workbench."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import split_arg_string

from dshw.base.paths import expand_user
from dshw.replay.setup import Setup
from dshw_tui.console.common import Command, Number
from dshw_tui.text.i18n import later

_Function = TypeVar("_Function", bound=Callable[..., object])

_OPTIONS = (
    click.option(
        "--tools",
        type=click.Choice(["recorded", "live"]),
        default="recorded",
        help=later("Serve the recorded results, which is the default, or run the tools in a copy of the workspace."),
    ),
    click.option(
        "--profile", metavar="NAME", help=later("Use one of your profiles, with its plugins. Default: a stock one.")
    ),
    click.option(
        "--patch", "patches", multiple=True, metavar="FILE", help=later("Add a harness patch file. May be repeated.")
    ),
    click.option(
        "--plugin",
        "plugins",
        multiple=True,
        metavar="DIR",
        help=later("Load a plugin under work, whose own tools really run. May be repeated."),
    ),
    click.option("--harness", metavar="COMMAND", help=later("Use this dsh, in place of the setting plugins.harness.")),
    click.option("--workspace", metavar="DIR", help=later("Run in a copy of this folder.")),
    click.option(
        "--timeout",
        "timeout_s",
        type=Number(0, 86_400, min_open=True),
        metavar="SECONDS",
        help=later("Stop a harness that makes no progress for this long. Default: plugins.timeout_s."),
    ),
)


def setup_options(function: _Function) -> _Function:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def setup_of(options: Mapping[str, Any]) -> Setup:
    harness, workspace = options["harness"], options["workspace"]
    return Setup(
        tools=options["tools"],
        profile=options["profile"],
        patches=tuple(map(_path, options["patches"])),
        plugins=tuple(map(_path, options["plugins"])),
        harness=str(_path(harness)) if harness and os.path.dirname(harness) else harness,  # noqa: PTH120
        timeout_s=options["timeout_s"],
        workspace=_path(workspace) if workspace else None,
    )


def parse_setup(typed: str) -> Setup:
    """Read options that were typed on one line. Raise `click.UsageError` if they are wrong."""
    command = click.command(cls=Command, add_help_option=False)(setup_options(lambda **_: None))
    words = split_arg_string(typed.replace("\\", "/") if os.sep == "\\" else typed)
    return setup_of(command.make_context("replay", words).params)


def _path(written: str) -> Path:
    return expand_user(written).absolute()
