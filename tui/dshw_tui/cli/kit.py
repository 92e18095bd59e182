"""`dshw plugin`, `dshw profile` and `dshw skill`."""

import signal
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click
from msgspec.structs import replace

from dshw.base.paths import expand_user, harness_home
from dshw_tui.cli.common import Group, Invocation, Number, json_option, print_json, tell
from dshw_tui.present.i18n import later, t
from dshw_tui.present.kit import check_lines, creation_lines, finding_line, measure_lines, profile_lines
from dshw_tui.present.lines import Line, text_of

if TYPE_CHECKING:
    from dshw.base.settings.plugins import Plugins
    from dshw.plugins.findings import Report

_PATH = click.Path(path_type=Path, readable=False)  # reading it will name the cause
_folder_argument = click.argument("folder", type=_PATH, metavar="DIR")
_timeout_option = click.option(
    "--timeout",
    type=Number(0, 1e6, min_open=True),
    metavar="SECONDS",
    help=later("How long the harness may take. Default: plugins.timeout_s."),
)
_name_option = click.option("--name", metavar="NAME", help=later("What to call the new profile."))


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
@click.option("--dir", "parent", type=_PATH, default=".", metavar="PARENT", help=later("Where to make its folder."))
@click.option("--no-smoke", is_flag=True, help=later("Only write it."))
@_timeout_option
@json_option
@click.pass_obj
def new(
    call: Invocation, name: str, template: str, parent: Path, no_smoke: bool, timeout: float | None, as_json: bool
) -> None:
    from dshw.plugins import scaffold

    settings = _settings(call, timeout)
    planned = scaffold.plan(name, expand_user(template) if scaffold.is_a_path(template) else template, parent, settings)
    scaffold.write(planned)
    if not (no_smoke or as_json):
        tell(t("Smoke-testing it in a throwaway home."))
    _finish(
        call,
        scaffold.unproven(planned) if no_smoke else _run(scaffold.prove(planned, settings)),
        as_json,
        creation_lines,
    )


@plugin.command("check", help=later("Find what the harness would reject. Runs none of its code unless you say so."))
@_folder_argument
@click.option("--load", is_flag=True, help=later("Also load it in the real harness, which runs its code."))
@click.option("--release", is_flag=True, help=later("Load it, run its tests and check its changelog. Never publishes."))
@_timeout_option
@json_option
@click.pass_obj
def check_plugin(
    call: Invocation, folder: Path, load: bool, release: bool, timeout: float | None, as_json: bool
) -> None:
    from dshw.plugins.check import check

    if load or release:
        tell(t("Loading {path} in a throwaway home. This runs its code.", path=folder))
    _finish(
        call,
        _run(check(folder, _settings(call, timeout), "release" if release else "load" if load else "read")),
        as_json,
    )


@plugin.command("upgrade", help=later("Say what a plugin from an older scaffold needs. Changes nothing."))
@_folder_argument
@json_option
@click.pass_obj
def upgrade_plugin(call: Invocation, folder: Path, as_json: bool) -> None:
    from dshw.plugins.check import upgrade

    _finish(call, upgrade(folder), as_json)


@click.group(cls=Group, help=later("List, move and verify the harness's profiles."))
def profile() -> None:
    pass


@profile.command("list", help=later("List the profiles, with their bundles and plugins."))
@json_option
@click.pass_obj
def list_all(call: Invocation, as_json: bool) -> None:
    from dshw.base.redaction import Redactor
    from dshw.plugins.profiles import list_profiles
    from dshw.sessions.home import require_home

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
@click.option("-o", "--output", type=_PATH, metavar="FILE", help=later("A new file to write. Default: stdout."))
@json_option
@click.pass_obj
def export(call: Invocation, name: str, output: Path | None, as_json: bool) -> None:
    from dshw.base.text import clean
    from dshw.harness.profiles import export_profile, export_profile_to
    from dshw.plugins.findings import Report

    home = harness_home(call.home_path)
    if output:
        _finish(call, export_profile_to(output, home, name, call.config), as_json, creation_lines)
    text, notes = export_profile(home, name, call.config)
    if as_json:
        print_json(Report(notes, {"name": name, "text": text}).to_json())
    else:
        click.echo(clean(text) if sys.stdout.isatty() else text.encode(), nl=False)
        for note in notes:
            tell(text_of(finding_line(note)))


