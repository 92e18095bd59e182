"""`dshw plugin`."""

import time
from functools import partial
from pathlib import Path

import click

from dshw.base.paths import expand_user
from dshw.plugins import scaffold
from dshw.plugins.call import call_tool, parse_arguments
from dshw.plugins.check import Depth, check, upgrade
from dshw.plugins.watch import on_each_save
from dshw_tui.console.common import Group, Invocation, json_option, tell
from dshw_tui.console.stopping import run_stoppable
from dshw_tui.plugins.output import PATH, finish, folder_argument, plugin_settings, run, show, timeout_option
from dshw_tui.plugins.text import call_lines, creation_lines
from dshw_tui.text.i18n import later, t

_keep_option = click.option(
    "--keep",
    type=PATH,
    is_flag=False,
    flag_value=".",
    metavar="[FOLDER]",
    help=later("Keep each session as a bundle, to open or replay. Default: in the current folder."),
)


@click.group(cls=Group, help=later("Make a plugin, and check it against the real harness."))
def plugin() -> None:
    pass


@plugin.command(help=later("Write the plugin dsh-NAME, and smoke-test it in the real harness."))
@click.argument("name")
@click.option(
    "--template",
    default="tool",
    metavar="NAME|DIR",
    help=later("tool (the default), events, webui, llm-adapter or your own."),
)
@click.option("--dir", "parent", type=PATH, default=".", metavar="PARENT", help=later("Where to make its folder."))
@click.option("--no-smoke", is_flag=True, help=later("Only write it."))
@timeout_option
@json_option
@click.pass_obj
def new(
    call: Invocation, name: str, template: str, parent: Path, no_smoke: bool, timeout: float | None, as_json: bool
) -> None:
    settings = plugin_settings(call, timeout)
    planned = scaffold.plan(name, expand_user(template) if scaffold.is_a_path(template) else template, parent, settings)
    scaffold.write(planned)
    if not (no_smoke or as_json):
        tell(t("Smoke-testing it in a throwaway home."))
    report = scaffold.unproven(planned) if no_smoke else run(scaffold.prove(planned, settings))
    finish(call, report, as_json, creation_lines)


@plugin.command("check", help=later("Find what the harness would reject. Runs none of its code unless you say so."))
@folder_argument
@click.option("--load", is_flag=True, help=later("Also load it in the real harness, which runs its code."))
@click.option(
    "--release", is_flag=True, help=later("Load it, run all its tests, check its changelog. Never publishes.")
)
@click.option("--watch", is_flag=True, help=later("Check again at each save, until Ctrl+C."))
@_keep_option
@timeout_option
@json_option
@click.pass_obj
def check_plugin(
    call: Invocation,
    folder: Path,
    load: bool,
    release: bool,
    watch: bool,
    keep: Path | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    if keep and (watch or not (load or release)):
        raise click.UsageError(t("--keep needs --load or --release, and cannot go with --watch."))
    if load or release:
        tell(t("Loading {path} in a throwaway home. This runs its code.", path=folder))
    depth: Depth = "read"
    if release:
        depth = "release"
    elif load:
        depth = "load"
    checked = partial(check, folder, plugin_settings(call, timeout), depth, keep)

    async def check_and_show() -> None:
        tell(t("Checking at {time}.", time=time.strftime("%H:%M:%S")))
        show(call, await checked(), as_json)
        tell(t("Waiting for a save. Ctrl+C stops.") + "\n")

    if watch:  # a plugin's tests may build its sources, and must then not be restarted
        run_stoppable(on_each_save(folder, check_and_show, restarts=not release))
    finish(call, run(checked()), as_json)


@plugin.command(
    "call",
    help=later(
        "Call one tool in the real harness, with the plugin in DIR loaded. This runs its code.\n\n"
        "Each of the ARGUMENTS is name=text, name:=JSON, a JSON object, or @FILE with one in it."
    ),
)
@folder_argument
@click.argument("tool")
@click.argument("arguments", nargs=-1)
@_keep_option
@timeout_option
@json_option
@click.pass_obj
def call_plugin(
    call: Invocation,
    folder: Path,
    tool: str,
    arguments: tuple[str, ...],
    keep: Path | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    calling = call_tool(folder, tool, parse_arguments(arguments), plugin_settings(call, timeout), keep)
    finish(call, run(calling), as_json, call_lines)


@plugin.command("upgrade", help=later("Say what a plugin from an older scaffold needs. Changes nothing."))
@folder_argument
@json_option
@click.pass_obj
def upgrade_plugin(call: Invocation, folder: Path, as_json: bool) -> None:
    finish(call, upgrade(folder), as_json)
