"""`dshw plugin`."""

from pathlib import Path

import click

from dshw.base.paths import expand_user
from dshw.plugins import scaffold
from dshw.plugins.check import Depth, check, upgrade
from dshw_tui.console.common import Group, Invocation, json_option, tell
from dshw_tui.plugins.output import PATH, finish, folder_argument, plugin_settings, run, timeout_option
from dshw_tui.plugins.text import creation_lines
from dshw_tui.text.i18n import later, t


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
@click.option("--release", is_flag=True, help=later("Load it, run its tests and check its changelog. Never publishes."))
@timeout_option
@json_option
@click.pass_obj
def check_plugin(
    call: Invocation, folder: Path, load: bool, release: bool, timeout: float | None, as_json: bool
) -> None:
    if load or release:
        tell(t("Loading {path} in a throwaway home. This runs its code.", path=folder))
    depth: Depth = "read"
    if release:
        depth = "release"
    elif load:
        depth = "load"
    finish(call, run(check(folder, plugin_settings(call, timeout), depth)), as_json)


@plugin.command("upgrade", help=later("Say what a plugin from an older scaffold needs. Changes nothing."))
@folder_argument
@json_option
@click.pass_obj
def upgrade_plugin(call: Invocation, folder: Path, as_json: bool) -> None:
    finish(call, upgrade(folder), as_json)