@profile.command("import", help=later("Create a profile from an export, ours or ThunderForge's. Runs nothing."))
@click.argument("file", type=_PATH)
@_name_option
@json_option
@click.pass_obj
def import_file(call: Invocation, file: Path, name: str | None, as_json: bool) -> None:
    from dshw.plugins.profiles import import_profile

    _finish(call, import_profile(harness_home(call.home_path), file, name), as_json, creation_lines)


@profile.command(help=later("Create a profile with the plugin in DIR linked in, and capture on."))
@_folder_argument
@_name_option
@click.option(
    "--app",
    type=click.Choice(["web", "headless", "sdk", "acp"]),
    default="web",
    help=later("What to run it in. Default: web."),
)
@json_option
@click.pass_obj
def dev(call: Invocation, folder: Path, name: str | None, app: str, as_json: bool) -> None:
    from dshw.harness.profiles import dev_profile

    _finish(call, dev_profile(harness_home(call.home_path), folder, call.config, name, app), as_json, creation_lines)


@profile.command("verify", help=later("Really start a profile, and report each row that fails to load."))
@click.argument("name")
@_timeout_option
@json_option
@click.pass_obj
def verify_profile(call: Invocation, name: str, timeout: float | None, as_json: bool) -> None:
    from dshw.plugins.verify import verify

    tell(t("Starting a copy of {name}. This runs the code of its plugins.", name=name))
    _finish(call, _run(verify(harness_home(call.home_path), name, _settings(call, timeout))), as_json)


@click.group(cls=Group, help=later("Check a skill, and measure when it is triggered."))
def skill() -> None:
    pass


@skill.command("check", help=later("Hold a skill, or a folder of them, to the harness's needs and the rules."))
@_folder_argument
@json_option
@click.pass_obj
def check_skill(call: Invocation, folder: Path, as_json: bool) -> None:
    from dshw.plugins.skill_rules import check_skills, skill_files

    _finish(call, check_skills(skill_files(folder)), as_json)


@skill.command("eval", help=later("Measure how often a model chooses the skill for its trigger queries."))
@_folder_argument
@click.option("--base-url", metavar="URL", help=later("Ask this OpenAI-compatible server, not your main judge."))
@click.option("--model", metavar="NAME", help=later("Ask this model, of that server or else of DeepSeek."))
@click.option("--key-env", metavar="NAME", help=later("The variable that holds its key."))
@click.option("--proxy", is_flag=True, help=later("Ask no model, and use capability search."))
@json_option
@click.pass_obj
def eval_skill(call: Invocation, /, folder: Path, proxy: bool, as_json: bool, **chosen: Any) -> None:
    from dshw.base.settings import JudgeModel
    from dshw.plugins import skill_eval

    path = skill_eval.one_skill(folder)
    if not (chosen["key_env"] or "_").isidentifier():
        raise click.UsageError(t("--key-env takes the name of a variable, not the key."))
    model = (
        None if proxy else JudgeModel(**chosen) if any(chosen.values()) else skill_eval.configured_model(call.config)
    )
    if model:
        tell(t("Asking the model once for each query."))
    _finish(
        call, _run(skill_eval.evaluate(path, skill_eval.neighbours(path), call.config, model)), as_json, measure_lines
    )


def _settings(call: Invocation, timeout: float | None) -> "Plugins":
    return replace(call.config.plugins, timeout_s=timeout) if timeout else call.config.plugins


def _run(work: Coroutine[Any, Any, "Report"]) -> "Report":
    """The harness has a process group of its own, so being told to end must stop it as Ctrl-C does."""
    import asyncio

    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGINT))
    return asyncio.run(work)


def _finish(
    call: Invocation, report: "Report", as_json: bool, lines: Callable[["Report"], list[Line]] = check_lines
) -> NoReturn:
    if as_json:
        print_json(report.to_json())
    else:
        call.print_lines(lines(report))
    click.get_current_context().exit(0 if report.ok else 1)
