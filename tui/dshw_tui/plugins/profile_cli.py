"""`dshw profile`."""

import sys
from pathlib import Path

import click

from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.plugins.dev_profile import dev_profile
from dshw.plugins.findings import CheckReport
from dshw.plugins.profiles import export_profile, export_profile_to, import_profile, list_profiles
from dshw.plugins.verify import verify
from dshw.redaction import Redactor
from dshw.sessions.logs import require_home
from dshw_tui.console.common import Group, Invocation, json_option, print_json, tell
from dshw_tui.plugins.output import PATH, finish, folder_argument, plugin_settings, run, timeout_option
from dshw_tui.plugins.text import creation_lines, finding_line, profile_lines
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import text_of

_name_option = click.option("--name", metavar="NAME", help=later("What to call the new profile."))


@click.group(cls=Group, help=later("List, move and verify the harness's profiles."))
def profile() -> None:
    pass


@profile.command("list", help=later("List the profiles, with their bundles and plugins."))
@json_option
@click.pass_obj
def list_all(call: Invocation, as_json: bool) -> None:
    require_home(home := harness_home(call.home_path))
    profiles = list_profiles(home, Redactor.from_config(call.config))
    if as_json:
        print_json([each.to_json() for each in profiles])
    elif profiles:
        call.print_lines(profile_lines(profiles))
    else:
        tell(t("{home} has no profiles yet. The harness creates its own at their first start.", home=home))


@profile.command(help=later("Write a profile as one file, with its secrets removed."))
@click.argument("name")
@click.option("-o", "--output", type=PATH, metavar="FILE", help=later("A new file to write. Default: stdout."))
@json_option
@click.pass_obj
def export(call: Invocation, name: str, output: Path | None, as_json: bool) -> None:
    home = harness_home(call.home_path)
    if output:
        finish(call, export_profile_to(output, home, name, call.config), as_json, creation_lines)
    text, notes = export_profile(home, name, call.config)
    if as_json:
        print_json(CheckReport(notes, {"name": name, "text": text}).to_json())
    else:
        click.echo(clean(text) if sys.stdout.isatty() else text.encode(), nl=False)
        for note in notes:
            tell(text_of(finding_line(note)))


@profile.command("import", help=later("Create a profile from an export, ours or ThunderForge's. Runs nothing."))
@click.argument("file", type=PATH)
@_name_option
@json_option
@click.pass_obj
def import_file(call: Invocation, file: Path, name: str | None, as_json: bool) -> None:
    finish(call, import_profile(harness_home(call.home_path), file, name), as_json, creation_lines)


@profile.command(help=later("Create a profile that reloads the plugin in DIR at each save, with capture on."))
@folder_argument
@_name_option
@click.option(
    "--app",
    type=click.Choice(["web", "headless", "sdk", "acp"]),
    default="web",
    help=later("What to run it in. Default: web."),
)
@click.option(
    "--recording",
    metavar="ID|FILE",
    help=later("Answer from this session or bundle, so that no key is needed."),
)
@json_option
@click.pass_obj
def dev(call: Invocation, folder: Path, name: str | None, app: str, recording: str | None, as_json: bool) -> None:
    creating = dev_profile(harness_home(call.home_path), folder, call.config, name, app, recording)
    finish(call, run(creating), as_json, creation_lines)


@profile.command("verify", help=later("Really start a profile, and report each row that fails to load."))
@click.argument("name")
@timeout_option
@json_option
@click.pass_obj
def verify_profile(call: Invocation, name: str, timeout: float | None, as_json: bool) -> None:
    tell(t("Starting a copy of {name}. This runs the code of its plugins.", name=name))
    finish(call, run(verify(harness_home(call.home_path), name, plugin_settings(call, timeout))), as_json)
